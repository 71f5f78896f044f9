import { once } from "node:events";
import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import type { CachePlace, OpenBucket } from "../adapters/bucket/open.ts";
import type { SecondEngine } from "../engine/ports.ts";
import type { Limits } from "../protocol/limits.ts";
import { serveCache } from "./cache-port.ts";
import { errorOf, type Failure } from "./failures.ts";
import type { Load } from "./pacing.ts";

/** What the thread needs to open the same home. */
export interface ThreadSettings {
  home: string;
  limits: Limits;
}

export interface ThreadData extends ThreadSettings {
  /** See `pacing.ts`. */
  load: Int32Array;
  /** Set where the repos are in a bucket. */
  cache?: CachePlace & { port: MessagePort };
}

export type ThreadRequest = { id: number; name: string; input: unknown } | "close";

/** A reply with no `id` reports a failure that has no caller. */
export type ThreadReply = { id: number; result: unknown } | { id?: number; failure: Failure };

/** The last message of a thread that could not open the home, as when the database is down. */
export interface FailedStart {
  failedStart: Failure;
}

export interface SecondThread extends SecondEngine {
  /** Ends the work under way at its next step, and resolves once the thread has gone. */
  close(): Promise<void>;
}

/**
 * Runs heavy work on a thread of its own, which opens the home as another process would. The thread starts when it is
 * first needed, and again if it dies. `script` is zz's own.
 */
export function secondThread(
  script: string,
  settings: ThreadSettings,
  load: Load,
  onError: (error: unknown) => void,
  bucket?: OpenBucket,
): SecondThread {
  const waiting = new Map<number, { resolve(result: unknown): void; reject(error: unknown): void }>();
  let thread: Worker | undefined;
  let lastId = 0;

  function receive(reply: ThreadReply): void {
    const caller = waiting.get(reply.id ?? 0);
    waiting.delete(reply.id ?? 0);
    if (waiting.size === 0) load.stopSampling();
    if ("result" in reply) caller?.resolve(reply.result);
    else (caller?.reject ?? onError)(errorOf(reply.failure));
  }

  function start(): Worker {
    let cause: unknown;
    let failedStart: unknown;
    const { port1, port2: port } = new MessageChannel();
    if (bucket) serveCache(bucket.cache, port1);
    const cache = bucket && { place: bucket.place, key: bucket.key, port };
    // The argument gives the thread a cache of compiled code of its own, as each command has.
    return new Worker(script, {
      workerData: { ...settings, load: load.shared, cache } satisfies ThreadData,
      transferList: [port],
      argv: ["second-thread"],
    })
      .on("message", (message: ThreadReply | FailedStart) => {
        if ("failedStart" in message) failedStart = errorOf(message.failedStart);
        else receive(message);
      })
      .on("error", (error) => {
        cause = error;
      })
      .on("exit", () => {
        thread = undefined;
        const error = failedStart ?? new Error("The server's second thread ended.", { cause });
        for (const { reject } of waiting.values()) reject(error);
        waiting.clear();
        load.stopSampling();
      });
  }

  return {
    run: (name, input) =>
      new Promise((resolve, reject) => {
        thread ??= start();
        thread.postMessage({ id: ++lastId, name, input } satisfies ThreadRequest);
        waiting.set(lastId, { resolve, reject });
        load.startSampling();
      }),
    hurry: (result) => load.hurry(result),
    async close() {
      if (!thread) return;
      thread.postMessage("close" satisfies ThreadRequest);
      await load.hurry(once(thread, "exit")).catch(onError);
    },
  };
}
