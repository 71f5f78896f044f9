import { branchRef } from "../../../../protocol/names.ts";
import type { SyncReport } from "../../../../protocol/operations/mirror.ts";
import { Refusal } from "../../../../protocol/refusal.ts";
import { keptMoving, upstreamLacksBranch, upstreamRewritten } from "../../../../protocol/rules/mirror.ts";
import { targetAt } from "../../../../protocol/rules/targets.ts";
import { headOf, targetHeads } from "../../../core/repo/git.ts";
import { mirrorRefsOf } from "../../../core/repo/mirror-refs.ts";
import { targetsOf } from "../../../schema/repo-row.ts";
import { mergeUpstream } from "./incoming.ts";
import { fetchLargeFiles } from "./large-files.ts";
import { publish } from "./outgoing.ts";
import { deleteRefs, mirrorFor, record, type Sync, syncOfTarget } from "./state.ts";

/** How many times to retry when the remote moves between a fetch and the push that follows. */
const MOST_ROUNDS = 5;

/** Brings a local ref to one of the remote's. `tips` is the remote's listing. Null if the remote has no such ref. */
export async function fetchInto(
  { git, link }: Sync,
  tips: Map<string, string>,
  ref: string,
  into: string,
): Promise<string | null> {
  if (!tips.has(ref)) return null;
  if (tips.get(ref) !== (await git.readRef(into))) await link.fetch(ref, into);
  return git.readRef(into);
}

export async function fetchTips(sync: Sync): Promise<Record<"upstream" | "offered", string | null>> {
  const { repo, git, link, target, mirror } = sync;
  const [main, branch, kept] = [branchRef(target), branchRef(mirror.branch), mirrorRefsOf(repo, target)];
  const tips = await link.tips(["HEAD", main, branch]);
  const upstream = await fetchInto(sync, tips, main, kept.upstream);
  if (mirror.seen && !(upstream && (await git.isAncestor(mirror.seen, upstream))))
    throw upstreamRewritten(mirror.remote.url, target, mirror.seen);
  if (!upstream && tips.has("HEAD") && target === repo.default_branch)
    throw upstreamLacksBranch(mirror.remote.url, target);
  return { upstream, offered: branch === main ? upstream : await fetchInto(sync, tips, branch, kept.offered) };
}

async function conflictOf({ engine, repo, mirror: { conflict } }: Sync): Promise<SyncReport["waiting"]> {
  if (!conflict) return null;
  const { state } = await engine.store.read(repo, ({ tasks }) => tasks.need(conflict.task));
  return { for: "conflict", task: conflict.task, state, paths: conflict.paths };
}

async function mergeAndPublish(sync: Sync): Promise<SyncReport> {
  const { engine, repo, git, batch, target } = sync;
  const offeredRef = mirrorRefsOf(repo, target).offered;
  let came_in = 0;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const before = await headOf(engine, repo, target);
    const { upstream, offered } = await fetchTips(sync);
    if (upstream) await fetchLargeFiles(sync, upstream, before);
    const isMerged = !upstream || (await mergeUpstream(sync, upstream));
    const head = await headOf(engine, repo, target);
    if (!isMerged || !head) return { head, upstream, came_in, went_out: 0, waiting: await conflictOf(sync) };
    if (upstream && head !== before) came_in += await git.log.count(upstream, before ? [before] : []);
    if (upstream !== sync.mirror.seen) await record(sync, { seen: upstream });
    // The remote branch is gone. Its local copy was kept only to recognise a squash of it.
    if (!offered && (await git.readRef(offeredRef))) await deleteRefs(git, offeredRef);

    const went_out = await publish(sync, { head, upstream, offered });
    if (went_out === "again") continue;
    if (sync.mirror.branch === target) {
      if (head !== sync.mirror.seen) await record(sync, { seen: head });
      return { head, upstream: head, came_in, went_out, waiting: null };
    }
    const isLevel = !!upstream && (await batch.treeOf(head)) === (await batch.treeOf(upstream));
    return { head, upstream, came_in, went_out, waiting: isLevel ? null : { for: "pull_request" } };
  }
  throw keptMoving(sync.mirror.branch);
}

/** The other targets that either side has, apart from those that are in step. */
export async function otherTargets({ repo, git, link, mirror }: Sync): Promise<string[]> {
  const targets = targetsOf(repo);
  if (targets.policy.targets.length === 0) return [];
  const [ours, theirs] = [await targetHeads(git, targets), await link.tips([branchRef("*")])];
  const isDirect = mirror.branch === repo.default_branch;
  const isOffer = (name: string): boolean => !isDirect && `${name}-`.startsWith(`${mirror.branch}-`);
  // A pull request needs a branch to go into, so without direct pushes only upstream can start a target there.
  const names = [
    ...(isDirect ? ours.keys() : []),
    ...[...theirs.keys()].flatMap((ref) => targetAt(targets, ref) ?? []),
  ];
  return [...new Set(names)].sort().filter((name) => {
    const { seen, conflict } = mirrorFor(repo, mirror, name);
    const isInStep = !conflict && seen === ours.get(name) && seen === theirs.get(branchRef(name));
    return name !== repo.default_branch && !isOffer(name) && !isInStep;
  });
}

/** Syncs each target, the default branch first. One that is refused doesn't stop the rest, and is reported after them. */
export async function syncTargets(main: Sync): Promise<SyncReport> {
  const report = await mergeAndPublish(main);
  const targets: NonNullable<SyncReport["targets"]> = [];
  let { lfsMissing } = main;
  let refusal: Refusal | undefined;
  for (const target of await otherTargets(main)) {
    const sync: Sync = { ...syncOfTarget(main, target), lfsMissing };
    try {
      targets.push({ target, branch: sync.mirror.branch, ...(await mergeAndPublish(sync)) });
      lfsMissing = sync.lfsMissing;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refusal ??= error;
    }
  }
  if (refusal) throw refusal;
  return { ...report, ...(targets.length > 0 && { targets }), ...(lfsMissing && { lfs_missing: lfsMissing }) };
}
