import type { TaskRecord, WorkProgress } from "../nouns/task.ts";

export const NO_PROGRESS: WorkProgress = { total: 0, landed: 0, gathered: 0, needs_attention: 0 };

/** What a task counts as in the progress of whatever it is part of. */
export function stageOf({ state, cancelled, delivered, gathered, parts }: TaskRecord): Stage {
  if (cancelled || parts) return "uncounted";
  if (state === "needs_attention") return state;
  return delivered ? "landed" : gathered ? "gathered" : "pending";
}

export type Stage = Exclude<keyof WorkProgress, "total"> | "pending" | "uncounted";

export function progressAt(stage: Stage, tasks = 1): WorkProgress {
  if (stage === "uncounted") return NO_PROGRESS;
  return { ...NO_PROGRESS, total: tasks, ...(stage !== "pending" && { [stage]: tasks }) };
}

/** What a task adds to its parent's progress. */
export function shareOf(task: TaskRecord): WorkProgress {
  return task.progress ?? progressAt(stageOf(task));
}

export function sumOf(shares: readonly WorkProgress[]): WorkProgress {
  const sum = (key: keyof WorkProgress): number => shares.reduce((total, share) => total + share[key], 0);
  return {
    total: sum("total"),
    landed: sum("landed"),
    gathered: sum("gathered"),
    needs_attention: sum("needs_attention"),
  };
}
