import * as z from "zod";
import { Glob, LaneId, ROOT_LANE, Time } from "../names.ts";
import { command, Priority, repo, TargetName, Text } from "./define.ts";

const Key = z
  .string()
  .min(1)
  .max(500)
  .refine((key) => !key.includes("\0"), "must not contain NUL");

export const BacklogTask = z.strictObject({
  key: Key.describe("What it is known by, in this import and in later ones"),
  description: Text,
  after: z.array(Key).default([]).describe("Keys from this import or an earlier one, or the ids of tasks"),
  priority: Priority.default(0),
  not_before: Time.optional(),
  paths: z.array(Glob).max(1_000).optional(),
  decompose: z.boolean().optional(),
  formerly: z
    .array(z.strictObject({ key: Key, source: z.string().max(500).optional(), title: z.string().optional() }))
    .max(200)
    .optional()
    .describe(
      "Other keys under which it may have been imported: from this source or the one named, with any title or that one",
    ),
});
export type BacklogTask = z.infer<typeof BacklogTask>;

const Imported = z.object({
  dry_run: z.boolean(),
  added: z
    .array(
      z.object({
        ...BacklogTask.omit({ formerly: true }).shape,
        id: z.string().nullable().describe("Null in a dry run"),
      }),
    )
    .describe("Each after those that it waits for"),
  known: z
    .array(z.object({ key: z.string(), id: z.string(), changed: z.boolean().describe("Its text differs") }))
    .describe("Tasks that the repo already has, which are left as they are"),
  missing: z.array(z.object({ key: z.string(), after: z.string() })).describe("Waits for nothing, which are left out"),
});
export type Imported = z.infer<typeof Imported>;

export const backlogOperations = {
  ask_import: command({
    summary: "Post many tasks, leaving out those that were imported before. Bad input posts none",
    access: "contributor",
    input: {
      repo,
      lane: LaneId.default(ROOT_LANE),
      target: TargetName.optional(),
      source: z
        .string()
        .max(500)
        .default("")
        .describe("Where the keys come from. A key from another source is the same task only if its title is too"),
      separate: z.boolean().default(false).describe("No task of another separate source is the same as one of these"),
      tasks: z.array(BacklogTask),
      dry_run: z.boolean().default(false),
    },
    output: Imported,
  }),
};
