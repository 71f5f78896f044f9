import type { ReactNode } from "react";
import type { Changeset } from "../../src/protocol/nouns/changeset.ts";
import { inWords } from "../../src/protocol/words/plain.ts";

export type Tone = "good" | "warn" | "bad" | "busy";

const STATES: Record<Tone, string[]> = {
  good: ["landed", "merged", "granted", "completed", "passed", "absorbed"],
  busy: ["in_flight", "claimed", "in_review", "approved", "active", "converged", "gathered"],
  warn: ["needs_attention", "needs_human", "held", "conflicted", "sent_back", "awaiting_acceptance"],
  bad: ["denied", "failed", "failed_checks", "vetoed", "dropped", "rolled", "stopped", "upheld", "unreachable"],
};

export function toneOf(state: string): Tone | undefined {
  return (Object.keys(STATES) as Tone[]).find((tone) => STATES[tone].includes(state));
}

export function Badge({ tone, children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

/** The state of anything, in the same colour everywhere. */
export function State({ state }: { state: string }): ReactNode {
  return <Badge tone={toneOf(state)}>{inWords(state)}</Badge>;
}

export function ChangeState({ of }: { of: Pick<Changeset, "state" | "sent_back"> }): ReactNode {
  return <State state={of.sent_back && of.state === "denied" ? "sent_back" : of.state} />;
}
