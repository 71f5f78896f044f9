import * as z from "zod";
import { FilePath, Glob, isRefName } from "../names.ts";
import { Decision } from "../nouns/changeset.ts";
import { DiffPage, diffPaging } from "./changesets.ts";
import { pageOf, paging, query, repo } from "./define.ts";

const commit = z.string().regex(/^[0-9a-f]{4,40}$/, "must be a commit id, or the start of one");

const TreeItem = z.object({
  path: z.string(),
  kind: z.enum(["folder", "file", "link", "submodule"]),
  mode: z.string(),
  oid: z.string().describe("Git's id for its content"),
  size: z.number().nullable().describe("In bytes. Null for a folder or a submodule"),
  summary: z.string().nullable().describe("Its rung's, if it has one"),
  stale: z.boolean().describe("The code has changed since a person or model wrote the summary"),
});

const Commit = z.object({
  commit: z.string(),
  author: z.string(),
  at: z.string(),
  message: z.string(),
  decision: Decision.nullable().describe(
    "Null if it is older than zz, came in behind a pushed commit, or has not landed",
  ),
});

const RefName = z
  .string()
  .max(1_000)
  .refine(isRefName, "must be a branch, a tag or a commit id")
  .describe("A branch, a tag or a commit id. Write tags/NAME for a tag that has a branch's name");

const Ref = z.object({
  name: z.string(),
  kind: z.enum(["branch", "tag", "commit"]),
  commit: z.string(),
  at: z.string(),
});

export const browsingOperations = {
  tree_list: query({
    summary: "List a folder, its folders first, at a commit or by default at the head. A file lists as itself",
    access: "read",
    input: { repo, path: FilePath.optional().describe("By default, the root"), commit: commit.optional(), ...paging },
    output: pageOf(TreeItem),
  }),
  paths_match: query({
    summary: "Count the files at the head that some path patterns match, as a tripwire, a scope or a grant reads them",
    access: "contributor",
    input: {
      repo,
      patterns: z.array(Glob).min(1).max(1_000),
      as: z
        .enum(["guard", "check", "scope", "grant"])
        .default("guard")
        .describe("A guard is an escalation rule, a tripwire or what a seat owns. A scope is a Lane's or a task's"),
    },
    output: z.object({
      files: z.number().describe("All that the head has"),
      matched: z.number(),
      examples: z.array(z.string()).describe("The first three"),
      unmatched: z.array(z.string()).describe("The patterns that match no file, exclusions apart"),
    }),
  }),
  commit_list: query({
    summary: "List commits, newest first, from a commit or by default from the head",
    access: "read",
    input: {
      repo,
      path: FilePath.optional().describe("Only those that changed this file or folder"),
      commit: commit.optional(),
      without: commit.optional().describe("Leave out this commit and those before it"),
      ...paging,
    },
    output: pageOf(Commit),
  }),
  commit_get: query({
    summary: "Show a commit",
    access: "read",
    input: { repo, commit },
    output: Commit.extend({ parents: z.array(z.string()) }),
  }),
  ref_list: query({
    summary: "List the branches and tags, newest first",
    access: "read",
    input: {
      repo,
      kind: z.enum(["branch", "tag"]).optional(),
      query: z.string().max(1_000).default("").describe("Only those with this in their names"),
      ...paging,
    },
    output: pageOf(Ref),
  }),
  ref_get: query({
    summary: "Find the commit that a branch, a tag or the start of an id names",
    access: "read",
    input: { repo, ref: RefName },
    output: Ref,
  }),
  ref_compare: query({
    summary: "Say what one branch, tag or commit has that another lacks",
    access: "read",
    input: { repo, base: RefName, head: RefName },
    output: z.object({
      base: Ref,
      head: Ref,
      merge_base: z.string().nullable().describe("Where they parted. Null if they share no history"),
      ahead: z.number().describe("How many commits only head has"),
      behind: z.number().describe("How many commits only base has"),
    }),
  }),
  commit_diff: query({
    summary: "Read a commit's unified diff from its first parent or from base, a page of lines at a time",
    access: "read",
    input: { repo, commit, base: commit.optional(), path: FilePath.optional(), ...diffPaging },
    output: DiffPage,
  }),
};
