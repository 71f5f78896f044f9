import type { RevertRecord } from "../../../protocol/nouns/revert.ts";
import { targetHeads } from "../../core/repo/git.ts";
import type { Git } from "../../ports/git.ts";
import type { Engine } from "../../runtime/engine.ts";
import { type RepoRow, targetsOf } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
/** A target, as reverts see it. It has what landed on it, and what it inherited by being forked or merged into. */
export interface Branch {
  name: string;
  head: string;
  has(landing: { target: string; commit: string | null }): Promise<boolean>;
}

export function branchAt(git: Git, name: string, head: string): Branch {
  return {
    name,
    head,
    has: async ({ target, commit }) => target === name || (!!commit && git.isAncestor(commit, head)),
  };
}

export async function branchesOf(engine: Engine, repo: RepoRow): Promise<Branch[]> {
  const git = engine.git(repo);
  const heads = await targetHeads(git, await engine.store.read(repo, async (state) => targetsOf(state.repo)));
  return [...heads].map(([name, head]) => branchAt(git, name, head));
}

/** Keeps the reverts that are meant for a branch, or that it inherited once they had landed. */
export async function revertsOn(
  state: RepoState,
  branch: Branch,
  reverts: readonly RevertRecord[],
): Promise<RevertRecord[]> {
  const kept: RevertRecord[] = [];
  for (const revert of reverts) {
    const isInherited = async (): Promise<boolean> =>
      revert.landed_seq !== null && branch.has(await state.changesets.need(revert.newest));
    if (revert.target === branch.name || (await isInherited())) kept.push(revert);
  }
  return kept;
}
