import * as z from "zod";
import { PullRequestLink } from "./pull-request.ts";

export const TaskState = z.enum(["open", "in_flight", "landed", "closed", "needs_attention"]);
export type TaskState = z.infer<typeof TaskState>;

export const Setback = z.enum([
  "denied",
  "failed_run",
  "failed_checks",
  "conflict",
  "revise",
  "question",
  "vetoed",
  "secret",
]);
export type Setback = z.infer<typeof Setback>;

/** Something that the task's next worker should know. */
export const Feedback = z.object({
  kind: z.enum([...Setback.options, "note"]),
  from: z.string(),
  text: z.string(),
  changeset: z.string().optional(),
  claim: z.string().optional().describe("The claim of a failed run"),
  at: z.string(),
});
export type Feedback = z.infer<typeof Feedback>;

/** How the tasks below a task or in a Lane stand. A task that was split counts as its parts, and a cancelled one not at all. */
export const WorkProgress = z.object({
  total: z.number(),
  landed: z.number().describe("With those that were completed with no change"),
  gathered: z.number(),
  needs_attention: z.number(),
});
export type WorkProgress = z.infer<typeof WorkProgress>;

export const Task = z.object({
  id: z.string().describe("The id of its first Ask"),
  seq: z.number(),
  lane: z.string(),
  from: z.string(),
  at: z.string(),
  description: z.string(),
  priority: z.number(),
  depends_on: z.array(z.string()),
  target: z.string().describe("The branch that it lands on"),
  on: z.string().optional().describe("The one of depends_on that it is built on, and starts before that has landed"),
  parent: z.string().optional().describe("The task that it is a part of"),
  parts: z.array(z.string()).optional().describe("The tasks that it was split into"),
  progress: WorkProgress.optional().describe("Of its parts, at every depth"),
  state: TaskState,
  attention: z.string().nullable().describe("Why it needs attention"),
  ask: z.string().describe("Its newest Ask"),
  holder: z.string().nullable(),
  worker: z.string().optional().describe("Its holder, or else the author of its newest Changeset"),
  changeset: z.string().nullable().describe("Its newest Changeset"),
  gathered: z.literal(true).optional().describe("That Changeset is on its Lane's branch, and has yet to land"),
  pull_request: PullRequestLink.optional().describe("Its newest pull request, where changes land by those"),
  commit: z.string().nullable().describe("Where it landed"),
  draft: z.string().nullable().describe("Unfinished work, which the next run starts from"),
  cancelled: z.object({ reason: z.string(), unblock: z.boolean() }).nullable(),
  cost: z.object({ usd: z.number().describe("The sum of the costs that are known"), unknown_runs: z.number() }),
  attempts: z.number(),
  conflicts: z.number(),
  feedback: z.array(Feedback).describe("The newest, oldest first"),
});
export type Task = z.infer<typeof Task>;

/** A task as the index holds it. */
export interface TaskRecord extends Task {
  /** Why zz stopped offering it. A retry clears this. */
  parked: string | null;
  /** The paths of the conflict that it is waiting to resolve, or resolving. */
  contested: string[];
  /** Whether the tasks that depend on it may go ahead. */
  delivered: boolean;
  /** Some task has been posted on it. */
  is_built_on?: true;
  /** The first of its parts, at any depth, that was closed without a result. */
  lacks?: string;
}

export function isFinished(task: Task): boolean {
  return task.state === "landed" || task.state === "closed";
}
