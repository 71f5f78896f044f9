import type { AskRecord } from "../nouns/ask.ts";
import { type Changeset, type Conflict, isLive } from "../nouns/changeset.ts";
import type { TaskRecord, TaskState } from "../nouns/task.ts";
import { some, titleOf } from "../text.ts";
import { shareOf, sumOf } from "./progress.ts";

type Standing = Pick<
  TaskRecord,
  | "state"
  | "attention"
  | "holder"
  | "commit"
  | "contested"
  | "delivered"
  | "gathered"
  | "parts"
  | "lacks"
  | "progress"
  | "worker"
>;

function stateOf(
  task: TaskRecord,
  ask: AskRecord,
  changeset: Changeset | undefined,
): TaskState | { attention: string } {
  if (changeset?.state === "merged") return "landed";
  if (task.cancelled || (ask.answer && ask.answer.payload.changeset === undefined)) return "closed";
  if (task.parked !== null) return { attention: task.parked };
  if (!ask.answer) {
    if (ask.stuck.length > 0) return { attention: `It waits for ${some(ask.stuck)}, which ended without a result.` };
    return ask.claim ? "in_flight" : "open";
  }
  if (changeset && isLive(changeset)) return "in_flight";
  const last = task.feedback.at(-1);
  const why = last && last.changeset === changeset?.id ? `: ${titleOf(last.text)}` : ".";
  return { attention: `Its Changeset was ${changeset?.state.replace("_", " ")}, and nothing follows it up${why}` };
}

/** The tasks that an Ask was split into. */
export function partsOfAsk({ kind, answer }: AskRecord): string[] {
  return kind === "work" && answer?.action === "complete" ? ((answer.payload.parts as string[] | undefined) ?? []) : [];
}

/**
 * Derives the state of a split task from its parts. `sharesBranch` is true if the parts gather on the branch that the
 * task itself would have used.
 */
export function taskStatusFromParts(
  { cancelled }: TaskRecord,
  parts: readonly TaskRecord[],
  sharesBranch: boolean,
): Standing {
  const missing = parts.filter(({ delivered }) => !delivered);
  const lacks = cancelled
    ? undefined
    : missing.map((part) => (part.state === "closed" ? part.id : part.lacks)).find(Boolean);
  let state: TaskState = missing.length > 0 ? "in_flight" : "landed";
  if (lacks) state = "needs_attention";
  else if (cancelled || parts.every((part) => part.cancelled)) state = "closed";
  return {
    state,
    lacks,
    parts: parts.map(({ id }) => id),
    progress: sumOf(parts.map(shareOf)),
    worker: undefined,
    gathered: (sharesBranch && state === "in_flight" && missing.every(({ gathered }) => gathered)) || undefined,
    holder: null,
    commit: null,
    contested: [],
    attention: lacks ? `Its part ${lacks} ended without a result.` : null,
    delivered: cancelled ? cancelled.unblock : missing.length === 0,
  };
}

/**
 * Derives a task's state from its newest Ask and Changeset. Anything unexpected becomes `needs_attention`, so no task
 * is silently lost.
 */
export function taskStatusOf(task: TaskRecord, ask: AskRecord, changeset: Changeset | undefined): Standing {
  const found = stateOf(task, ask, changeset);
  const state = typeof found === "string" ? found : "needs_attention";
  // A change that waits for other work gives up its turn, since that work may be next in line for the same path.
  const waitsForOthers = changeset?.state === "gathered" || (!!changeset?.on && isLive(changeset));
  const isContesting =
    ask.kind === "resolve_conflict" && (state === "open" || state === "in_flight") && !waitsForOthers;
  return {
    state,
    parts: undefined,
    progress: undefined,
    lacks: undefined,
    attention: typeof found === "string" ? null : found.attention,
    gathered: changeset?.state === "gathered" || undefined,
    holder: ask.claim?.holder ?? null,
    worker: ask.claim?.holder ?? changeset?.author,
    commit: state === "landed" ? (changeset?.commit ?? null) : null,
    contested: isContesting ? (ask.payload.conflicts as Conflict[]).map(({ path }) => path) : [],
    delivered:
      state === "landed" ||
      task.cancelled?.unblock ||
      (state === "closed" && ask.answer?.action === "complete" && !changeset),
  };
}
