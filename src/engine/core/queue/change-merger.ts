import { EMPTY_TREE } from "../../../git-objects/ids.ts";
import { changesetRef } from "../../../protocol/names.ts";
import { type Changeset, type Conflict, type Proposal, pathsOf } from "../../../protocol/nouns/changeset.ts";
import { checkNamesFor } from "../../../protocol/nouns/checks.ts";
import type { Policy } from "../../../protocol/nouns/policy.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import { type Batch, type Git, MergeAborted, type MergeResult, type Settle, type TreeMerger } from "../../ports/git.ts";
import type { Engine } from "../../runtime/engine.ts";
import { type RepoRow, targetsOf } from "../../schema/repo-row.ts";
import { topicsOf } from "../changesets/topics.ts";
import { signatureOf, ZZ_SIGNATURE } from "../repo/signature.ts";
export type Change = Pick<Proposal, "base" | "head" | "write_set">;

/** Merges changes onto trees as the queue does, so that whoever looks ahead finds the same conflicts. */
export interface ChangeMerger extends Pick<TreeMerger, "prefetch" | "close"> {
  treeOf(commit: string | null): Promise<string>;
  merge(change: Change, onto: string): Promise<MergeResult>;
}

export function changeMerger(engine: Engine, git: Git, batch: Batch, policy: Policy): ChangeMerger {
  // Only a check that applies to the file can confirm that two additions belong together.
  const structural = policy.auto_merge.structural && policy.checks.length > 0;
  const settle: Settle = async (file) =>
    checkNamesFor(policy.checks, [file.path]).length > 0 ? (await engine.code()).keepBothAdditions(file) : null;
  const merger = git.merger(batch, { settle: structural ? settle : undefined });
  const treeOf = async (commit: string | null): Promise<string> => (commit ? batch.treeOf(commit) : EMPTY_TREE);
  return {
    treeOf,
    prefetch: (proposals, onto) => merger.prefetch(proposals, onto),
    close: () => merger.close(),
    async merge({ base, head: proposal, write_set }, onto) {
      try {
        return await merger.merge({ base: await treeOf(base), head: onto, proposal: await treeOf(proposal) });
      } catch (error) {
        // Treat an aborted merge as a conflict, so that the change is redone and does not hold up the rest.
        if (!(error instanceof MergeAborted)) throw error;
        return { conflicts: write_set.map((path) => ({ path, kind: "unmergeable", hunks: [] })) };
      }
    },
  };
}

export type Rebased = Pick<Proposal, "id" | "base" | "head" | "files" | "write_set" | "topics">;

/** Makes a change again on top of `onto`, and stores the commit under the ref of a new Changeset. */
export async function rebase(
  engine: Engine,
  repo: RepoRow,
  change: Change & Pick<Changeset, "target" | "message" | "author">,
  onto: string,
): Promise<Rebased | { conflicts: Conflict[] }> {
  const git = engine.git(repo);
  const batch = git.batch();
  const merger = changeMerger(engine, git, batch, policyOn(targetsOf(repo), change.target));
  const before = await batch.treeOf(onto);
  const merged = await merger.merge(change, before).finally(merger.close);
  if ("conflicts" in merged) return merged;
  const signed = { author: signatureOf(change.author), committer: ZZ_SIGNATURE, time: new Date(engine.clock()) };
  const head = batch.commit({ tree: merged.tree, parents: [onto], message: `${change.message.trim()}\n`, ...signed });
  const [id, files] = [engine.newId("cs"), await batch.changedPaths(before, merged.tree)];
  await git.store(batch, [{ ref: changesetRef(id), to: head }]);
  const write_set = pathsOf(files);
  return { id, base: onto, head, files, write_set, topics: await topicsOf(git, [head, onto], write_set) };
}

/** Deletes the ref of a commit from `rebase` that no Changeset came to have. */
export async function discard(git: Git, { id, head }: Rebased): Promise<void> {
  await git.moveRefs([{ ref: changesetRef(id), from: head, to: null }]);
}
