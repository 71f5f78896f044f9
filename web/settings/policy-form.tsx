import { type ReactNode, useState } from "react";
import { parseDocument } from "yaml";
import { Policy } from "../../src/protocol/nouns/policy.ts";
import { optionsOf } from "../governance/parts.tsx";
import { Panel } from "../ui/page.tsx";

export const YAML_STYLE = { lineWidth: 0 };

/** How a key is edited: a list is its choices. An empty number or text is null. */
type Kind = "flag" | "number" | "text" | "names" | readonly string[];
type Key = [path: string, label: string, kind: Kind];

const { review, budget, governance, visibility } = Policy.shape;

const GROUPS: Record<string, Key[]> = {
  Review: [
    ["require_changeset_review", "Changes need review", "flag"],
    ["review.reviewers_required", "Approvals needed", "number"],
    ["review.review_gate", "What is reviewed", review.shape.review_gate.options],
    ["review.allow_self_review", "Who may approve their own", review.shape.allow_self_review.options],
    ["review.max_attempts", "Attempts at a task", "number"],
    ["review.max_conflicts", "Conflicts in a task", "number"],
  ],
  Merging: [
    ["auto_merge.on_approval", "Merge once approved", "flag"],
    ["auto_merge.structural", "Merge additions by structure", "flag"],
    ["auto_merge.occ_fast_path", "Fast path, with no review", "flag"],
    ["auto_merge.min_trust_for_fast_path", "Least Trust for the fast path", "number"],
    ["setup", "Command before the checks", "text"],
  ],
  "Pull requests, with a mirror": [
    ["pull_requests.max_open", "Open at once", "number"],
    ["pull_requests.auto_merge", "Auto-merge by merge, squash or rebase", "text"],
    ["pull_requests.review_there", "Review only there", "flag"],
    ["pull_requests.bot", "The bot's account there", "text"],
  ],
  "Budgets and cascades": [
    ["budget.monthly_cap_usd", "Monthly cap, in dollars", "number"],
    ["budget.on_exhausted", "Once it is spent", budget.shape.on_exhausted.options],
    ["cascade.budget_cap_usd", "Cap for a cascade, in dollars", "number"],
    ["cascade.max_concurrent_asks", "Asks of a cascade at once", "number"],
  ],
  Governance: [
    ["visibility", "Visibility", visibility.options],
    ["governance", "Who decides", governance.options],
    ["committee", "Committee, if not the maintainers", "names"],
  ],
};

/** Parses typed text. An invalid number is kept as text, so that the refusal can quote it. */
function meaningOf(kind: Kind, typed: string): unknown {
  if (kind === "names") return typed.split(/[\s,]+/).filter(Boolean);
  if (typed.trim() === "") return null;
  return kind === "number" && Number.isFinite(Number(typed)) ? Number(typed) : typed;
}

function Control({ kind, value, onChange }: { kind: Kind; value: unknown; onChange(value: unknown): void }): ReactNode {
  // Keep the text as typed while it parses to the current value. Otherwise partial input such as "0." or "a, " would be
  // rewritten.
  const [typed, setTyped] = useState("");
  const isCurrent = JSON.stringify(meaningOf(kind, typed)) === JSON.stringify(value);
  const shown = Array.isArray(value) ? value.join(", ") : String(value ?? "");
  if (kind === "flag")
    return <input type="checkbox" checked={value === true} onChange={({ target }) => onChange(target.checked)} />;
  if (typeof kind !== "string")
    return (
      <select value={shown} onChange={({ target }) => onChange(target.value)}>
        {optionsOf([...new Set([...kind, shown])])}
      </select>
    );
  // An input would drop a script's line breaks.
  const Box = shown.includes("\n") ? "textarea" : "input";
  return (
    <Box
      value={isCurrent ? typed : shown}
      placeholder="none"
      inputMode={kind === "number" ? "decimal" : undefined}
      onChange={({ target }) => {
        setTyped(target.value);
        onChange(meaningOf(kind, target.value));
      }}
    />
  );
}

/**
 * Parses the YAML text for the form. Both views edit the same text, so switching loses nothing. Undefined if it is
 * invalid.
 */
export function treeOf(text: string): Record<string, unknown> | undefined {
  try {
    const document = parseDocument(text);
    const tree = document.toJS();
    const hasSections = ["review", "auto_merge", "budget", "cascade", "pull_requests"].every(
      (key) => tree[key].constructor === Object,
    );
    return document.errors.length === 0 && hasSections ? tree : undefined;
  } catch {
    return undefined;
  }
}

interface KeyFault {
  path: string;
  text: string;
}

/** Finds the key of the form that a refusal of the Policy is about. */
export function keyFault({ message }: Error): KeyFault | undefined {
  const [, path = "", rest] = /^policy\.yaml[^:]*: ([\w.]+)\S* (.*)$/s.exec(message) ?? [];
  return Object.values(GROUPS)
    .flat()
    .some(([key]) => key === path)
    ? { path, text: `This ${rest}` }
    : undefined;
}

function showFault(element: HTMLElement | null): void {
  element?.closest("label")?.control?.focus();
}

interface Props {
  text: string;
  tree: Record<string, unknown>;
  readOnly: boolean;
  /** A refusal that is about one of the form's keys. */
  fault: KeyFault | undefined;
  onChange(text: string): void;
}

export function PolicyForm({ text, tree, readOnly, fault, onChange }: Props): ReactNode {
  function set(path: string, value: unknown): void {
    const document = parseDocument(text);
    document.setIn(path.split("."), document.createNode(value));
    onChange(document.toString(YAML_STYLE));
  }
  const get = (path: string): unknown =>
    path.split(".").reduce((inner: unknown, key) => (inner as Record<string, unknown>)[key], tree);
  return (
    <fieldset className="columns policy-form" disabled={readOnly}>
      {Object.entries(GROUPS).map(([title, keys]) => (
        <Panel key={title} title={title}>
          {keys.map(([path, label, kind]) => (
            // biome-ignore lint/a11y/noLabelWithoutControl: Control renders it
            <label key={path} className="policy-key">
              <span>
                {label} <small className="muted">{path}</small>
              </span>
              <Control kind={kind} value={get(path)} onChange={(value) => set(path, value)} />
              {fault?.path === path && (
                <p className="field-error" role="alert" ref={showFault}>
                  {fault.text}
                </p>
              )}
            </label>
          ))}
        </Panel>
      ))}
    </fieldset>
  );
}
