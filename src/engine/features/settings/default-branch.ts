import { conflict } from "../../../protocol/refusal.ts";
import { rebuildIndexes } from "../../store/replay.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";

/** Refuses unless nothing has been built on the default branch yet. */
export async function checkHasNoCode(state: RepoState, head: string | null): Promise<void> {
  const used = [
    await state.changesets.find("some", 1),
    await state.rows("decisions").find("some", 1),
    await state.rows("mirrors").find("some", 1),
  ];
  if (head === null && used.flat().length === 0) return;
  throw conflict(
    "repo_has_code",
    `${state.repo.slug} has commits, Changesets or a mirror, so its default branch stays ${state.defaultBranch}.`,
    "To land changes on another branch, make that a target.",
  );
}

export async function setDefaultBranch(tx: Transaction, default_branch: string): Promise<void> {
  tx.repo = { ...tx.repo, default_branch };
  // A task that names no target is indexed with the default branch's name.
  await rebuildIndexes(tx);
}
