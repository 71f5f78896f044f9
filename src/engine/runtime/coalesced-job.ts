import type { RepoRow } from "../schema/repo-row.ts";
import { type Engine, perEngine } from "./engine.ts";

type CoalescedJob<T> = (engine: Engine, repo: RepoRow) => Promise<T>;

const pendingRuns = perEngine(() => new Set<Promise<unknown>>());

/**
 * Wraps work on a repo so that concurrent callers share one run. Each caller waits for a run that started after its
 * call. This is only an optimisation, and it is not a lock: other processes may run the same work at the same time.
 */
export function coalescedJob<T = void>(work: CoalescedJob<T>): CoalescedJob<T> {
  const runsOf = perEngine(() => new Map<string, { last: Promise<T>; hasStarted: boolean }>());
  return (engine, repo) => {
    const runs = runsOf(engine);
    const current = runs.get(repo.id);
    if (current && !current.hasStarted) return current.last;
    const start = (): Promise<T> => {
      run.hasStarted = true;
      return work(engine, repo);
    };
    const last: Promise<T> = (current?.last ?? Promise.resolve()).then(start, start).finally(() => {
      pendingRuns(engine).delete(last);
      if (runs.get(repo.id) === run) runs.delete(repo.id);
    });
    const run = { last, hasStarted: false };
    runs.set(repo.id, run);
    pendingRuns(engine).add(last);
    return last;
  };
}

export async function coalescedJobsDone(engine: Engine): Promise<void> {
  while (pendingRuns(engine).size > 0) await Promise.allSettled(pendingRuns(engine));
}
