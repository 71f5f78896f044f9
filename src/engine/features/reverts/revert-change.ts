import { EMPTY_TREE } from "../../../git-objects/ids.ts";
import { pathsOf } from "../../../protocol/nouns/changeset.ts";
import type { ChangeApplier, Git, TreeChange } from "../../ports/git.ts";
import { idsOf, type Landing } from "./landings.ts";
import type { KeptChange, RelatedWork } from "./related-work.ts";

// A plain git revert is the change from a commit back to its parent. That is wrong here in two ways:
// - It restores whatever the commit removed, even if that has since been reverted itself.
// - It removes lines that someone else's change also added, independently of this one.
// So both sides of the revert are adjusted first, and the queue merges the difference between them.

export interface RevertChange extends TreeChange {
  /** The landings that made some of the same change, and whose share the revert keeps. */
  keptFor: string[];
  /** Every file that the landing changed, or that an earlier revert left unchanged for its sake. */
  files: ReadonlySet<string>;
}

interface GitTools {
  git: Git;
  applier: ChangeApplier;
}

export async function changeBetween(
  { batch }: ChangeApplier,
  from: string | null,
  to: string | null,
): Promise<TreeChange> {
  return { from: from ? await batch.treeOf(from) : EMPTY_TREE, to: to ? await batch.treeOf(to) : EMPTY_TREE };
}

/**
 * Applies a change to the revert's `to` side, and then applies the part that succeeded to its `from` side. Conflicting
 * lines are skipped.
 */
async function applyToBothSides(applier: ChangeApplier, sides: TreeChange, change: TreeChange): Promise<TreeChange> {
  const to = await applier.applyWhatFits(change, sides.to);
  return { from: await applier.applyWhatFits({ from: sides.to, to }, sides.from), to };
}

/** Adds a kept change to both sides of the revert. Returns undefined if the revert would not have affected it. */
async function withKeptChange(
  applier: ChangeApplier,
  sides: TreeChange,
  { base, head }: KeptChange,
): Promise<TreeChange | undefined> {
  const corrected = await applyToBothSides(applier, sides, await changeBetween(applier, base, head));
  if (corrected.to === sides.to) return undefined;
  const plain = await applier.apply(sides, corrected.from);
  return "tree" in plain && plain.tree === corrected.to ? undefined : corrected;
}

async function wasBuiltOn(git: Git, { base, baseSeq }: KeptChange, landing: Landing): Promise<boolean> {
  if (baseSeq !== undefined) return baseSeq >= landing.position;
  return (await git.isAncestor(landing.after, base as string)) || git.isAncestor(landing.commit, base as string);
}

/** Returns the change that leaves the code as if this landing had never happened. */
export async function computeRevertChange(
  { git, applier }: GitTools,
  landing: Landing,
  related: RelatedWork,
): Promise<RevertChange> {
  let sides = await changeBetween(applier, landing.after, landing.before);
  const files = new Set(related.filesOf(landing));
  const ids = idsOf(landing);
  const keptFor = new Set<string>();
  const overlaps = (other: { files: string[] }): boolean => other.files.some((file) => files.has(file));
  async function keep(other: KeptChange): Promise<void> {
    const corrected = await withKeptChange(applier, sides, other);
    if (corrected) keptFor.add(other.id);
    sides = corrected ?? sides;
  }

  // Apply the kept changes first, since they were written against code that still had the reverted work.
  for (const other of related.keptChanges)
    if (other.position > landing.position && overlaps(other) && !(await wasBuiltOn(git, other, landing)))
      await keep(other);

  for (const undone of related.undone) {
    const { record, first, position } = undone;
    const kept = first.reverts?.kept;
    const wasThere =
      position < landing.position && (record.landed_seq === null || record.landed_seq > landing.position);
    const wasKept = kept?.for.some((id) => ids.includes(id));
    if (wasKept || (wasThere && overlaps(undone)))
      sides = await applyToBothSides(applier, sides, await changeBetween(applier, first.base, first.head));
    if (!kept || !wasKept) continue;
    // The earlier revert kept some lines because this landing added them too. Remove them now, unless a third change
    // also added them.
    const left = await changeBetween(applier, first.head, kept.before);
    sides = { ...sides, to: await applier.applyWhatFits(left, sides.to) };
    for (const path of pathsOf(await applier.batch.changedPaths(left.from, left.to))) files.add(related.nameOf(path));
    for (const other of related.keptChanges) if (kept.for.includes(other.id)) await keep(other);
  }
  return { ...sides, keptFor: [...keptFor], files };
}
