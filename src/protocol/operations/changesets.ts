import * as z from "zod";
import { BranchName, CommitId, FilePath, Id, LaneId, Slug, Time } from "../names.ts";
import { Letter } from "../nouns/board.ts";
import { Changeset, ChangesetState, Comment, CommentThread, Decision, OwnChecks } from "../nouns/changeset.ts";
import { Footprint } from "../nouns/footprint.ts";
import { PullRequest } from "../nouns/pull-request.ts";
import { WaitsFor } from "../nouns/wait.ts";
import { ClaimId, command, pageOf, paging, Query, query, repo, TargetName, Text } from "./define.ts";

const FileEdit = z
  .strictObject({
    path: FilePath,
    content: z.string().optional(),
    encoding: z.enum(["utf8", "utf-8", "base64"]).optional(),
    mode: z.enum(["100644", "100755", "120000", "160000"]).optional().describe("By default, the file keeps its mode"),
    delete: z.boolean().optional(),
  })
  .refine(
    (edit) => (edit.content === undefined) === (edit.delete === true),
    "must have either content or delete: true",
  );
export type FileEdit = z.infer<typeof FileEdit>;

export const diffPaging = {
  offset: z.int().min(0).default(0),
  max_lines: z.int().min(1).max(100_000).default(10_000),
};

export const DiffPage = z.object({ diff: z.string(), total_lines: z.number(), next_offset: z.number().nullable() });

export const changesetOperations = {
  changeset_submit: command({
    summary: "Propose a change, as whole files or as a commit in a shard",
    access: "viewer",
    input: {
      repo,
      ask: Id.optional().describe("The task or conflict that this answers"),
      revises: Id.optional().describe(
        "Instead of ask: a Changeset that the caller wrote or may review, and replaces with this one",
      ),
      claim: ClaimId.optional(),
      lane: LaneId.optional(),
      seat: Letter.optional().describe("For an Agent with several seats on the board: the one that submits"),
      base: CommitId.nullish().describe(
        "Where the change starts: a commit of its target, or the head of a Changeset to stack it on. Null in an empty repo",
      ),
      target: TargetName.optional(),
      message: Text.refine((text) => !text.includes("\0"), "must not contain NUL"),
      deadline: Time.optional(),
      own_checks: OwnChecks.optional(),
      files: z.array(FileEdit).min(1).optional(),
      filtered: z
        .array(FilePath)
        .optional()
        .describe(
          "Those of files that have been through their clean filter. Others under a filter but LFS are refused",
        ),
      shard: Slug.optional(),
      head: CommitId.optional(),
    },
    output: z.object({ id: z.string(), review_ask: z.string(), submit_ask: z.string() }),
  }),
  changeset_get: query({
    summary: "Show a Changeset",
    access: "read",
    input: {
      repo,
      changeset: Id.describe("Its id, or that of its review, its submit_changeset or its task"),
      analyse: z.boolean().default(true).describe("Work out what it reads and writes. False is quicker"),
    },
    output: Changeset.extend({
      ...Footprint.shape,
      out_of_scope: z.array(z.string()).describe("Paths outside its Lane's scope"),
      outside_task_paths: z.array(z.string()).describe("Paths outside the paths of its task, or of its parts' tasks"),
      waits_for: WaitsFor.nullable().describe(
        "What the rules ask before it lands. Null unless it is in review or queued",
      ),
      stack: z
        .array(Changeset.pick({ id: true, state: true }).extend({ title: z.string() }))
        .describe("The newest revision of each change in its stack, lowest first. Empty if it is in none"),
      held: z.string().nullable().describe("Why it is held, if it is"),
      pull_request: PullRequest.optional(),
      last_seen: z.string().nullable().describe("The newest earlier revision that the caller reviewed"),
    }),
  }),
  changeset_revise: command({
    summary: "Send a Changeset back for its worker to go on from, which spends no attempt",
    access: "viewer",
    input: {
      repo,
      changeset: Id,
      text: Text,
      comments: z.array(Comment).max(1_000).default([]),
      claim: ClaimId.optional(),
    },
    output: Changeset,
  }),
  changeset_list: query({
    summary: "List Changesets, oldest first",
    access: "read",
    input: {
      repo,
      lane: LaneId.optional(),
      state: ChangesetState.optional(),
      target: BranchName.optional(),
      query: Query.optional(),
      after: z.int().min(0).optional().describe("A seq. With no cursor, the list starts after it, in its own order"),
      newest_first: z.boolean().default(false),
      ...paging,
    },
    output: pageOf(Changeset),
  }),
  changeset_threads: query({
    summary: "List the line comments on a Changeset and its earlier revisions, each at the line where it now belongs",
    access: "read",
    input: { repo, changeset: Id },
    output: z.object({ threads: z.array(CommentThread) }),
  }),
  changeset_diff: query({
    summary: "Read a Changeset's unified diff, a page of lines at a time",
    access: "read",
    input: {
      repo,
      changeset: Id,
      path: FilePath.optional(),
      since: Id.optional().describe(
        "An earlier revision. The diff is then what changed between the two, and whatever this one undoes of what landed meanwhile",
      ),
      ...diffPaging,
    },
    output: DiffPage.extend({
      conflicted: z
        .array(z.string())
        .optional()
        .describe("With since: files in which that revision conflicts. The diff has all that this one does to them"),
    }),
  }),
  decision_get: query({
    summary: "Say why a commit landed",
    access: "read",
    input: { repo, commit: Id.describe("The commit's id, or the start of it") },
    output: Decision,
  }),
};
