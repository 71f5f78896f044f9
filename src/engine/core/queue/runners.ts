import type { CheckMachine } from "../../../protocol/nouns/checks.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";
import { concerns, waitFor } from "../../runtime/waiting.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { hasRoom, requireNeeded } from "./check-lease.ts";
import { drainQueue } from "./drain.ts";
import { extendTrials } from "./extend-trial.ts";
import { activeQueues, QUEUE_TOPICS } from "./state.ts";

// The steps that a runner takes in the same way, whether it is in this process or calls the `check_*` operations.

/** Brings the queue up to date, so that a free runner finds the most useful commit. */
export async function prepareRun(engine: Engine, repo: RepoRow, machine: CheckMachine | undefined): Promise<void> {
  await drainQueue(engine, repo);
  const queues = await engine.store.read(repo, activeQueues);
  if (queues.some(({ leases }) => leases.length > 0) && hasRoom(queues, machine)) await extendTrials(engine, repo);
}

/** Calls `notify` whenever there may be a new commit to check. Returns an unsubscribe function. */
export function onQueueNews(engine: Engine, repo: RepoRow, notify: () => void): () => void {
  return engine.store.changes.subscribe(repo.id, (change) => concerns(change, QUEUE_TOPICS) && notify());
}

/** Waits for `seconds`, and refuses as soon as the queue no longer needs a run. */
export async function watchRun(
  call: Pick<RepoCall, "engine" | "repo" | "signal" | "read">,
  runner: string,
  run: string,
  seconds: number,
): Promise<void> {
  const look = (): Promise<unknown> => call.read((state) => requireNeeded(state, runner, run));
  await waitFor(call, "queue", seconds, look, () => false);
}
