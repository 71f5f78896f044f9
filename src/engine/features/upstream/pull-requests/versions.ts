import type { Changeset, Conflict, Proposal } from "../../../../protocol/nouns/changeset.ts";
import { pathsOf } from "../../../../protocol/nouns/changeset.ts";
import type { Policy } from "../../../../protocol/nouns/policy.ts";
import { commitMessage } from "../../../../protocol/rules/landing.ts";
import { changeMerger } from "../../../core/queue/change-merger.ts";
import { signatureOf, ZZ_SIGNATURE } from "../../../core/repo/signature.ts";
import type { ChangeApplier, Git, TreeChange } from "../../../ports/git.ts";
import type { Version } from "../../../schema/upstream-rows.ts";
import { storeDraft } from "../branches/incoming.ts";
import { fetchLargeFiles } from "../branches/large-files.ts";
import { commonTree } from "../branches/merge-base.ts";
import type { Sync } from "../branches/state.ts";

// What goes onto a pull request's branch. zz keeps its own change apart from whatever people have done there, by any means:
// new commits, amending, rebasing or merging. A revision then replaces the one, and keeps the other.

export interface BranchTools {
  sync: Sync;
  applier: ChangeApplier;
}

/** A pull request's branch, as fetched. */
export interface Branch {
  tip: string;
  pushed: Version;
  isShared: boolean;
  /** The tree that it has in common with its base. */
  common: string;
  /** What people have changed on it, if anything. */
  theirs: TreeChange | undefined;
}

export async function readBranch(
  { sync, applier }: BranchTools,
  tip: string,
  { pushed, isShared }: Pick<Branch, "pushed" | "isShared">,
  bases: string[],
): Promise<Branch> {
  const { batch } = applier;
  const own = { from: await batch.treeOf(pushed.base), to: await batch.treeOf(pushed.own) };
  if (!isShared) return { tip, pushed, isShared, common: own.from, theirs: undefined };
  const merger = sync.git.merger(batch);
  const found = await commonTree({ git: sync.git, batch, merger }, tip, [pushed.base, ...bases]).finally(() =>
    merger.close(),
  );
  const common = found ?? own.from;
  const theirs = { from: await applier.applyWhatFits(own, common), to: await batch.treeOf(tip) };
  return { tip, pushed, isShared, common, theirs: theirs.from === theirs.to ? undefined : theirs };
}

/** What the branch changes, with people's work. */
export async function changeOfBranch({ applier }: BranchTools, { tip, common }: Branch): Promise<TreeChange> {
  return { from: common, to: await applier.batch.treeOf(tip) };
}

/** A revision's files on some base. */
interface Placed {
  base: string;
  tree: string;
}

async function place(
  { sync, applier }: BranchTools,
  policy: Policy,
  changeset: Changeset,
  base: string,
): Promise<Placed | { conflicts: Conflict[] }> {
  const merger = changeMerger(sync.engine, sync.git, applier.batch, policy);
  const merged = await merger.merge(changeset, await applier.batch.treeOf(base)).finally(merger.close);
  return "conflicts" in merged ? merged : { base, tree: merged.tree };
}

/**
 * Places a revision on the branch's old base instead, if merging that gives the same files. The reviewer then sees one small
 * commit that answers their request.
 */
async function onOldBase(
  tools: BranchTools,
  policy: Policy,
  changeset: Changeset,
  branch: Branch,
  placed: Placed,
): Promise<Placed> {
  const { base } = branch.pushed;
  const { batch } = tools.applier;
  const from = await batch.treeOf(base);
  if (branch.common !== from || !(await tools.sync.git.isAncestor(base, placed.base))) return placed;
  const older = await place(tools, policy, changeset, base);
  if ("conflicts" in older) return placed;
  const merged = await tools.applier.apply({ from, to: older.tree }, await batch.treeOf(placed.base));
  return "tree" in merged && merged.tree === placed.tree ? older : placed;
}

/** zz rewrites a branch only to move it onto a new base, and only if it is all zz's own. Any way of merging can take that. */
async function parentsOf(git: Git, branch: Branch | undefined, base: string): Promise<string[]> {
  if (!branch) return [base];
  const hasBase = await git.isAncestor(base, branch.tip);
  if (branch.isShared) return hasBase ? [branch.tip] : [branch.tip, base];
  return hasBase && (await git.isAncestor(branch.pushed.base, base)) ? [branch.tip] : [base];
}

export interface Wanted {
  changeset: Changeset;
  policy: Policy;
  /** The tip of the target, or of the pull request below. */
  base: string;
  branch: Branch | undefined;
  /** It answers a reviewer, and nothing else calls for a newer base. */
  keepsBase: boolean;
  /** Its author started from the branch's tip, so where it differs from people's lines, it does so on purpose. */
  hasSeenTip: boolean;
}

export type Built =
  { version: Version; paths: string[] } | { conflicts: Conflict[]; with: "base" | "people" } | "already_there";

/** Builds and stores the commit that puts a revision onto a pull request's branch. */
export async function buildVersion(tools: BranchTools, refs: string, wanted: Wanted): Promise<Built> {
  const { sync, applier } = tools;
  const { engine, git, link } = sync;
  const { batch } = applier;
  const { changeset, policy, branch } = wanted;
  const newest = await place(tools, policy, changeset, wanted.base);
  if ("conflicts" in newest) return { ...newest, with: "base" };
  const paths = pathsOf(await batch.changedPaths(await batch.treeOf(newest.base), newest.tree));
  if (paths.length === 0) return "already_there";
  const placed = branch && wanted.keepsBase ? await onOldBase(tools, policy, changeset, branch, newest) : newest;

  const { base } = placed;
  let [tree, ownTree] = [placed.tree, placed.tree];
  if (branch?.theirs) {
    const { from, to } = branch.theirs;
    const merged = await applier.apply(branch.theirs, tree);
    if ("conflicts" in merged && !wanted.hasSeenTip) return { ...merged, with: "people" };
    tree = "tree" in merged ? merged.tree : await applier.applyWhatFits(branch.theirs, tree);
    ownTree = await applier.applyWhatFits({ from: to, to: from }, tree);
  }

  const made = {
    message: commitMessage(changeset),
    author: signatureOf(changeset.backports?.author || changeset.author),
    committer: ZZ_SIGNATURE,
    time: new Date(engine.clock()),
  };
  const own = batch.commit({ ...made, tree: ownTree, parents: [base] });
  const unsigned = { ...made, tree, parents: await parentsOf(git, branch, base) };
  const oid = batch.commit(unsigned);
  await git.store(batch, (await git.readRef(refs + own)) ? [] : [{ ref: refs + own, to: own }]);
  const replaced = branch && { tip: branch.tip, changeset: branch.pushed.changeset };
  return {
    version: { changeset: changeset.id, commit: await link.sign({ ...unsigned, oid }), base, own, replaced },
    paths,
  };
}

/** Stores the branch's files as a draft, so that a worker starts with people's commits. */
export async function draftOfBranch(
  tools: BranchTools,
  branch: Branch,
  { message, target }: Changeset,
): Promise<Proposal> {
  const sync = { ...tools.sync, batch: tools.applier.batch };
  await fetchLargeFiles(sync, branch.tip, branch.pushed.base);
  return storeDraft(sync, await changeOfBranch(tools, branch), { message, target });
}
