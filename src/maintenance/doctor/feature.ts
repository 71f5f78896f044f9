import { assert } from "../../engine/assert.ts";
import { isRepoGone } from "../../engine/core/repo/admit.ts";
import { Hook } from "../../engine/hooks.ts";
import type { Call } from "../../engine/runtime/call.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { Feature } from "../../engine/runtime/feature.ts";
import { type Message, send } from "../../engine/runtime/messages.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { rebuildIndexes } from "../../engine/store/replay.ts";
import type { Checkup, Finding } from "../../protocol/operations/doctor.ts";
import { quote } from "../../protocol/refusal.ts";
import { checkAgainstGit, type Tips, tipsOf } from "./against-git.ts";
import { checkHistory } from "./history.ts";
import { checkLargeFiles } from "./large-files.ts";
import { type HostChecks, type Problem, RESTORE } from "./problem.ts";
import { checkUnfinished } from "./unfinished.ts";

const MOST_FINDINGS_PER_REPO = 100;

const HOST_CHECKS = new Hook<HostChecks>();

interface Visit {
  full: boolean;
  repairs: boolean;
}

function unreadable(error: Error): Problem[] {
  return [{ code: "git_damaged", message: `Git can't read the repo: ${error.message}`, hint: RESTORE }];
}

async function problemsOf(host: HostChecks, engine: Engine, repo: RepoRow, full: boolean): Promise<Problem[]> {
  const before: Tips | Error = await tipsOf(engine.git(repo), repo).catch((error: Error) => error);
  const { expected, problems } = await checkHistory(engine, repo, host);
  const lost = await host.files(engine, repo, full);
  problems.push(...lost);
  if (!(await host.exists(engine, repo.folder))) {
    problems.push({
      code: "repo_lost",
      message: `The folder ${quote(`repos/${repo.folder}`)} is gone.`,
      hint: RESTORE,
    });
  } else if (lost.length === 0) {
    const inGit = before instanceof Error ? Promise.reject(before) : checkAgainstGit(engine, expected, before);
    problems.push(...(await inGit.catch(unreadable)), ...(full ? await host.objects(engine, repo) : []));
    // Pointers can't be looked for in a repo that git can't read.
    if (!problems.some(({ code }) => code === "git_damaged"))
      problems.push(...(await checkLargeFiles(engine, repo, full).catch(unreadable)));
  }
  // Do this last, so that a repo which was deleted meanwhile is reported as not found, and not as damaged.
  return [...problems, ...(await checkUnfinished(engine, repo, host))];
}

function findings(repo: string | null, problems: Problem[]): Finding[] {
  return problems.slice(0, MOST_FINDINGS_PER_REPO).map(({ code, message, hint }) => ({ repo, code, message, hint }));
}

async function repairRepo(host: HostChecks, engine: Engine, repo: RepoRow, full: boolean): Promise<Checkup> {
  const before = await problemsOf(host, engine, repo, full);
  await host.repair(engine, repo);
  // If a repair fails, the next check still reports the problem.
  if (!before.some(({ code }) => code === "history_gap"))
    await engine.store.write(repo, rebuildIndexes).catch(engine.onError);
  for (const problem of before) await problem.repair?.().catch(engine.onError);
  // A replay makes work due without announcing it.
  engine.scheduler.takeOver();
  const after = await problemsOf(host, engine, repo, full);
  const left = new Set(after.map(({ message }) => message));
  const repaired = before.filter(({ message }) => !left.has(message));
  return { repos: 1, findings: findings(repo.slug, after), repaired: findings(repo.slug, repaired) };
}

const visitMessage: Message<Visit, Checkup> = {
  name: "doctor",
  async run(engine, repo, { full, repairs }) {
    const [host] = engine.hooks.of(HOST_CHECKS);
    assert(host, "an engine that has repos can check them");
    if (repairs) return repairRepo(host, engine, repo, full);
    return { repos: 1, findings: findings(repo.slug, await problemsOf(host, engine, repo, full)), repaired: [] };
  },
};

async function everyRepo({ engine, signal }: Call, visit: Visit, strays: HostChecks["strays"]): Promise<Checkup> {
  const checkups: Checkup[] = [];
  for (const { id } of await engine.store.storage.read((db) => db.repos.all())) {
    signal?.throwIfAborted();
    try {
      const checkup = await send(engine, id, visitMessage, visit);
      if (checkup) checkups.push(checkup);
    } catch (error) {
      if (!isRepoGone(error)) throw error;
    }
  }
  return {
    repos: checkups.length,
    findings: [...checkups.flatMap((each) => each.findings), ...findings(null, (await strays?.(engine)) ?? [])],
    repaired: checkups.flatMap((each) => each.repaired),
  };
}

/** `zz doctor`. An engine that has no repos of its own needs no `host`. */
export function doctorFeature(host?: HostChecks): Feature {
  return {
    operations: {
      repo_check: ({ engine, repo }, { full }) => visitMessage.run(engine, repo, { full, repairs: false }),
      repo_repair: ({ engine, repo }, { full }) => visitMessage.run(engine, repo, { full, repairs: true }),
      home_check: (call, { full }) => everyRepo(call, { full, repairs: false }, host?.strays),
      home_repair: (call, { full }) => everyRepo(call, { full, repairs: true }, host?.strays),
    },
    messages: [visitMessage],
    hooks: host && [HOST_CHECKS.add(host)],
  };
}
