import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { databaseOf, POSTGRES_URL, withDatabase } from "../database.ts";
import { throughProxy } from "../delay.ts";
import { cycleRate, host } from "../hosted-repo.ts";
import { compared, medianMsOfEach, type Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { generateFiles, separateChanges, type Workload } from "../workload.ts";
import { CHANGES } from "./cycle.ts";

const DELAY_MS = 2;
const PINGS = 200;

async function roundTripMs(url: string): Promise<number> {
  const client = new pg.Client(url);
  await client.connect();
  const [ms] = await medianMsOfEach(PINGS, [() => client.query("SELECT 1")]).finally(() => client.end());
  return ms as number;
}

/** Each run has a home and a database of its own, so that the second does not pay for the first one's history. */
function runWithDelay(parent: string, workload: Workload, delayMs: number): Promise<{ rate: number; tripMs: number }> {
  const dir = join(parent, `delay-${delayMs}`);
  mkdirSync(dir);
  return withDatabase(dir, () =>
    throughProxy(databaseOf(dir) as string, delayMs, async (url) => ({
      tripMs: await roundTripMs(url),
      rate: await withServer(
        dir,
        [],
        async (server) => cycleRate(server, await host(server, "latency", workload.files), workload),
        url,
      ),
    })),
  );
}

export const latency: Scenario = {
  name: "latency",
  work: `The cycle on PostgreSQL, with ${DELAY_MS} ms added to each round trip`,
  optIn: !POSTGRES_URL,
  async run(dir) {
    assert(POSTGRES_URL, "This scenario needs PostgreSQL: node scripts/postgres.js npm run bench -- latency");
    const workload = separateChanges(generateFiles(CHANGES), CHANGES);
    const near = await runWithDelay(dir, workload, 0);
    const far = await runWithDelay(dir, workload, DELAY_MS);
    const addedMs = far.tripMs - near.tripMs;
    assert(addedMs > 0.9 * DELAY_MS, `The proxy added only ${addedMs.toFixed(2)} ms.`);
    const result = compared(far.rate, { name: "with no delay", rate: near.rate, times: 0.7 });
    return { ...result, measured: `${result.measured} with ${addedMs.toFixed(2)} ms added` };
  },
};
