import { hasWork, type QueueStatus } from "../../../protocol/nouns/checks.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { RepoSleeper } from "../../runtime/waiting.ts";
import { sleep } from "../../sleep.ts";
import { drainQueue } from "./drain.ts";
import { isRunningHere, runChecksHere } from "./local-runner.ts";
import { queueStatus } from "./status.ts";

/** How long to let a running `zz work` take a commit to check, before this process checks it. */
const WAIT_FOR_RUNNER_MS = 400;

export type QueueWaiter = Pick<RepoCall, "engine" | "repo" | "signal" | "read">;

/** Drains the queue, running its checks if this process may, until it is empty or stuck, or the time is up. */
export async function waitForQueue(
  call: QueueWaiter,
  { seconds, unlessAttended }: { seconds: number; unlessAttended: boolean },
): Promise<QueueStatus> {
  const { engine, repo } = call;
  const look = async (): Promise<QueueStatus> => {
    await drainQueue(engine, repo);
    return call.read((state) => queueStatus(engine, state));
  };
  const mayRun = await engine.store.storage.read((db) => engine.checks.mayRun(db, repo));
  const isOurs = ({ waits_for }: QueueStatus): boolean => waits_for === "runner" && mayRun;
  const isOver = (status: QueueStatus): boolean =>
    !hasWork(status) ||
    (status.waits_for !== null && !isOurs(status)) ||
    (unlessAttended && (engine.isServer || (status.checking !== null && !isRunningHere(engine, repo))));

  const first = await look();
  if (isOver(first)) return first;
  if (unlessAttended && isOurs(first)) await sleep(WAIT_FOR_RUNNER_MS);
  await engine.scheduler.start();
  const sleeper = new RepoSleeper(call, seconds, { topics: ["queue", "entries", "rules"] });
  let failure: { error: unknown } | undefined;
  try {
    for (;;) {
      const status = await look();
      if (failure) throw failure.error;
      if (isOver(status)) return status;
      if (isOurs(status)) {
        runChecksHere(engine, repo).catch((error: unknown) => {
          failure = { error };
          sleeper.notify();
        });
      }
      if (!(await sleeper.sleep())) return status;
    }
  } finally {
    sleeper.end();
  }
}
