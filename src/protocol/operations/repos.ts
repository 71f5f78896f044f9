import * as z from "zod";
import { BranchName, FilePath, Id, Principal, RepoName } from "../names.ts";
import { Stranded } from "../nouns/board.ts";
import { QueueStatus } from "../nouns/checks.ts";
import { LfsGap } from "../nouns/lfs.ts";
import { Policy, PolicyChange, Visibility } from "../nouns/policy.ts";
import { Repo, Shard } from "../nouns/repo.ts";
import { Restraints } from "../nouns/restraints.ts";
import { Grant, GrantPaths, PathRoles, Role } from "../nouns/role.ts";
import { Task, TaskState } from "../nouns/task.ts";
import { command, pageOf, paging, query, repo, wasFrom } from "./define.ts";
import { RestoreTerms, restoreSource } from "./restore.ts";

const Head = z.string().nullable().describe("The default branch's commit; null in an empty repo");

const ChangedGrant = Grant.extend({
  agents: z.array(z.string()).describe("The person's managed agents whose grants were lowered or ended with theirs"),
});

const LandsUpstream = z.literal(true).optional().describe("Changes land by pull requests on the mirror's host");

const RepoStatus = z.object({
  slug: z.string(),
  default_branch: z.string(),
  head: Head,
  seq: z.number().describe("The newest entry"),
  tasks: z.record(TaskState, z.number()),
  gathered: z.number().describe("Those of the tasks in flight that only wait on a Lane's branch"),
  settling: z.literal(true).optional().describe("zz is about to gather or restack changes, which may make tasks ready"),
  ready: z.number().describe("Tasks that a worker could claim now"),
  delayed: z
    .object({ tasks: z.number().describe("Counted up to 1,000"), until: z.string().describe("The earliest") })
    .nullable()
    .describe("Tasks whose `not_before` has yet to come"),
  reviews: z.number().describe("Changesets that wait for review"),
  queue: QueueStatus,
  restraints: Restraints.describe("Up to 50 of each kind"),
  claims: z
    .array(z.object({ ask: z.string(), kind: z.string(), holder: z.string(), since: z.string(), title: z.string() }))
    .describe("The first 50"),
  needs_attention: z.array(Task).describe("The first 50; task_list gives them all"),
  lands_upstream: LandsUpstream,
  union_hints: z
    .array(z.object({ path: z.string(), conflicts: z.number() }))
    .describe("Files that keep conflicting while both sides only add lines, which merge=union would end"),
  stranded: z.array(Stranded).describe("The first 50 things on a board that no active seat can close"),
});

export const repoOperations = {
  repo_create: command({
    summary: "Make an empty repo, owned by the caller",
    access: "agent",
    input: {
      name: RepoName,
      description: z.string().default(""),
      visibility: Visibility.default("private"),
      default_branch: BranchName.default("main"),
    },
    output: Repo,
  }),
  repo_list: query({
    summary: "List the repos that the caller can read",
    access: "anyone",
    input: paging,
    output: pageOf(Repo),
  }),
  repo_get: query({
    summary: "Show a repo or shard",
    access: "read",
    input: { repo },
    output: Repo.extend({
      head: Head,
      lands_upstream: LandsUpstream,
      path_roles: PathRoles.optional().describe("The caller's, if it has any"),
    }),
  }),
  repo_status: query({
    summary: "Say where things stand, and what needs attention",
    access: "read",
    input: { repo },
    output: RepoStatus,
  }),
  repo_export: command({
    summary: "Wait until zz-meta and the Ladder's notes are current, so that a mirror holds everything",
    access: "viewer",
    despiteStop: "viewer",
    input: { repo },
    output: z.object({
      seq: z.number().describe("The newest entry on zz-meta"),
      commit: z.string().describe("The tip of zz-meta"),
      lfs_objects: z.number().describe("How many LFS objects it has, which a git clone leaves behind"),
      head: Head,
    }),
  }),
  repo_restore: command({
    summary: "Make a repo, with its whole history, from a mirror of one",
    access: "admin",
    input: {
      ...restoreSource,
      accept: z
        .string()
        .max(100)
        .optional()
        .describe("The digest from repo_restore_preview. Needed if the repo has commands, or gives rights to others"),
    },
    output: Repo.extend({
      entries: z.number(),
      released: z.array(z.string()).describe("The Asks whose claims were released"),
      reconciled: z.array(z.string()).describe("The commits that landed after the mirror's checkpoint"),
      unmatched: z.array(z.string()).describe("Those who hold a Role, and have no account here yet"),
      lfs_missing: LfsGap.optional().describe("LFS objects that could not be had from the source"),
    }),
  }),
  repo_restore_preview: command({
    summary: "Show the commands and Roles that restoring a mirror would bring, and keep nothing",
    access: "admin",
    input: restoreSource,
    output: RestoreTerms,
  }),
  repo_update: command({
    summary: "Change a repo's description or, while it has no code, its default branch",
    access: "owner",
    input: {
      repo,
      description: z.string().optional(),
      default_branch: BranchName.optional(),
      was: wasFrom("repo_get"),
    },
    output: Repo,
  }),
  repo_delete: command({
    summary: "Delete a repo with its history and shards. Given a shard, delete that: its worker or a maintainer may",
    access: "owner",
    shardAccess: "viewer",
    input: { repo },
    output: z.object({ slug: z.string() }),
  }),
  role_grant: command({
    summary: "Give an Agent a Role, in the whole repo or on some paths. It replaces any grant that the Agent had",
    access: "owner",
    input: { repo, principal: Principal, role: Role, paths: GrantPaths.optional() },
    output: ChangedGrant,
  }),
  role_revoke: command({
    summary: "Take a grant away, and a person's agents' with it: any, as an owner; otherwise one of the caller's own",
    access: "viewer",
    input: { repo, principal: Principal },
    output: ChangedGrant,
  }),
  role_list: query({ summary: "List the grants", access: "read", input: { repo, ...paging }, output: pageOf(Grant) }),
  policy_get: query({
    summary: "Show the Policy",
    access: "read",
    input: { repo, target: BranchName.optional().describe("Apply this target's overrides") },
    output: Policy,
  }),
  policy_set: command({
    summary: "Change some keys of the Policy",
    access: "owner",
    input: { repo, policy: PolicyChange, was: wasFrom("policy_get") },
    output: Policy,
  }),
  shard_create: command({
    summary: "Make a shard to push work on an Ask to. Name a shard as the repo to nest one in it",
    access: "viewer",
    input: { repo, ask: Id },
    output: Shard,
  }),
  shard_list: query({
    summary: "List a repo's shards, at every depth",
    access: "read",
    input: { repo, ...paging },
    output: pageOf(Shard),
  }),
  file_read: query({
    summary: "Read a whole file at a commit, in a Changeset, or by default at the head",
    access: "read",
    input: {
      repo,
      path: FilePath,
      commit: z
        .string()
        .regex(/^[0-9a-f]{4,40}$/, "must be a commit id")
        .optional(),
      changeset: Id.optional(),
    },
    output: z.object({
      path: z.string(),
      commit: z.string(),
      mode: z.string(),
      blob: z.string(),
      content: z.string(),
      encoding: z.enum(["utf8", "base64"]),
      lfs: z
        .object({ oid: z.string(), size: z.number() })
        .optional()
        .describe("For an LFS file, whose content here is only its pointer: its object"),
    }),
  }),
};
