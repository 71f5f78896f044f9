import { z } from "zod";

export const HostKind = z.enum(["github", "gitea"]);
export type HostKind = z.infer<typeof HostKind>;

export const MergeMethod = z.enum(["merge", "squash", "rebase"]);
export type MergeMethod = z.infer<typeof MergeMethod>;

/** `words/pull-request.ts` says what each of these means. */
export const PullRequestWait = z.enum([
  "opening",
  "ci",
  "green_head",
  "review",
  "merge",
  "ready",
  "revision",
  "approval",
  "checks",
  "below",
  "resume",
]);
export type PullRequestWait = z.infer<typeof PullRequestWait>;

export const PullRequestLink = z.object({
  id: z.string(),
  state: z.enum(["planned", "open", "merged", "closed"]).describe("A planned one has yet to be opened"),
  number: z.number().nullable(),
  url: z.string().nullable(),
  waits_for: PullRequestWait.nullable().describe("Null once it is merged or closed"),
});
export type PullRequestLink = z.infer<typeof PullRequestLink>;

/** A pull request on the mirror's host. It carries one Changeset, and then each revision of that. */
export const PullRequest = PullRequestLink.extend({
  seq: z.number(),
  at: z.string(),
  title: z.string(),
  branch: z.string(),
  target: z.string(),
  changeset: z.string().describe("The newest revision of its change"),
  published: z.string().nullable().describe("The revision that its branch has"),
  task: z.string().nullable().describe("The task that revises it"),
  checks: z.array(z.string()).describe("The checks that its newest revision has passed in zz's queue"),
  urgent: z.literal(true).optional().describe("A ROLL ordered it, so it is opened however many are open"),
});
export type PullRequest = z.infer<typeof PullRequest>;

/** Set while changes land by pull requests on the mirror's host. */
export interface Upstream {
  /** Whom zz is signed in as there. */
  account: string;
}

/** The commits before and after a change, as upstream merged it. */
export const MergedAs = z.object({ before: z.string().nullable(), after: z.string() });
export type MergedAs = z.infer<typeof MergedAs>;

export function isPending({ state }: Pick<PullRequestLink, "state">): boolean {
  return state === "planned" || state === "open";
}

export function linkOf({ id, state, number, url, waits_for }: PullRequest): PullRequestLink {
  return { id, state, number, url, waits_for };
}
