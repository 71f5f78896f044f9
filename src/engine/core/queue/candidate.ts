import { type Changeset, pathsOf } from "../../../protocol/nouns/changeset.ts";
import { checkNamesFor, suiteOf } from "../../../protocol/nouns/checks.ts";
import type { Policy } from "../../../protocol/nouns/policy.ts";
import { commitMessage } from "../../../protocol/rules/landing.ts";
import type { Candidate } from "../../../protocol/rules/trial.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { signatureOf, ZZ_SIGNATURE } from "../repo/signature.ts";
import { changeMerger } from "./change-merger.ts";
import { CANDIDATE_STEPS } from "./hooks.ts";

/** Merges each proposal onto the one before, against its own base, and stores all the commits as one pack. */
export async function buildCandidate(
  engine: Engine,
  repo: RepoRow,
  head: string | null,
  changesets: Changeset[],
  policy: Policy,
  /** The ids of earlier Changesets in the queue that `head` does not have. A revert never overtakes one of those. */
  passedOver: readonly string[] = [],
): Promise<Candidate> {
  const git = engine.git(repo);
  const batch = git.batch();
  const merger = changeMerger(engine, git, batch, policy);
  const { treeOf } = merger;
  const candidate: Candidate = { head, merged: [], unmerged: [], suite: suiteOf(policy) };
  const present = await Promise.all(changesets.map((changeset) => git.has(changeset.head)));
  const leftOut = new Set(passedOver);
  let tip = { commit: head, tree: await treeOf(head) };
  try {
    await merger.prefetch(
      changesets.filter((_, index) => present[index]),
      tip.tree,
    );
    for (const [index, changeset] of changesets.entries()) {
      const submit = changeset.submit_ask;
      const waits = changeset.reverts?.after?.some((id) => leftOut.has(id));
      const result = present[index] && !waits ? await merger.merge(changeset, tip.tree) : undefined;
      if (!result || "conflicts" in result) {
        candidate.unmerged.push({ submit, ...result, ...(waits && { waits }) });
        leftOut.add(changeset.id);
        continue;
      }
      const paths = pathsOf(await batch.changedPaths(tip.tree, result.tree));
      let { commit } = tip;
      if (paths.length > 0 || !commit) {
        const signed = {
          author: signatureOf(changeset.backports?.author || changeset.author),
          committer: ZZ_SIGNATURE,
          time: new Date(engine.clock()),
        };
        commit = batch.commit({
          tree: result.tree,
          parents: commit ? [commit] : [],
          message: commitMessage(changeset),
          ...signed,
        });
        tip = { commit, tree: result.tree };
      }
      const checks = checkNamesFor(policy.checks, paths);
      candidate.merged.push({ submit, changeset: changeset.id, commit, paths, checks, structural: result.settled });
    }
  } finally {
    await merger.close();
  }
  if (tip.commit !== head) await git.store(batch);
  let finished = candidate;
  for (const step of engine.hooks.of(CANDIDATE_STEPS)) finished = await step(engine, repo, finished, changesets);
  return finished;
}
