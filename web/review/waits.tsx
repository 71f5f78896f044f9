import type { ReactNode } from "react";
import type { Output } from "../../src/client/index.ts";
import { leftoverLines, revisedRevertLines } from "../../src/protocol/words/incidents.ts";
import { outOfScopeLines } from "../../src/protocol/words/scope.ts";
import { needLines, uncountedText } from "../../src/protocol/words/waits.ts";
import { Panel } from "../ui/page.tsx";
import { visible } from "../ui/visible.tsx";

interface Props {
  changeset: Output<"changeset_get">;
}

/** What keeps a Changeset from landing, and the approvals that no longer help it. */
export function WaitsPanel({ changeset }: Props): ReactNode {
  const needs = [...new Set(needLines(changeset))];
  const uncounted = changeset.waits_for?.uncounted ?? [];
  if (needs.length + uncounted.length === 0) return null;
  return (
    <Panel title="Waits for">
      {needs.map((need) => (
        <p key={need}>{visible(need)}</p>
      ))}
      {uncounted.map((approval) => (
        <p key={approval.agent} className="notice" data-tone="warn">
          {uncountedText(approval)}
        </p>
      ))}
    </Panel>
  );
}

const PATHS_NAMED = 20;

/** Says where a Changeset goes beyond what was asked for. */
export function OutOfScopePaths({ changeset }: Props): ReactNode {
  return outOfScopeLines(changeset, PATHS_NAMED).map((line) => (
    <p key={line} className="notice" data-tone="warn">
      {visible(line)}
    </p>
  ));
}

/** Says which revert a Changeset resolves, and what it fails to undo. */
export function RevisedRevert({ changeset }: Props): ReactNode {
  const leftovers = leftoverLines(changeset);
  const lines = [...revisedRevertLines(changeset), ...leftovers];
  if (lines.length === 0) return null;
  return (
    <p className="notice" data-tone={leftovers.length > 0 ? "bad" : "busy"}>
      {visible(lines.join(" "))}
    </p>
  );
}
