import { ROOT_LANE } from "../names.ts";
import type { Conflict, Proposal } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import { conflict, missing, type Refusal } from "../refusal.ts";
import { some } from "../text.ts";
import { shortCommit } from "../words/plain.ts";
import { automatic, type RuleContext } from "./context.ts";
import { pushed } from "./pushing.ts";
import { reoffer } from "./tasks.ts";

/** A mirror's conflict goes ahead of ordinary work, since nothing is published until it is resolved. */
const CONFLICT_PRIORITY = 100;

export function mirrored(agent: string, target: string, onto: string | null, commits: readonly string[]): Draft[] {
  return pushed(agent, target, onto, commits, "mirror").map(automatic);
}

export function mergeMessage(branch: string, upstream: string): string {
  return `Merge upstream ${branch} at ${shortCommit(upstream)}\n`;
}

interface UpstreamConflict {
  from: string;
  branch: string;
  upstream: string;
  /** What upstream changed. */
  changeset: Proposal;
  conflicts: Conflict[];
}

/** Upstream's side is kept as a draft, so that the task starts like any other conflict. */
export function upstreamConflicted(
  context: RuleContext,
  { from, branch, upstream, changeset, conflicts }: UpstreamConflict,
): [Draft<"CHANGESET">, Draft<"ASK">] {
  const description =
    `${mergeMessage(branch, upstream)}\nIt conflicts in ${some([...new Set(conflicts.map(({ path }) => path))])}. ` +
    `Upstream's changes are the draft ${changeset.id}. Keep all of them, not only those that conflict: ` +
    "once this lands, whatever it leaves out is undone upstream too.";
  const task = { lane: ROOT_LANE, target: branch, description, priority: CONFLICT_PRIORITY };
  const payload = { changeset: changeset.id, conflicts, upstream };
  return [
    { type: "CHANGESET", lane: ROOT_LANE, from, changeset, draft: true, automatic: true },
    automatic(reoffer(context, task, { from, kind: "resolve_conflict", payload })),
  ];
}

export function noMirror(slug: string): Refusal {
  return missing("mirror_not_found", `${slug} has no mirror.`, "Set one with: zz repo mirror URL");
}

export function upstreamRewritten(url: string, branch: string, seen: string): Refusal {
  return conflict(
    "upstream_rewritten",
    `${branch} at ${url} was rewritten or deleted: it no longer has ${seen}. Nothing was merged or published.`,
    "Put that commit back there. Or, to merge the new history and publish the old again, run `zz repo mirror --stop` and set the mirror afresh.",
  );
}

export function upstreamUnrelated(url: string, branch: string): Refusal {
  return conflict(
    "upstream_unrelated",
    `${branch} at ${url} shares no history with this repo. Nothing was merged or published.`,
    "Set the right address with `zz repo mirror URL`, or start from that history: zz repo import URL",
  );
}

export function upstreamLacksBranch(url: string, branch: string): Refusal {
  return conflict(
    "upstream_branch_missing",
    `${url} has commits, but no branch ${branch}, which is this repo's default.`,
    "Push that branch there first, or set the right address: zz repo mirror URL",
  );
}

export function branchDiverged(url: string, branch: string): Refusal {
  return conflict(
    "mirror_branch_diverged",
    `${branch} at ${url} has changes that zz did not publish, so zz can't push to it.`,
    "Merge its pull request, delete it there, or publish to another: zz repo mirror --branch NAME",
  );
}

export function pushRefused(url: string, branch: string, said: string): Refusal {
  return conflict(
    "mirror_push_refused",
    `${url} refused the push to ${branch}:\n${said}`,
    "If that branch is protected, publish to another, for a pull request: zz repo mirror --branch NAME",
  );
}

export function keptMoving(branch: string): Refusal {
  return conflict("mirror_busy", `${branch} kept moving during the sync.`, "Try again: zz repo mirror");
}

export function credentialsLost(url: string): Refusal {
  return conflict(
    "mirror_credentials_lost",
    `The credentials for ${url} were encrypted with a key that this home lacks, as it does after a restore.`,
    "Give the address again, with them: `zz repo mirror URL`, or `--lfs-url URL`. Or put back the old home's state/secret-key.",
  );
}

export function aheadOfUpstream(url: string, branch: string): Refusal {
  return conflict(
    "ahead_of_upstream",
    `zz's ${branch} has changes that ${url} lacks. With pull requests, zz's branch only follows that one.`,
    "Get them there first. `zz repo mirror URL --branch from-zz` offers them all on one branch.",
  );
}

/** For a branch of zz's own, which carries a pull request or a candidate for CI. */
export function branchRefused(url: string, branch: string, outcome: "behind" | { refused: string }): Refusal {
  if (outcome === "behind") return keptMoving(branch);
  return conflict(
    "mirror_push_refused",
    `${url} refused the push to ${branch}:\n${outcome.refused}`,
    "See that zz's account may push branches under zz/, and workflows if the change has any. Then: zz repo mirror",
  );
}
