import * as z from "zod";
import { LaneId } from "../names.ts";
import { Digest } from "../nouns/digest.ts";
import { Entry } from "../nouns/entry.ts";
import { Since } from "../since.ts";
import { pageOf, paging, query, repo } from "./define.ts";

export const digestOperations = {
  repo_digest: query({
    summary: "Sum up a period: what landed, what needs a person, what failed, and what it cost",
    access: "viewer",
    input: {
      repo,
      since: Since.default("24h"),
      limit: z.int().min(1).max(100).default(10).describe("The most items in each list"),
    },
    output: Digest,
  }),
  history_latest: query({
    summary: "List entries, newest first",
    access: "read",
    input: { repo, lane: LaneId.optional().describe("By default, every Lane"), since: Since.optional(), ...paging },
    output: pageOf(Entry),
  }),
};
