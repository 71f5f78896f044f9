import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { cacheAt } from "./cache-port.ts";
import { failureOf } from "./failures.ts";
import { openForge } from "./forge.ts";
import { Pacing } from "./pacing.ts";
import type { FailedStart, ThreadData, ThreadReply, ThreadRequest } from "./second-thread.ts";

/** Does the work that `secondThread` sends, until it says to close. */
export async function serveSecondThread(): Promise<void> {
  const port = parentPort as MessagePort;
  const send = (reply: ThreadReply | FailedStart): void => port.postMessage(reply);
  const { load, cache, ...settings } = workerData as ThreadData;
  const onError = (error: unknown): void => send({ failure: failureOf(error) });
  const sharedCache = cache && { ...cache, access: cacheAt(cache.port) };
  const forge = await openForge({ ...settings, daemon: false, onError, pacing: new Pacing(load), sharedCache }).catch(
    (error) => {
      send({ failedStart: failureOf(error) });
      return process.exit();
    },
  );
  const running = new Set<Promise<void>>();
  await new Promise<void>((close) =>
    port.on("message", (request: ThreadRequest) => {
      if (request === "close") return close();
      const { id, name, input } = request;
      const work = forge
        .runHeavyWork(name, input)
        .then((result) => send({ id, result }))
        .catch((error) => send({ id, failure: failureOf(error) }))
        .finally(() => running.delete(work));
      running.add(work);
    }),
  );
  await forge.close(Promise.all(running));
  // This ends only the thread, and the parser's threads with it.
  process.exit();
}
