import { branchRef } from "../../../protocol/names.ts";
import { missing, quote } from "../../../protocol/refusal.ts";
import { checkIsTarget, type TargetContext, targetAt } from "../../../protocol/rules/targets.ts";
import { shellWord } from "../../../protocol/words/plain.ts";
import type { Git } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { targetsOf } from "../../schema/repo-row.ts";
import type { ShardRecord } from "../../schema/working-tables.ts";

export function headOf(engine: Engine, repo: RepoRow, target = repo.default_branch): Promise<string | null> {
  return engine.git(repo).readRef(branchRef(target));
}

/** The head of each target whose branch exists, the default branch first and the rest by name. */
export async function targetHeads(git: Git, targets: TargetContext): Promise<Map<string, string>> {
  const head = await git.readRef(branchRef(targets.defaultBranch));
  const heads = new Map(head ? [[targets.defaultBranch, head]] : []);
  if (targets.policy.targets.length === 0) return heads;
  for (const [ref, commit] of [...(await git.listRefs(branchRef("")))].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const target = targetAt(targets, ref);
    if (target !== undefined && !heads.has(target)) heads.set(target, commit);
  }
  return heads;
}

/** Refuses a branch that is no target, or that nobody has pushed. Only the default branch may start empty. */
export async function checkTargetExists({ engine, repo }: RepoCall, target: string | undefined): Promise<void> {
  if (target === undefined || target === repo.default_branch) return;
  checkIsTarget(targetsOf(repo), target);
  if (await headOf(engine, repo, target)) return;
  throw missing(
    "branch_not_found",
    `${repo.slug} has no branch ${quote(target)} yet.`,
    `A maintainer can start it: git push zz ${shellWord(`COMMIT:${branchRef(target)}`)}`,
  );
}

export async function withShard<T>(engine: Engine, shard: ShardRecord, work: (git: Git) => Promise<T>): Promise<T> {
  const git = engine.repositories.open(shard.folder);
  try {
    return await work(git);
  } finally {
    await git.close();
  }
}
