import * as z from "zod";
import { BranchName } from "../names.ts";
import { LfsGap } from "../nouns/lfs.ts";
import { HostKind, PullRequest } from "../nouns/pull-request.ts";
import { command, pageOf, paging, query, repo } from "./define.ts";

const LONGEST_INTERVAL_SECONDS = 30 * 86_400;

export const SignIn = z.union(
  [
    z.strictObject({ token: z.string().min(1) }),
    z.strictObject({ app_id: z.string().min(1), app_key: z.string().min(1) }),
  ],
  { error: "must have a token, or the app_id and app_key of a GitHub App" },
);
export type SignIn = z.infer<typeof SignIn>;

const Mirror = z.object({
  url: z.string().describe("Without its credentials"),
  lfs_url: z.string().optional().describe("The LFS server that was named for it, without its credentials"),
  default_branch: z.string().describe("The branch that is kept in step. It has the same name on both sides"),
  branch: z.string().describe("The remote's branch that zz publishes to"),
  host: HostKind.optional().describe("Set if zz also uses the API of the remote's host"),
  pull_requests: z
    .object({
      account: z.string().describe("Whom zz is signed in as there"),
      review_there: z.boolean().describe("Whether the Policy leaves review to them, and that account is a bot"),
    })
    .optional()
    .describe("Set if each change lands by a pull request of its own"),
  issues: z.string().optional().describe("The label of the issues that become tasks"),
  every_seconds: z.number(),
  by: z.string().describe("Who set it, and on whose behalf upstream commits land"),
  conflict: z.string().nullable().describe("The task that must land before anything more comes in or goes out"),
  synced_at: z.string().nullable().describe("When a sync last succeeded"),
  failure: z
    .object({ code: z.string(), message: z.string(), hint: z.string(), at: z.string() })
    .nullable()
    .describe("Why the last sync failed"),
});
export type Mirror = z.infer<typeof Mirror>;

const BranchReport = z.object({
  head: z.string().nullable(),
  upstream: z.string().nullable().describe("The tip of the same branch at the remote"),
  came_in: z.number().describe("How many upstream commits were merged in"),
  went_out: z.number().describe("How many commits were published"),
  waiting: z
    .discriminatedUnion("for", [
      z.object({ for: z.literal("pull_request") }),
      z.object({ for: z.literal("conflict"), task: z.string(), state: z.string(), paths: z.array(z.string()) }),
    ])
    .nullable()
    .describe("Null when both sides have the same files"),
});

const SyncReport = BranchReport.extend({
  targets: z
    .array(BranchReport.extend({ target: z.string(), branch: Mirror.shape.branch }))
    .optional()
    .describe("The same for each other target that was not in step"),
  lfs_missing: LfsGap.optional().describe("LFS objects of older commits that could not be carried"),
});
export type SyncReport = z.infer<typeof SyncReport>;

export const mirrorOperations = {
  mirror_set: command({
    summary: "Set the outside remote that the targets are kept in step with. The caller must also be the admin",
    access: "owner",
    secretInput: true,
    input: {
      repo,
      // The rules validate the URL. A schema error would quote it, including any password.
      url: z
        .string()
        .optional()
        .describe("A git URL or an absolute path. For the same remote, what is left out is kept"),
      lfs_url: z
        .string()
        .optional()
        .describe("The remote's LFS server, where that is not its own. An empty string forgets it"),
      branch: BranchName.optional().describe("The remote's branch to publish to. At first, the default branch"),
      every_seconds: z
        .number()
        .min(1)
        .max(LONGEST_INTERVAL_SECONDS)
        .optional()
        .describe("At first 300, or 30 with a host"),
      pull_requests: z.boolean().optional().describe("Land each change by a pull request of its own"),
      issues: z
        .string()
        .max(100)
        .optional()
        .describe("Make tasks of the issues with this label. An empty string stops"),
      host: HostKind.optional().describe("The kind of host, where the address doesn't say"),
      sign_in: SignIn.optional().describe("By default the server's own variables, or else its gh"),
    },
    output: Mirror,
  }),
  mirror_get: query({
    summary: "Show the mirror, and how its last sync went",
    access: "maintainer",
    input: { repo },
    output: Mirror,
  }),
  mirror_sync: command({
    summary: "Merge in what the mirror's remote has, then publish what it lacks",
    access: "maintainer",
    input: { repo },
    output: SyncReport.extend({ mirror: Mirror }),
  }),
  pull_request_list: query({
    summary: "List the pull requests that carry changes, and what each waits for",
    access: "read",
    input: { repo, state: PullRequest.shape.state.optional(), newest_first: z.boolean().default(false), ...paging },
    output: pageOf(PullRequest),
  }),
  mirror_remove: command({
    summary: "Stop mirroring, and forget the remote's address and credentials",
    access: "owner",
    input: { repo },
    output: z.object({
      url: z.string(),
      left_open: z.array(z.string()).optional().describe("The pull requests that zz no longer follows"),
    }),
  }),
};
