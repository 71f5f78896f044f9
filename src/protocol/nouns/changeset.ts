import * as z from "zod";
import { FilePath } from "../names.ts";
import { CheckConditions, CheckFailure, QueueFailure, SETUP } from "./checks.ts";
import { MergedAs } from "./pull-request.ts";

export const ChangesetState = z.enum([
  "in_review",
  "approved",
  "gathered",
  "merged",
  "denied",
  "conflicted",
  "failed_checks",
  "vetoed",
  "dropped",
  "rolled",
  "moved",
  "draft",
]);
export type ChangesetState = z.infer<typeof ChangesetState>;

export const FileChange = z.object({
  path: z.string(),
  status: z.enum(["added", "modified", "deleted", "renamed"]),
  from: z.string().optional().describe("The old path of a renamed file"),
});
export type FileChange = z.infer<typeof FileChange>;

export const Review = z.object({
  agent: z.string(),
  verdict: z.enum(["approve", "deny"]),
  reason: z.string().optional(),
  model: z.string().optional().describe("The model that judged it, as the reviewer names it"),
  seq: z.number(),
  lazy: z.literal(true).optional().describe("A deadline passed with no objection"),
  carried_from: z.string().optional().describe("The Changeset on which it was given, before zz moved the change"),
  at: z.string(),
});
export type Review = z.infer<typeof Review>;

export const Conflict = z.object({
  path: z.string(),
  kind: z.string().describe("Git's word for it, such as content, add/add, modify/delete, file/directory or binary"),
  hunks: z.array(z.object({ line: z.number(), head: z.string(), base: z.string(), proposal: z.string() })),
});
export type Conflict = z.infer<typeof Conflict>;

export const Comment = z.strictObject({ path: FilePath, line: z.int().min(1), text: z.string().min(1) });

/** The comments that belong to one line of a revision, oldest first. */
export const CommentThread = z.object({
  path: z.string(),
  line: z.number().nullable().describe("Null if the file is gone"),
  comments: z.array(
    z.object({
      from: z.string(),
      at: z.string(),
      text: z.string(),
      changeset: z.string().describe("The revision that it was made on"),
      was: z.string().optional().describe("The line that it was made on, if that has changed since"),
    }),
  ),
});
export type CommentThread = z.infer<typeof CommentThread>;

export const OwnChecks = z
  .object({
    checks: z.array(z.string()).max(1_000),
    failure: CheckFailure.nullable(),
    conditions: CheckConditions.optional(),
  })
  .describe("What its author says that the checks gave. It is for the reviewer; the queue runs them itself");

/** A failed check that is relevant to a Changeset, with where it was found. */
export const KnownFailure = QueueFailure.extend({
  found_by: z.enum(["author", "queue"]),
  changeset: z.string().describe("The Changeset on which it was found"),
  relation: z.enum(["itself", "identical", "part"]).describe("What that Changeset is to this one"),
});
export type KnownFailure = z.infer<typeof KnownFailure>;

export const MergeGrant = z.object({
  issued_to: z.string(),
  issued_by: z.string(),
  single_use: z.literal(true),
  consumed_at: z.string().nullable(),
  expires_at: z.string().optional(),
});
export type MergeGrant = z.infer<typeof MergeGrant>;

export const FastPath = z
  .object({ applies: z.boolean(), why: z.string() })
  .describe("Whether the Changeset takes the fast path. Absent if the Policy offered none");
export type FastPath = z.infer<typeof FastPath>;

/** The fields of a Changeset that are set when it is submitted, and never change. */
export const Proposal = z.object({
  id: z.string(),
  base: z.string().nullable().describe("Null for the first commit of an empty repo"),
  head: z.string(),
  message: z.string(),
  target: z.string().optional(),
  on: z.string().optional().describe("The Changeset below it in a stack, which must land first"),
  loose: z.literal(true).optional().describe("zz stacked it to avoid a conflict, and it can land without that one"),
  moved: z.literal(true).optional().describe("zz made it, by moving the Changeset that it revises onto a new base"),
  from_viewer: z.literal(true).optional().describe("Its author was no contributor, so it is not built on unreviewed"),
  backports: z
    .object({ commit: z.string(), changeset: z.string().nullable(), author: z.string(), lane: z.string() })
    .optional()
    .describe("The landing on another target that it repeats"),
  files: z.array(FileChange),
  read_set: z.array(z.string()),
  write_set: z.array(z.string()),
  topics: z.array(z.string()).describe("The topics of Trust that it touches"),
  reverts: z
    .object({
      commit: z.string(),
      changeset: z.string().nullable(),
      redo: z.boolean().describe("The reverted Changeset's task is then offered again"),
      ordered: z.boolean().describe("A ROLL made it, so it needs no review. A revision of it does"),
      after: z.array(z.string()).optional().describe("The reverts of newer commits that have to land first"),
      kept: z
        .object({ for: z.array(z.string()), before: z.string().nullable() })
        .optional()
        .describe("The landings whose share of the change it keeps, and the commit that has none of the change"),
      stays_undone: z
        .literal(true)
        .optional()
        .describe("The reverted Changeset was itself a revert, and what it undid does not come back"),
      incident: z
        .object({ id: z.string(), agent: z.string().optional(), lane: z.string() })
        .optional()
        .describe("On a revision of a revert that a ROLL ordered: that ROLL's entry, and its target"),
      leaves: z
        .array(z.string())
        .optional()
        .describe("On a revision of a revert: the files in which it leaves some of the reverted change in place"),
    })
    .optional(),
  task: z.string().nullable(),
  revises: z.string().nullable(),
  shard: z.string().nullable(),
  own_checks: OwnChecks.optional(),
  inherited_failures: z
    .array(KnownFailure)
    .optional()
    .describe("Failures found on an earlier Changeset that made the same change, or on one of its parts"),
  gathers: z
    .literal(true)
    .optional()
    .describe("It goes to its Lane's branch, and lands as a part of the Lane Changeset"),
  parts: z.array(z.string()).optional().describe("The gathered Changesets that land with it"),
});
export type Proposal = z.infer<typeof Proposal>;

export const TaskEdit = z
  .object({
    changeset: z.string().describe("The task's newest Changeset at the time"),
    by: z.string(),
    at: z.string(),
    was: z.string().describe("The text for which the change was made"),
  })
  .describe("Its task was reworded after the change was made");
export type TaskEdit = z.infer<typeof TaskEdit>;

export const Changeset = Proposal.extend({
  target: z.string().describe("The branch that it lands on"),
  seq: z.number(),
  lane: z.string(),
  author: z.string(),
  at: z.string(),
  state: ChangesetState,
  commit: z.string().nullable(),
  reviews: z.array(Review),
  review_ask: z.string().describe("Empty for a draft, which was kept but never submitted"),
  submit_ask: z.string(),
  approvals_required: z.number().optional().describe("The distinct approvers that a review_request has made it need"),
  merge_grant: MergeGrant.nullable().describe("Null again once it is revoked or has expired"),
  fast_path: FastPath.optional(),
  task_edited: TaskEdit.optional(),
  sent_back: z.literal(true).optional().describe("It was denied only so that its worker would revise it"),
  queue_failure: QueueFailure.optional().describe("The failure for which the merge queue sent it back"),
  gathered_as: z.string().nullable().optional().describe("Its commit on the Lane's branch; null if it added nothing"),
  reverted_by: z.string().optional().describe("The Changeset that a ROLL made of this part alone"),
  above: z.array(z.string()).optional().describe("The live Changesets that stand on it, or on an earlier revision"),
  held_below: z.string().optional().describe("Why a change below it in its stack holds it"),
  revised_by: z.string().optional().describe("Its next revision"),
  reverting: z.string().optional().describe("The newest revert that was proposed for it"),
  pull_request_id: z.string().optional().describe("The pull request that carries it"),
  merged_as: MergedAs.optional().describe("For a merged pull request: the commits before and after its change"),
  reported: z.array(z.string()).optional().describe("Reports that keep it from landing"),
});
export type Changeset = z.infer<typeof Changeset>;

export const MergedVia = z.enum([
  "review",
  "lazy_consensus",
  "occ_fast_path",
  "merge_grant",
  "no_review_required",
  "direct_push",
  "mirror",
  "pull_request",
  "roll",
]);
export type MergedVia = z.infer<typeof MergedVia>;

export const Decision = z.object({
  commit: z.string(),
  target: z.string().describe("The branch that it first landed on"),
  lane: z.string(),
  changeset: z.string().nullable(),
  merged_via: MergedVia,
  reason: z.string().optional().describe("Why the fast path applied, whose merge grant it was, or who merged it"),
  parts: z.array(z.string()).optional().describe("The Changesets that a Lane gathered into it"),
  checks: z.array(z.string()),
  flaky: z.string().optional().describe("A check that failed on this commit's batch, and passed when it was run again"),
  structural: z
    .array(z.string())
    .optional()
    .describe("Files that conflicted, in which both sides' additions were kept"),
  reconciled: z
    .literal(true)
    .optional()
    .describe("It was made from the commit's trailers, after a restore, so how it was approved is not known"),
  llm_judge: z.object({ model: z.string(), verdict: z.string() }).nullable(),
  verified_against_diff: z.boolean(),
  author: z.string().describe("Who wrote the Changeset, or pushed the commit"),
  pushed_onto: z.string().optional().describe("On the first commit of a push, the head that the push replaced"),
  reverted_by: z.string().optional().describe("The Changeset that has reverted it, or that a ROLL has ordered to"),
  reverted: z.literal(true).optional().describe("That revert has landed"),
  by: z.string().describe("Who pushed it, or on whose behalf the queue landed it"),
  at: z.string(),
});
export type Decision = z.infer<typeof Decision>;

/** Whether its author ran this check, or `setup`, and it passed. Checks run in order, as far as the first that fails. */
export function passedForAuthor({ own_checks }: Pick<Proposal, "own_checks">, check: string): boolean {
  if (!own_checks?.checks.length) return false;
  const steps = [SETUP, ...own_checks.checks];
  const failedAt = own_checks.failure ? steps.indexOf(own_checks.failure.check) : steps.length;
  return steps.slice(0, Math.max(failedAt, 0)).includes(check);
}

export const LIVE_STATES: readonly ChangesetState[] = ["in_review", "approved", "gathered"];

/** Whether it is neither live nor on its target: it was sent back, replaced, ended or reverted. */
export function hasEnded(changeset: Changeset): boolean {
  return !isLive(changeset) && changeset.state !== "merged";
}

/** Whether it is one author's change for a target, and not a revert, a Lane's whole work or a part of that. */
export function isOrdinary({ gathers, parts, reverts }: Pick<Proposal, "gathers" | "parts" | "reverts">): boolean {
  return !gathers && !parts && !reverts;
}

export function isLive(changeset: Changeset): boolean {
  return LIVE_STATES.includes(changeset.state);
}

/** Every path that the changes touch, with both names of a renamed file. */
export function pathsOf(files: readonly FileChange[]): string[] {
  return [...new Set(files.flatMap((file) => (file.from === undefined ? [file.path] : [file.from, file.path])))].sort();
}
