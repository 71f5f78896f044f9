import type { ReactNode } from "react";
import type { Ask } from "../../src/protocol/nouns/ask.ts";
import { Linked } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { RelatedAsks } from "./related-asks.tsx";

/** Why an Ask is blocked or held. */
export function Waits({ ask }: { ask: Ask }): ReactNode {
  if (ask.waiting_for.length === 0) return null;
  return (
    <div className="notice" data-tone={ask.state === "held" ? "warn" : undefined}>
      {ask.waiting_for.map(({ reason }) => (
        <p key={reason}>
          <Linked text={reason} />
        </p>
      ))}
    </div>
  );
}

export function By({ agent, at }: { agent: string; at: string }): ReactNode {
  return (
    <span>
      <Agent name={agent} />, <Time at={at} />
    </span>
  );
}

export function Related({
  title,
  ids = [],
  actions,
}: {
  title: string;
  ids?: string[];
  actions?: ReactNode;
}): ReactNode {
  if (ids.length === 0) return null;
  return (
    <Panel title={title} actions={actions} flush>
      <RelatedAsks ids={ids} />
    </Panel>
  );
}
