import { clearAbandoned } from "../../adapters/git/locks.ts";
import { isRepoGone } from "../../engine/core/repo/admit.ts";
import type { Call, SomeHandlers } from "../../engine/runtime/call.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { rebuildIndexes } from "../../engine/store/replay.ts";
import type { Checkup, Finding } from "../../protocol/operations/doctor.ts";
import { quote } from "../../protocol/refusal.ts";
import { diskOf, repositoryOf } from "../disk/disk.ts";
import { checkAgainstGit, checkObjects, type Tips, tipsOf } from "./against-git.ts";
import { checkBucket } from "./bucket.ts";
import { checkHistory } from "./history.ts";
import { checkLargeFiles } from "./large-files.ts";
import { type Problem, RESTORE } from "./problem.ts";
import { checkStrayFolders, checkUnfinished } from "./unfinished.ts";

const MOST_FINDINGS_PER_REPO = 100;

function unreadable(error: Error): Problem[] {
  return [{ code: "git_damaged", message: `Git can't read the repo: ${error.message}`, hint: RESTORE }];
}

async function problemsOf(engine: Engine, repo: RepoRow, full: boolean): Promise<Problem[]> {
  const git = repositoryOf({ engine, repo });
  const before: Tips | Error = await tipsOf(git, repo).catch((error: Error) => error);
  const { expected, problems } = await checkHistory(engine, repo);
  const { repositories } = diskOf(engine);
  const inBucket = await checkBucket(engine, repo, full);
  problems.push(...inBucket);
  if (!(await repositories.exists(repo.folder))) {
    problems.push({
      code: "repo_lost",
      message: `The folder ${quote(`repos/${repo.folder}`)} is gone.`,
      hint: RESTORE,
    });
  } else if (inBucket.length === 0) {
    const inGit = before instanceof Error ? Promise.reject(before) : checkAgainstGit(engine, expected, before);
    problems.push(
      ...(await inGit.catch(unreadable)),
      ...(full ? await repositories.onDisk(repo.folder, () => checkObjects(git.dir)) : []),
    );
    // Pointers can't be looked for in a repo that git can't read.
    if (!problems.some(({ code }) => code === "git_damaged"))
      problems.push(...(await checkLargeFiles(engine, repo, full).catch(unreadable)));
  }
  // Do this last, so that a repo which was deleted meanwhile is reported as not found, and not as damaged.
  return [...problems, ...(await checkUnfinished(engine, repo))];
}

function findings(repo: string | null, problems: Problem[]): Finding[] {
  return problems.slice(0, MOST_FINDINGS_PER_REPO).map(({ code, message, hint }) => ({ repo, code, message, hint }));
}

async function check(engine: Engine, repo: RepoRow, full: boolean): Promise<Checkup> {
  return { repos: 1, findings: findings(repo.slug, await problemsOf(engine, repo, full)), repaired: [] };
}

async function repair(engine: Engine, repo: RepoRow, full: boolean): Promise<Checkup> {
  const before = await problemsOf(engine, repo, full);
  await clearAbandoned(repositoryOf({ engine, repo }).dir);
  // If a repair fails, the next check still reports the problem.
  if (!before.some(({ code }) => code === "history_gap"))
    await engine.store.write(repo, rebuildIndexes).catch(engine.onError);
  for (const problem of before) await problem.repair?.().catch(engine.onError);
  const after = await problemsOf(engine, repo, full);
  const left = new Set(after.map(({ message }) => message));
  const repaired = before.filter(({ message }) => !left.has(message));
  return { repos: 1, findings: findings(repo.slug, after), repaired: findings(repo.slug, repaired) };
}

async function everyRepo({ engine, signal }: Call, visit: typeof check, full: boolean): Promise<Checkup> {
  const checkups: Checkup[] = [];
  for (const repo of await engine.store.storage.read((db) => db.repos.all())) {
    signal?.throwIfAborted();
    try {
      checkups.push(await visit(engine, repo, full));
    } catch (error) {
      if (!isRepoGone(error)) throw error;
    }
  }
  return {
    repos: checkups.length,
    findings: [...checkups.flatMap((each) => each.findings), ...findings(null, await checkStrayFolders(engine))],
    repaired: checkups.flatMap((each) => each.repaired),
  };
}

export const doctorHandlers = {
  repo_check: ({ engine, repo }, { full }) => check(engine, repo, full),
  repo_repair: ({ engine, repo }, { full }) => repair(engine, repo, full),
  home_check: (call, { full }) => everyRepo(call, check, full),
  home_repair: (call, { full }) => everyRepo(call, repair, full),
} satisfies SomeHandlers;
