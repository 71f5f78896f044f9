import type { Output } from "../protocol/operations/registry.ts";
import type { Text } from "../terminal/text.ts";
import type { WorkEvent } from "../worker/events.ts";

type Changeset = Output<"changeset_get">;

export type Verdict = { action: "grant" } | { action: "deny"; reason: string; followUp: true };

/** What the CLI does for a session, so that reviewing and merging look and act as they do in its other commands. */
export interface AssistHost {
  /** Whether the person may review a change to these paths in a Lane. */
  mayReview(lane: string, paths: string[]): Promise<boolean>;
  /** Answers a review in the person's name, and returns a line that says what happened. */
  decide(changeset: Changeset, verdict: Verdict): Promise<Text>;
  /** Lands the approved changes, and returns the state of the queue in words. */
  merge(signal: AbortSignal): Promise<string>;
  /** Starts to follow the merge queue. The returned function describes what the queue has done since then. */
  followQueue(): Promise<() => Promise<{ lines: Text[] }>>;
  changesetLines(changeset: Changeset): Promise<Text[]>;
  diffLines(diff: string): Text[];
  /** Describes whatever is holding work back, such as a HOLD. */
  alarmLines(status: Output<"repo_status">): Text[];
  eventText(event: WorkEvent): Text;
}
