import { z } from "zod";
import { Id } from "../names.ts";
import { QueueStatus } from "../nouns/checks.ts";
import { command, pageOf, paging, query, repo, TargetName } from "./define.ts";

export const TargetStatus = z.object({
  name: z.string(),
  head: z.string().nullable(),
  pattern: z
    .string()
    .nullable()
    .describe("The entry of the Policy's targets that declares it. Null for the default branch"),
  overrides: z.array(z.string()).describe("The keys of the Policy that it sets for itself"),
  waiting: QueueStatus.shape.waiting,
  red_head: QueueStatus.shape.red_head,
});
export type TargetStatus = z.infer<typeof TargetStatus>;

export const targetOperations = {
  target_list: query({
    summary: "List the branches that changes can land on, the default one first",
    access: "read",
    input: { repo, ...paging },
    output: pageOf(TargetStatus),
  }),
  backport: command({
    summary: "Propose a landed change for another target. If it conflicts there, it becomes a task",
    access: "contributor",
    byPath: true,
    input: {
      repo,
      id: Id.describe("A landed Changeset, task or commit"),
      to: TargetName,
      on: Id.optional().describe("A Changeset to stack it on. By default, the backport of the one that it stood on"),
    },
    output: z.object({
      id: z.string().describe("The backport, a Changeset that is reviewed like any other"),
      review_ask: z.string(),
      submit_ask: z.string(),
      commit: z.string().describe("The commit that it repeats"),
      conflicts: z.array(z.string()).describe("The paths in which it conflicts"),
      task: z.string().nullable().describe("The task to resolve those"),
    }),
  }),
};
