import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { Server } from "./server.ts";

export interface ProbeJob {
  url: string;
  token: string;
  repo: string;
}

/** The longest that each kind of request took, in milliseconds. */
export interface LongestWaits {
  write: number;
  read: number;
}

/**
 * Sends small writes and reads to a repo until it is stopped. They come from a thread of their own, since this one is
 * busy for a while with each large request and reply.
 */
export async function startProbe({ url, token }: Server, repo: string): Promise<{ stop(): Promise<LongestWaits> }> {
  const workerData: ProbeJob = { url, token, repo };
  const worker = new Worker(new URL("./stall-probe-thread.js", import.meta.url), { workerData });
  await once(worker, "message");
  const finished = once(worker, "message");
  return {
    async stop() {
      worker.postMessage("stop");
      const [waits] = await finished;
      await worker.terminate();
      return waits;
    },
  };
}
