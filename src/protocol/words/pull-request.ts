import type { Policy } from "../nouns/policy.ts";
import type { PullRequestLink, PullRequestWait } from "../nouns/pull-request.ts";
import type { Mirror } from "../operations/mirror.ts";

export const WAIT_TEXT: Record<PullRequestWait, string> = {
  opening: "waits for its turn to be opened",
  ci: "waits for CI",
  green_head: "waits for its target to pass CI",
  review: "waits for someone there to review or merge it",
  merge: "is approved, and waits to be merged",
  ready: "was made a draft there, and waits to be marked ready",
  revision: "waits for a revision",
  approval: "waits for approval in zz",
  checks: "waits for zz's merge queue",
  below: "waits for the one below it to be merged",
  resume: "is held in zz",
};

/** How a pull request stands, in words that follow its name. */
export function standingText({ state, waits_for }: PullRequestLink): string {
  return waits_for ? WAIT_TEXT[waits_for] : `was ${state}`;
}

/** Words that follow "its pull request". */
export function pullRequestText(pull: PullRequestLink): string {
  return `${pull.url ? `${pull.url} ` : ""}${standingText(pull)}`;
}

export function pullRequestSentence(pull: PullRequestLink): string {
  return `Its pull request ${pullRequestText(pull)}.`;
}

/** Whether nothing but a person on the host can move it on. */
export function waitsForPerson({ waits_for }: PullRequestLink): boolean {
  return waits_for === "review" || waits_for === "merge" || waits_for === "ready";
}

/** Says why changes are still reviewed in zz, if the Policy would leave that to their pull requests. */
export function whyReviewStays(
  policy: Policy,
  { pull_requests: own }: Pick<Mirror, "pull_requests">,
): string | undefined {
  if (!own || own.review_there || !policy.pull_requests.review_there) return undefined;
  return `Changes are still reviewed in zz, since it is signed in as ${own.account}, and pull_requests.bot doesn't name that account.`;
}
