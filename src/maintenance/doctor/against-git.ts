import { saveCheckpoint } from "../../engine/features/checkpoints/jobs.ts";
import { seqAt } from "../../engine/features/checkpoints/layout.ts";
import type { Git } from "../../engine/ports/git.ts";
import type { AuditedCommit } from "../../engine/ports/git-log.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { branchRef, changesetRef, META_BRANCH } from "../../protocol/names.ts";
import { shellWord } from "../../protocol/words/plain.ts";
import type { ExpectedInGit } from "./history.ts";
import { landedOn, targetsWithLandings } from "./history.ts";
import { type Problem, REBUILD, RESTORE } from "./problem.ts";

const NEWER_DATABASE = "Git is ahead of the database. Put back the database that goes with these repos.";

export interface Tips {
  branch: string | null;
  meta: string | null;
}

export async function tipsOf(git: Git, repo: RepoRow): Promise<Tips> {
  return { branch: await git.readRef(branchRef(repo.default_branch)), meta: await git.readRef(branchRef(META_BRANCH)) };
}

function notOnBranch(expected: ExpectedInGit, target: string, commits: Map<string, AuditedCommit>): Problem[] {
  const lost = landedOn(expected, target).filter(({ commit }) => !commits.has(commit));
  const newest = lost.at(-1)?.commit;
  if (!newest) return [];
  const message = `${target} lacks ${lost.length} of the commits that landed; the newest is ${newest}.`;
  const hint = `Push it back, from a clone that has it: git push zz ${shellWord(`${newest}:${branchRef(target)}`)}`;
  return [{ code: "landing_lost", message, hint }];
}

function unaccountedFor(expected: ExpectedInGit, commits: Map<string, AuditedCommit>, tip: string | null): Problem[] {
  const { landed, landing, repo } = expected;
  const problems: Problem[] = [];
  const commitOf = new Map<string, string>();
  const twice = (changeset: string, commit: string): Problem => ({
    code: "landed_twice",
    message: `${changeset} is on ${repo.default_branch} twice, as ${commitOf.get(changeset)} and ${commit}.`,
    hint: `See whether the second did harm: git show ${commit}`,
  });
  for (const { changeset, commit } of landed) {
    if (changeset && commitOf.has(changeset)) problems.push(twice(changeset, commit));
    else if (changeset) commitOf.set(changeset, commit);
  }
  const known = new Map([...landed, ...landing].map(({ commit, merged_via }) => [commit, merged_via]));
  // A push or a mirror's sync accounts for all the commits below it, which may carry another host's trailers.
  let isVouchedFor = false;
  for (let oid = tip ?? undefined; oid; oid = commits.get(oid)?.firstParent) {
    const via = known.get(oid);
    if (via) isVouchedFor = via === "direct_push" || via === "mirror" || via === "pull_request";
    if (via || isVouchedFor) continue;
    const changeset = commits.get(oid)?.changeset;
    if (changeset && commitOf.has(changeset)) problems.push(twice(changeset, oid));
    else if (changeset) {
      const message = `${oid} says that it landed ${changeset}, and the history knows no such landing.`;
      problems.push({ code: "landing_unknown", message, hint: NEWER_DATABASE });
    } else if (oid === tip) {
      const message = `${repo.default_branch} is at ${oid}, and the history doesn't say how it got there.`;
      problems.push({
        code: "branch_ahead",
        message,
        hint: `${NEWER_DATABASE} Or push a commit on top, to accept it.`,
      });
    }
  }
  return problems;
}

async function changesetRefs(git: Git, { heads }: ExpectedInGit): Promise<Problem[]> {
  const refs = await git.listRefs(changesetRef(""));
  const problems: Problem[] = [];
  for (const [id, head] of heads) {
    const ref = changesetRef(id);
    if (refs.get(ref) === head) continue;
    const repair = (): Promise<boolean> => git.moveRefs([{ ref, from: refs.get(ref) ?? null, to: head }]);
    problems.push(
      (await git.has(head))
        ? { code: "changeset_ref", message: `${ref} is not at ${head}.`, hint: REBUILD, repair }
        : { code: "changeset_lost", message: `Git lacks ${head}, the commit of ${id}.`, hint: RESTORE },
    );
  }
  return problems;
}

async function metaBranch(engine: Engine, repo: RepoRow, before: Tips, after: Tips): Promise<Problem[]> {
  const git = engine.git(repo);
  const [earlier, later] = [await seqAt(git, before.meta), await seqAt(git, after.meta)];
  if (earlier > repo.seq) {
    const message = `${META_BRANCH} reflects entry ${earlier}, and the history ends at ${repo.seq}.`;
    return [{ code: "meta_ahead", message, hint: NEWER_DATABASE }];
  }
  if (later >= repo.published_seq) return [];
  async function repair(): Promise<void> {
    await engine.store.write(repo, async (tx) => {
      tx.repo = { ...tx.repo, published_seq: 0 };
    });
    await saveCheckpoint(engine, repo);
  }
  const message = `${META_BRANCH} reflects entry ${later}, though it was written up to ${repo.published_seq}.`;
  return [{ code: "meta_behind", message, hint: REBUILD, repair }];
}

/**
 * Git may change while this runs. So git is reported as ahead only on the tips that were read `before` the database
 * snapshot, and as behind only on the tips that are read after it.
 */
export async function checkAgainstGit(engine: Engine, expected: ExpectedInGit, before: Tips): Promise<Problem[]> {
  const git = engine.git(expected.repo);
  const after = await tipsOf(git, expected.repo);
  const problems: Problem[] = [];
  for (const target of targetsWithLandings(expected)) {
    const tip = await git.readRef(branchRef(target));
    const commits = tip ? await git.log.commitsBelow(tip) : new Map<string, AuditedCommit>();
    problems.push(...notOnBranch(expected, target, commits));
    // Another target may have any history from before it was declared.
    if (target === expected.repo.default_branch) problems.push(...unaccountedFor(expected, commits, before.branch));
  }
  return [
    ...problems,
    ...(await changesetRefs(git, expected)),
    ...(await metaBranch(engine, expected.repo, before, after)),
  ];
}
