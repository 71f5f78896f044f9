import { branchRef, changesetRef } from "../../../../protocol/names.ts";
import type { Changeset, Proposal } from "../../../../protocol/nouns/changeset.ts";
import { type Conflict, pathsOf } from "../../../../protocol/nouns/changeset.ts";
import { isFinished } from "../../../../protocol/nouns/task.ts";
import {
  keptMoving,
  mergeMessage,
  mirrored,
  upstreamConflicted,
  upstreamUnrelated,
} from "../../../../protocol/rules/mirror.ts";
import { moveRef } from "../../../core/queue/intents.ts";
import { headOf } from "../../../core/repo/git.ts";
import { mirrorRefsOf } from "../../../core/repo/mirror-refs.ts";
import { signatureOf, ZZ_SIGNATURE } from "../../../core/repo/signature.ts";
import type { TreeChange } from "../../../ports/git.ts";
import { commonTree, findAbsorbed } from "./merge-base.ts";
import { dropConflict, mirrorOf, record, type Sync } from "./state.ts";

/** How many times to retry when the merge queue moves the branch first. */
const MOST_TRIES = 20;
/** The most commits of one fast-forward that get a Decision. Any older ones get none. */
export const MOST_DECISIONS = 1_000;

export function mirrorCommit(
  { engine, batch, mirror }: Sync,
  tree: string,
  parents: string[],
  message: string,
): string {
  const signed = { author: signatureOf(mirror.by), committer: ZZ_SIGNATURE, time: new Date(engine.clock()) };
  return batch.commit({ tree, parents, message, ...signed });
}

/** Returns false if the target has moved meanwhile. */
async function advance({ engine, repo, git, target, mirror }: Sync, from: string | null, to: string): Promise<boolean> {
  const entries = mirrored(mirror.by, target, from, from ? await git.firstParents(from, to, MOST_DECISIONS) : [to]);
  return moveRef(
    engine,
    repo,
    branchRef(target),
    (work) => engine.store.write(repo, work),
    async (tx) => {
      await mirrorOf(tx, mirror.id);
      return { from, to, changesets: [], entries };
    },
  );
}

/** Lands a merge commit with this tree. Each of `merged` that the head lacks becomes a parent. */
export async function landMerge(
  sync: Sync,
  { head, tree, merged, message }: { head: string; tree: string; merged: string[]; message: string },
): Promise<boolean> {
  const held = await Promise.all(merged.map((other) => sync.git.isAncestor(other, head)));
  const to = mirrorCommit(sync, tree, [head, ...merged.filter((_, index) => !held[index])], message);
  await sync.git.store(sync.batch);
  return advance(sync, head, to);
}

interface UpstreamConflict {
  upstream: string;
  absorbed: string[];
  base: string;
  conflicts: Conflict[];
}

/** Stores a change between two trees as a draft, for a task to start from. */
export async function storeDraft(
  sync: Sync,
  { from, to }: TreeChange,
  { message, target }: Pick<Changeset, "message" | "target">,
): Promise<Proposal> {
  const { engine, git, batch } = sync;
  // A merge base is a tree that no commit may have, so make a commit of it to be the draft's base.
  const base = mirrorCommit(sync, from, [], "What upstream and zz have in common\n");
  const head = mirrorCommit(sync, to, [base], message);
  const id = engine.newId("cs");
  await git.store(batch, [{ ref: changesetRef(id), to: head }]);
  const files = await git.changes(base, head);
  const unrelated = { read_set: [], topics: [], task: null, revises: null, shard: null };
  return { id, base, head, message, target, files, write_set: pathsOf(files), ...unrelated };
}

async function postConflict(sync: Sync, { upstream, absorbed, conflicts, base }: UpstreamConflict): Promise<void> {
  const { batch, target: branch, mirror } = sync;
  const change = { from: base, to: await batch.treeOf(upstream) };
  const changeset = await storeDraft(sync, change, { message: mergeMessage(branch, upstream), target: branch });
  await record(sync, async (tx, now) => {
    // Another process has just posted a task for this conflict.
    if (now.conflict?.task !== mirror.conflict?.task) return {};
    const [draft, ask] = upstreamConflicted(tx.context, { from: mirror.by, branch, upstream, changeset, conflicts });
    await tx.append([draft, ask]);
    const paths = [...new Set(conflicts.map(({ path }) => path))];
    return { seen: upstream, conflict: { task: ask.id, upstream, absorbed, paths } };
  });
}

/**
 * Follows up an open conflict. Its resolution lands as an ordinary commit, so an empty merge then records upstream as
 * merged.
 */
async function settleConflict(sync: Sync, head: string): Promise<"waiting" | "again" | "clear"> {
  const { engine, repo, git, batch, target } = sync;
  const { conflict } = sync.mirror;
  if (!conflict) return "clear";
  const { upstream, absorbed } = conflict;
  if (await git.isAncestor(upstream, head)) {
    await record(sync, async (tx, now) => {
      if (now.conflict?.task !== conflict.task) return {};
      await dropConflict(tx, now, "Upstream has been merged another way.");
      return { conflict: null, absorbed: absorbed.at(-1) ?? now.absorbed };
    });
    return "again";
  }
  const task = await engine.store.read(repo, (state) => state.tasks.need(conflict.task));
  if (task.state !== "landed" || task.parts) return isFinished(task) ? "clear" : "waiting";
  if (!(await git.isAncestor(task.commit as string, head))) return "again";
  const message = `${mergeMessage(target, upstream)}\nIts conflicts were resolved in ${task.commit}.\n`;
  await landMerge(sync, { head, tree: await batch.treeOf(head), merged: [upstream, ...absorbed], message });
  return "again";
}

/** Makes `upstream` an ancestor of the target. Returns false if there is an unresolved conflict. */
export async function mergeUpstream(sync: Sync, upstream: string): Promise<boolean> {
  const { engine, repo, git, batch, merger, target } = sync;
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const head = await headOf(engine, repo, target);
    const conflict = head ? await settleConflict(sync, head) : "clear";
    if (conflict === "waiting") return false;
    if (conflict === "again") continue;
    if (head && (await git.isAncestor(upstream, head))) return true;
    if (!head || (await git.isAncestor(head, upstream))) {
      await advance(sync, head, upstream);
      continue;
    }

    const { mirror } = sync;
    const published = [...new Set([mirror.published, await git.readRef(mirrorRefsOf(repo, target).offered)])].filter(
      (tip) => tip !== null,
    );
    const absorbed = await findAbsorbed(sync, { head, upstream, published, settled: mirror.absorbed });
    const base = await commonTree(sync, head, [upstream, ...absorbed]);
    if (!base) throw upstreamUnrelated(mirror.remote.url, target);
    const result = await merger.merge({ base, head: await batch.treeOf(head), proposal: await batch.treeOf(upstream) });
    if ("conflicts" in result) {
      // If someone closed the conflict's task, post it again only once upstream has new commits.
      if (mirror.conflict?.upstream !== upstream) await postConflict(sync, { upstream, absorbed, base, ...result });
      return false;
    }
    const message = mergeMessage(target, upstream);
    if (!(await landMerge(sync, { head, tree: result.tree, merged: [upstream, ...absorbed], message }))) continue;
    if (absorbed.length > 0) await record(sync, { absorbed: absorbed.at(-1) });
  }
  throw keptMoving(target);
}
