import { branchRef } from "../../../../protocol/names.ts";
import type { Draft } from "../../../../protocol/nouns/entry.ts";
import {
  aheadOfUpstream,
  keptMoving,
  mergeMessage,
  mirrored,
  upstreamUnrelated,
} from "../../../../protocol/rules/mirror.ts";
import { moveRef } from "../../../core/queue/intents.ts";
import { headOf } from "../../../core/repo/git.ts";
import type { Transaction } from "../../../store/transaction.ts";
import { MOST_DECISIONS, mirrorCommit } from "../branches/incoming.ts";
import { fetchLargeFiles } from "../branches/large-files.ts";
import { commonTree, findAbsorbed } from "../branches/merge-base.ts";
import type { Sync } from "../branches/state.ts";
import { mirrorOf, record } from "../branches/state.ts";
import type { MergedPull } from "./merged.ts";
import { decisionOnMerge } from "./merged.ts";

// With pull requests, upstream is the truth, and each of zz's targets only follows the branch there.

/** Refuses if zz's branch has changes that upstream lacks, since following upstream would lose them. */
export async function checkNotAhead(sync: Sync, head: string, upstream: string): Promise<void> {
  const { git, batch, merger, mirror, target } = sync;
  if (await git.isAncestor(head, upstream)) return;
  const tree = await batch.treeOf(head);
  if (mirror.seen && tree === (await batch.treeOf(mirror.seen))) return;
  // Upstream may have squashed what an earlier mirror offered it.
  const published = mirror.published ? [mirror.published] : [];
  const absorbed = await findAbsorbed(sync, { head, upstream, published, settled: mirror.absorbed });
  const base = await commonTree(sync, head, [upstream, ...absorbed]);
  if (!base) throw upstreamUnrelated(mirror.remote.url, target);
  const theirs = await batch.treeOf(upstream);
  const merged = await merger.merge({ base, head: theirs, proposal: tree });
  if (!("tree" in merged) || merged.tree !== theirs) throw aheadOfUpstream(mirror.remote.url, target);
}

/** The Decisions on upstream's new commits, oldest first. Those that no pull request of zz's made are upstream's own. */
async function decisionsOn(
  tx: Transaction,
  sync: Sync,
  from: string | null,
  commits: string[],
  merges: readonly MergedPull[],
): Promise<Draft[]> {
  const drafts: Draft[] = [];
  let [onto, run] = [from, [] as string[]];
  const brought = new Set(merges.flatMap((merge) => merge.commits));
  for (const commit of commits.filter((each) => !brought.has(each))) {
    const merge = merges.find((each) => each.commit === commit);
    if (!merge) run.push(commit);
    else {
      drafts.push(...mirrored(sync.mirror.by, sync.target, onto, run), await decisionOnMerge(tx, merge));
      [onto, run] = [commit, []];
    }
  }
  return [...drafts, ...mirrored(sync.mirror.by, sync.target, onto, run)];
}

/** Brings a target to upstream's commit. Returns how many commits came in. */
export async function follow(sync: Sync, upstream: string, merges: readonly MergedPull[]): Promise<number> {
  const { engine, repo, git, batch, target, mirror } = sync;
  const from = await headOf(engine, repo, target);
  const isBehind = !from || !(await git.isAncestor(upstream, from));
  if (from && from !== upstream) await checkNotAhead(sync, from, upstream);
  if (isBehind) {
    await fetchLargeFiles(sync, upstream, from);
    const commits = from ? await git.firstParents(from, upstream, MOST_DECISIONS) : [upstream];
    // A target is never rewritten. So if it has commits of its own from before, it follows by merges.
    if (from && !(await git.isAncestor(from, upstream))) {
      commits.push(mirrorCommit(sync, await batch.treeOf(upstream), [from, upstream], mergeMessage(target, upstream)));
      await git.store(batch);
    }
    const write = <T>(work: (tx: Transaction) => Promise<T>): Promise<T> => engine.store.write(repo, work);
    const moved = await moveRef(engine, repo, branchRef(target), write, async (tx) => {
      await mirrorOf(tx, mirror.id);
      return {
        from,
        to: commits.at(-1) as string,
        changesets: [],
        entries: await decisionsOn(tx, sync, from, commits, merges),
      };
    });
    if (!moved) throw keptMoving(target);
  }
  if (mirror.seen !== upstream) await record(sync, { seen: upstream });
  return isBehind ? git.log.count(upstream, from ? [from] : []) : 0;
}
