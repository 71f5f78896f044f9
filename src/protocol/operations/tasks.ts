import * as z from "zod";
import { MAX_MODEL_CHARACTERS } from "../limits.ts";
import { BranchName, CommitId, Id, LaneId, Principal, Slug, Time } from "../names.ts";
import { Task, TaskState } from "../nouns/task.ts";
import {
  ClaimId,
  command,
  Priority,
  pageOf,
  paging,
  Query,
  query,
  repo,
  TargetName,
  Text,
  WaitSeconds,
  wasFrom,
} from "./define.ts";

const ask = Id.describe("Any of the task's Asks");

export const taskOperations = {
  task_get: query({
    summary: "Show the task that an Ask belongs to",
    access: "read",
    input: { repo, task: ask },
    output: Task,
  }),
  task_list: query({
    summary: "List tasks, by default oldest first",
    access: "read",
    input: {
      repo,
      lane: LaneId.optional(),
      state: TaskState.optional(),
      target: BranchName.optional(),
      query: Query.optional(),
      blocked: z.boolean().default(false).describe("Only open tasks that wait for something"),
      gathered: z.boolean().optional().describe("Only those that are on a Lane's branch, or only those that are not"),
      agent: Principal.optional().describe("Its worker. An account includes its managed agents"),
      newest_first: z.boolean().default(false),
      ...paging,
    },
    output: pageOf(Task),
  }),
  ask_edit: command({
    summary: "Change a task, as its poster or a coordinator. New text, or a new wait, ends a run that is under way",
    access: "contributor",
    input: {
      repo,
      ask,
      description: Text.optional(),
      priority: Priority.optional(),
      depends_on: z.array(Id).optional().describe("The whole new list"),
      not_before: Time.nullable().optional().describe("Null offers it at once"),
      target: TargetName.optional(),
      was: wasFrom("task_get"),
    },
    output: Task,
  }),
  ask_cancel: command({
    summary: "Close a task in any state short of landing, as its poster or a coordinator",
    access: "contributor",
    input: {
      repo,
      ask,
      reason: z.string().optional(),
      unblock: z.boolean().default(false).describe("Let those that depend on it go ahead without it"),
    },
    output: Task,
  }),
  ask_retry: command({
    summary: "Offer a task that needs attention again, with its attempts reset",
    access: "contributor",
    input: {
      repo,
      ask,
      note: z.string().optional().describe("For the next worker's brief, such as the reply to a question"),
    },
    output: Task,
  }),
  draft_save: command({
    summary: "Keep unfinished work from a shard, for the task's next run to start from",
    access: "contributor",
    byPath: true,
    input: { repo, shard: Slug, base: CommitId.nullable(), head: CommitId, message: Text.default("Unfinished work") },
    output: z.object({ id: z.string() }),
  }),
  cost_report: command({
    summary: "Report what a run cost",
    access: "contributor",
    byPath: true,
    input: {
      repo,
      ask: Id.optional().describe("Left out for a run on no Ask, such as a plan's draft"),
      usd: z.number().min(0).max(1e6).nullable().describe("Null if it is unknown"),
      model: Text.max(MAX_MODEL_CHARACTERS).optional().describe("The model that the run used"),
    },
    output: z.object({ seq: z.number() }),
  }),
  runner_pause: command({
    summary: "Say that the caller has stopped taking work, and get back the attempts that an outage made it spend",
    access: "contributor",
    byPath: true,
    input: {
      repo,
      cause: z.enum(["outage", "budget", "setup"]),
      reason: Text,
      seconds: z
        .number()
        .positive()
        .max(1e8)
        .optional()
        .describe("When it will try again. Left out if it has stopped for good"),
      excuse: z
        .array(z.strictObject({ ask: Id, claim: ClaimId }))
        .max(1_000)
        .default([])
        .describe("The caller's failed runs that were no fault of their tasks"),
    },
    output: z.object({ excused: z.number() }),
  }),
  ask_log_append: command({
    summary: "Add output to the log of the caller's run on an Ask",
    access: "viewer",
    input: { repo, ask: Id, claim: ClaimId, text: z.string(), folder: z.string().max(4_000).optional() },
    output: z.object({ bytes: z.number().describe("The run's output so far, with what the cap has dropped") }),
  }),
  ask_log: query({
    summary: "Read the output of each run on an Ask or its task, as a maintainer or the worker's account",
    access: "viewer",
    input: {
      repo,
      ask: Id,
      after: z.int().min(0).default(0).describe("A position"),
      wait_seconds: WaitSeconds.default(0),
      ...paging,
    },
    output: pageOf(
      z.object({
        position: z.number(),
        ask: z.string(),
        claim: z.string(),
        agent: z.string(),
        at: z.string(),
        text: z.string(),
      }),
    ),
  }),
};
