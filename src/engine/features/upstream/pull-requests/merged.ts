import { pathsOf } from "../../../../protocol/nouns/changeset.ts";
import type { Draft } from "../../../../protocol/nouns/entry.ts";
import type { MergedAs } from "../../../../protocol/nouns/pull-request.ts";
import type { QueuedFacts } from "../../../../protocol/rules/landing.ts";
import { decisionOn } from "../../../../protocol/rules/landing.ts";
import { mergedUpstream } from "../../../../protocol/rules/pull-requests.ts";
import { landingFacts } from "../../../core/queue/land.ts";
import type { HostPull } from "../../../ports/code-host.ts";
import type { Git } from "../../../ports/git.ts";
import type { RepoState } from "../../../store/repo-state.ts";
import type { Transaction } from "../../../store/transaction.ts";
import type { Sync } from "../branches/state.ts";
import { withSpent } from "../host/spent-branches.ts";
import type { TrackedPull } from "./tracked.ts";

const MOST_COMMITS = 1_000;

/** A pull request that upstream has merged into its target. */
export interface MergedPull {
  pull: TrackedPull;
  remote: HostPull;
  commit: string;
  /** The revision that it had at the time. */
  changeset: string;
  merged_as: MergedAs;
  /** The tip of its branch at the time. */
  tip: string;
  /** The other commits that it brought in. */
  commits: string[];
  /** What the merge changed. */
  paths: string[];
}

/** The commit that the target was at before a merge, a squash or a rebase of the commits from `base` to `tip`. */
async function commitBefore(git: Git, commit: string, tip: string, base: string): Promise<string | null> {
  const { parents } = await git.readCommit(commit);
  const own = parents.length === 1 ? await git.log.lineOf(tip, [base], MOST_COMMITS) : [];
  // A rebase copies each commit with its message, and the first is zz's, whose trailers no other commit has.
  const first = own[0] && (await git.readCommit(own[0])).message.trim();
  for (const copy of own.length > 1 ? await git.firstParents(null, commit, own.length) : []) {
    const {
      message,
      parents: [before = null],
    } = await git.readCommit(copy);
    if (message.trim() === first) return before;
  }
  return parents[0] ?? null;
}

export async function readMerge(
  { git, link }: Sync,
  pull: TrackedPull,
  remote: HostPull,
  commit: string,
): Promise<MergedPull> {
  // Both hosts keep this ref at what was merged, even once the branch has moved on or is gone.
  await link.fetch(`refs/pull/${remote.number}/head`, `${pull.refs}merged`);
  const tip = (await git.readRef(`${pull.refs}merged`)) as string;
  const { pushing, pushed } = pull.progress;
  const version = pushing && (await git.isAncestor(pushing.commit, tip)) ? pushing : pushed;
  const known = (pull.facts.published ?? pull.facts).changeset;
  const changeset = version?.replaced?.tip === tip ? version.replaced.changeset : (version?.changeset ?? known.id);

  const base = version?.base ?? (known.base as string);
  // After a fast-forward to a branch that has the target merged into it, no two commits differ by this change alone.
  const isMixed =
    commit === tip && (await git.log.count(tip, [base])) > (await git.log.lineOf(tip, [base], MOST_COMMITS)).length;
  const merged_as =
    isMixed || (commit === tip && (await git.readCommit(tip)).parents.length > 1)
      ? { before: known.base, after: known.head }
      : { before: await commitBefore(git, commit, tip, base), after: commit };
  const paths = pathsOf(await git.changes(merged_as.before, merged_as.after));
  const brought = merged_as.after === commit ? await git.log.between(merged_as.before, commit) : [];
  return { pull, remote, commit, changeset, merged_as, tip, commits: brought.slice(-MOST_COMMITS, -1), paths };
}

async function factsOfMerged(state: RepoState, { changeset, paths }: MergedPull): Promise<QueuedFacts> {
  const { submit_ask } = await state.changesets.need(changeset);
  return { ...(await landingFacts(state, await state.asks.need(submit_ask))), paths };
}

/** The Decision on the commit that merged a pull request. */
export async function decisionOnMerge(tx: Transaction, merge: MergedPull): Promise<Draft> {
  const { remote, commit, pull } = merge;
  const reason = `${remote.merged?.by ?? "Upstream"} merged ${remote.url}`;
  return decisionOn(tx.context, await factsOfMerged(tx, merge), {
    commit,
    via: "pull_request",
    reason,
    checks: pull.facts.pull.checks,
  });
}

/** Lands the task of a merged pull request. The target must have its commit by now. */
export async function landMerged(merge: MergedPull): Promise<void> {
  const { pull, remote, tip } = merge;
  const { session } = pull;
  await pull.noteOpen(remote);
  await session.write(async (_tx, host) => withSpent(host, pull.facts.pull.branch, tip));
  await pull.forget(async (facts, tx) =>
    mergedUpstream(tx.context, facts, session.mirror.by, { ...merge, facts: await factsOfMerged(tx, merge) }),
  );
}
