import type { CheckRun, RunLease } from "../../../protocol/nouns/checks.ts";
import { coalescedJob } from "../../runtime/coalesced-job.ts";
import { type Engine, perEngine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { Transaction } from "../../store/transaction.ts";
import { leaseRun, noteIdleRunner, releaseRun, renewRun, reportRun } from "./check-lease.ts";
import { onQueueNews, prepareRun, watchRun } from "./runners.ts";

/** The name of the in-process runner. It is not a valid Agent name, so it can't clash with one. */
const RUNNER = "zz";

const runningIn = perEngine(() => new Set<string>());

export function isRunningHere(engine: Engine, repo: RepoRow): boolean {
  return runningIn(engine).has(repo.id);
}

export const runChecksHere = coalescedJob(async (engine, repo) => {
  runningIn(engine).add(repo.id);
  await runUntilIdle(engine, repo).finally(() => runningIn(engine).delete(repo.id));
});

function leaseOf(engine: Engine, repo: RepoRow, run: string): RunLease {
  const write = (work: (tx: Transaction) => Promise<unknown>): Promise<unknown> => engine.store.write(repo, work);
  return {
    async renew(seconds, signal) {
      await write((tx) => renewRun(tx, RUNNER, run));
      await watchRun({ engine, repo, signal, read: (work) => engine.store.read(repo, work) }, RUNNER, run, seconds);
    },
    release: () => write((tx) => releaseRun(tx, RUNNER, run)),
    report: (failure, conditions) => write((tx) => reportRun(tx, RUNNER, run, failure, conditions)),
  };
}

/** Runs the queue's checks in this process, as many at once as its machine allows, until none needs a runner. */
async function runUntilIdle(engine: Engine, repo: RepoRow): Promise<void> {
  const { machine } = engine.checks;
  const running = new Set<Promise<unknown>>();
  const errors: unknown[] = [];
  let wake = (): void => {};
  const unsubscribe = onQueueNews(engine, repo, () => wake());
  try {
    while (!engine.closing.aborted && errors.length === 0) {
      const news = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const wasIdle = running.size === 0;
      const run = running.size < machine.parallel ? await takeRun(engine, repo) : undefined;
      if (run) {
        const ended: Promise<unknown> = engine.checks
          .run(repo, run, leaseOf(engine, repo, run.id))
          .catch((error: unknown) => errors.push(error))
          .finally(() => {
            running.delete(ended);
            wake();
          });
        running.add(ended);
      } else if (wasIdle) break;
      else await news;
    }
  } finally {
    unsubscribe();
    await Promise.all(running);
  }
  if (errors.length > 0) throw errors[0];
}

async function takeRun(engine: Engine, repo: RepoRow): Promise<CheckRun | undefined> {
  const { machine } = engine.checks;
  await prepareRun(engine, repo, machine);
  return engine.store.write(repo, async (tx) => {
    const run = await leaseRun(tx, RUNNER, machine);
    if (!run) await noteIdleRunner(tx);
    return run;
  });
}
