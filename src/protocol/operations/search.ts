import * as z from "zod";
import { Changeset } from "../nouns/changeset.ts";
import { RungKind } from "../nouns/rung.ts";
import { Task } from "../nouns/task.ts";
import { command, pageOf, paging, Query, query, repo } from "./define.ts";

export const SearchKind = z.enum([...RungKind.exclude(["linechange"]).options, "insight"]);
export type SearchKind = RungKind | "insight";

const SearchResult = z.object({
  repo: z.string(),
  path: z.string().describe("The rung's path, or the Insight's id"),
  kind: z.enum([...RungKind.options, "insight"]),
  summary: z.string(),
  stale: z.literal(true).optional().describe("The code has changed since a person or model wrote the summary"),
});

const CodeMatch = z.object({
  repo: z.string(),
  path: z.string(),
  lines: z
    .tuple([z.number(), z.number()])
    .nullable()
    .describe("The first and last. Null if no line has any of the words"),
  snippet: z.string(),
  exact: z.boolean().describe("The lines have the text itself, or its words in order"),
});

const found = { repo: z.string(), title: z.string() };

export const searchOperations = {
  ladder_search: query({
    summary: "Search the rungs and Insights of one repo, or of all that the caller may read. The best come first",
    access: "read",
    input: {
      repo: repo.optional(),
      query: z.string().describe("Words, identifiers or paths. There is no syntax"),
      kinds: z.array(SearchKind).min(1).optional(),
      ...paging,
    },
    output: pageOf(SearchResult),
  }),
  code_search: query({
    summary: "Find the lines that best match a text, at the head of one repo or of all that the caller may read",
    access: "read",
    input: {
      repo: repo.optional(),
      query: z.string().max(1_000).describe("Exact text, or words, identifiers or paths"),
      limit: z.int().min(1).max(50).default(20),
    },
    output: z.object({ items: z.array(CodeMatch).describe("Those that have the text itself come first") }),
  }),
  work_search: query({
    summary:
      "Find the newest tasks and Changesets that have some words, in one repo or in all that the caller may read",
    access: "read",
    input: { repo: repo.optional(), query: Query, limit: z.int().min(1).max(100).default(20) },
    output: z.object({
      tasks: z.array(Task.pick({ id: true, state: true, gathered: true, cancelled: true, at: true }).extend(found)),
      changesets: z.array(Changeset.pick({ id: true, state: true, sent_back: true, at: true }).extend(found)),
    }),
  }),
  ladder_reindex: command({
    summary: "Make a repo's search index again from its notes, files and Insights",
    access: "maintainer",
    input: { repo },
    output: z.object({ rungs: z.number().describe("Not counting embedded ones"), insights: z.number() }),
  }),
};
