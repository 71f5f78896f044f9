import type { Policy } from "../nouns/policy.ts";
import type { Upstream } from "../nouns/pull-request.ts";

/** The files that tell a CI service what to run. It runs them with the repo's secrets as soon as they are pushed. */
const WORKFLOWS = [
  ".github/{workflows,actions}/**",
  ".{gitea,forgejo}/{workflows,actions}/**",
  ".{circleci,buildkite,woodpecker}/**",
  "{.drone,.woodpecker,.travis,.cirrus,azure-pipelines}.{yml,yaml}",
  "Jenkinsfile",
];

export function guardingWorkflows(policy: Policy): Policy {
  const rules = WORKFLOWS.map((scope) => ({ scope, require: "human_review" as const }));
  return { ...policy, escalation: [...policy.escalation, ...rules] };
}

/**
 * Whether review is left to the pull request. That needs a bot as its author: under a person's own name, an agent's work
 * would look to their colleagues, and to the host's rules, as if that person had read it.
 */
export function isReviewedUpstream({ policy, upstream }: { policy: Policy; upstream?: Upstream | undefined }): boolean {
  if (!upstream || !policy.pull_requests.review_there) return false;
  const account = upstream.account.toLowerCase();
  return account.endsWith("[bot]") || account === policy.pull_requests.bot?.toLowerCase();
}
