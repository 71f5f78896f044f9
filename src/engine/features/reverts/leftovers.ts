import { type Changeset, type Conflict, type Proposal, pathsOf } from "../../../protocol/nouns/changeset.ts";
import type { RevertRecord } from "../../../protocol/nouns/revert.ts";
import { keepsRevertedLines } from "../../../protocol/rules/incidents.ts";
import type { SubmissionStep } from "../../core/changesets/hooks.ts";
import { revertOf } from "../../core/indexes/records.ts";
import { headOf } from "../../core/repo/git.ts";
import type { ChangeApplier, TreeChange } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { changeBetween } from "./revert-change.ts";

// A revert counts as done once any revision of it lands, and a revision may contain anything. So each revision is
// compared with the revert that zz made, and its reviewer is told what it fails to undo.

/** What applying a revert to a tree would do: the paths that it would change cleanly, and its conflicts. */
async function tryRevert(
  applier: ChangeApplier,
  revert: TreeChange,
  tree: string,
): Promise<{ changed: string[]; conflicts: Conflict[] }> {
  const merged = await applier.apply(revert, tree);
  const result = "tree" in merged ? merged.tree : await applier.applyWhatFits(revert, tree);
  return {
    changed: pathsOf(await applier.batch.changedPaths(tree, result)),
    conflicts: "conflicts" in merged ? merged.conflicts : [],
  };
}

/** Returns the paths in which some of the reverted change would remain once the revision had landed on `head`. */
async function pathsLeft(
  applier: ChangeApplier,
  revert: TreeChange,
  revision: TreeChange,
  head: string,
): Promise<string[]> {
  // The revision's own tree is not enough, since its base may be older than the reverted change.
  const landed = await applier.applyWhatFits(revision, head);
  const { changed, conflicts } = await tryRevert(applier, revert, landed);
  const before = conflicts.length > 0 ? (await tryRevert(applier, revert, head)).conflicts : [];
  const unresolved = conflicts.filter((conflict) => keepsRevertedLines(conflict, before));
  return [...new Set([...changed, ...unresolved.map(({ path }) => path)])].sort();
}

/** Returns the revert that a Changeset belongs to, and the newest revision of it that zz made itself. */
async function originOf(state: RepoState, id: string): Promise<{ record: RevertRecord; made: Changeset } | undefined> {
  let made = await state.changesets.need(id);
  const record = await revertOf(state, made);
  if (!record) return undefined;
  while (made.revises && made.id !== record.id && !made.reverts?.ordered)
    made = await state.changesets.need(made.revises);
  return { record, made };
}

async function pathsLeftBy(
  { engine, repo, git }: RepoCall,
  made: Changeset,
  { base, head }: Pick<Proposal, "base" | "head">,
): Promise<string[]> {
  const branch = await headOf(engine, repo, made.target);
  // If there is nothing to compare with, assume that nothing is undone.
  if (!branch || !(await git.has(made.head))) return made.write_set;
  const applier = git.changeApplier();
  try {
    const revert = await changeBetween(applier, made.base, made.head);
    const revision = await changeBetween(applier, base, head);
    return await pathsLeft(applier, revert, revision, await applier.batch.treeOf(branch));
  } finally {
    await applier.close();
  }
}

/** Records, on a revision of a revert, which ROLL ordered the revert and what the revision leaves in place. */
export async function markLeftovers(
  call: RepoCall,
  change: Pick<Proposal, "base" | "head" | "revises" | "reverts">,
): Promise<SubmissionStep> {
  const { revises, reverts } = change;
  const origin = reverts && revises ? await call.read((state) => originOf(state, revises)) : undefined;
  if (!origin) return {};
  const { order } = origin.record;
  const marks = {
    ...(order && { incident: { id: order.id, agent: order.agent, lane: order.lane } }),
    leaves: await pathsLeftBy(call, origin.made, change),
  };
  return { amend: (proposal) => ({ ...proposal, reverts: proposal.reverts && { ...proposal.reverts, ...marks } }) };
}
