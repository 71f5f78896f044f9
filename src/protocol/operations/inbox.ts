import * as z from "zod";
import { Need } from "../nouns/need.ts";
import { Repo } from "../nouns/repo.ts";
import { command, pageOf, paging, query, repo } from "./define.ts";

export const inboxOperations = {
  inbox_get: query({
    summary: "Say what needs the caller in a repo",
    access: "viewer",
    input: {
      repo,
      after: z
        .int()
        .min(0)
        .optional()
        .describe("The `seq` of the last look: adds pauses since then that are already over"),
    },
    output: z.object({
      seq: z.number().describe("The newest entry, to wait on with history_list"),
      items: z.array(Need).describe("The newest 200 of each kind, oldest first"),
    }),
  }),
  repo_watch: command({
    summary: "Watch a repo, or stop. Whoever makes a repo, or becomes its maintainer, watches it",
    access: "viewer",
    input: { repo, watch: z.boolean().default(true) },
    output: z.object({ slug: z.string(), watching: z.boolean() }),
  }),
  watch_list: query({
    summary: "List the repos that the caller watches and can still read",
    access: "agent",
    input: {
      or_voting: z.boolean().default(false).describe("Also those with an open vote in which the caller has a ballot"),
      ...paging,
    },
    output: pageOf(Repo),
  }),
};
