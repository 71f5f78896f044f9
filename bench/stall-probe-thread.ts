import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import { leanClient } from "./lean-client.ts";
import type { LongestWaits, ProbeJob } from "./stall-probe.ts";

const PAUSE_MS = 5;

const { url, token, repo } = workerData as ProbeJob;
const client = leanClient(url, token);
const write = (): Promise<unknown> => client.call("cost_report", { repo, usd: 0 });
const read = (): Promise<unknown> => client.call("budget_get", { repo });
let isStopped = false;

async function longestOf(request: () => Promise<unknown>): Promise<number> {
  let longestMs = 0;
  while (!isStopped) {
    const startMs = performance.now();
    await request();
    longestMs = Math.max(longestMs, performance.now() - startMs);
    await sleep(PAUSE_MS);
  }
  return longestMs;
}

// The first requests open the connections, and are not counted.
await Promise.all([write(), read()]);
parentPort?.once("message", () => {
  isStopped = true;
});
parentPort?.postMessage("ready");
const [writeMs, readMs] = await Promise.all([longestOf(write), longestOf(read)]);
parentPort?.postMessage({ write: writeMs, read: readMs } satisfies LongestWaits);
