import type { Proposal } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import type { TaskRecord } from "../nouns/task.ts";
import { conflict } from "../refusal.ts";
import { type ActorContext, automatic } from "./context.ts";

/** A draft may be saved after its claim has ended, unless the task has landed or someone else is working on it. */
export function checkMayKeepDraft(context: ActorContext, task: TaskRecord): void {
  if (task.state !== "landed" && (task.state !== "in_flight" || task.holder === context.agent)) return;
  throw conflict(
    "task_moved_on",
    `${task.id} has moved on since this work, so no draft is kept.`,
    "The work is still in its shard.",
  );
}

export function keepDraft(context: ActorContext, task: TaskRecord, changeset: Proposal): Draft[] {
  checkMayKeepDraft(context, task);
  return [{ type: "CHANGESET", lane: task.lane, from: context.agent, changeset, draft: true }];
}

/** Gives back the attempt that one of the caller's own failed runs spent. Nothing if there is no such run. */
export function excuse(context: ActorContext, task: TaskRecord, claim: string): Draft[] {
  const failure = task.feedback.find(
    (item) => item.claim === claim && item.from === context.agent && item.kind === "failed_run",
  );
  if (!failure || task.attempts === 0) return [];
  const unpark =
    task.parked !== null &&
    task.feedback.at(-1)?.kind === "failed_run" &&
    task.attempts - 1 < context.policy.review.max_attempts;
  return [automatic({ type: "EXCUSE", lane: task.lane, from: context.agent, task: task.id, claim, unpark })];
}
