import * as z from "zod";
import { Id } from "../names.ts";
import { command, repo, Text } from "./define.ts";

export const PlaceKind = z.enum(["entry", "run_log", "working_state", "ref", "shard", "git_object", "large_file"]);
export type PlaceKind = z.infer<typeof PlaceKind>;

export const Places = z.object({
  kind: PlaceKind,
  count: z.number(),
  names: z.array(z.string()).describe("The first few"),
});
export type Places = z.infer<typeof Places>;

export const Remnant = z.object({
  kind: z.enum(["landed", "upstream", "shared", "working_folder", "old_database"]),
  name: z.string().describe("A commit, a Changeset or a path"),
  paths: z.array(z.string()).describe("The files that have it there. Empty for a commit's message"),
});
export type Remnant = z.infer<typeof Remnant>;

export const Purge = z.object({
  dry_run: z.boolean(),
  found: z.array(Places).describe("Where it was. After a dry run it is still there"),
  ended: z.array(z.string()).describe("Changesets that can no longer land, since they are not what was submitted"),
  remains: z.array(Remnant).describe("Where it still is, since zz can't erase it there"),
  after_cut_off: z.boolean().describe("An earlier purge was cut off. If it was of something else, repeat that one too"),
});
export type Purge = z.infer<typeof Purge>;

export const purgeOperations = {
  purge: command({
    summary: "Erase a text, or a Changeset that has not landed, from all that zz keeps of a repo",
    access: "owner",
    despiteStop: "owner",
    secretInput: true,
    input: {
      repo,
      text: z.string().optional().describe("It is never stored, logged or given back"),
      changeset: Id.optional(),
      reason: Text,
      dry_run: z.boolean().default(false).describe("Say where it is, and change nothing"),
    },
    output: Purge,
  }),
};
