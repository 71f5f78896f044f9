import { once } from "node:events";
import { mkdirSync, readdirSync, renameSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { join } from "node:path";
import { storeUrl, withBucketServers } from "../bucket.ts";
import { withDatabase } from "../database.ts";
import { throughProxy } from "../delay.ts";
import { cycleRate, gitUrl, HOLD_BACK, host, propose, readRung, release, verify } from "../hosted-repo.ts";
import type { Scenario } from "../scenario.ts";
import { type Server, withServer } from "../server.ts";
import { generateFiles, separateChanges } from "../workload.ts";
import { cloneTimes } from "./clone.ts";
import { CHANGES } from "./cycle.ts";

const DELAY_MS = 20;
const MOST_DRAIN_REQUESTS = 200;

function inOwnDatabase<T>(dir: string, work: (dir: string) => Promise<T>): Promise<T> {
  mkdirSync(dir);
  return withDatabase(dir, () => work(dir));
}

export const bucketCycle: Scenario = {
  name: "bucket-cycle",
  work: `The cycle with a bucket, and with ${DELAY_MS} ms added to each request to it`,
  optIn: true,
  async run(dir) {
    const store = storeUrl();
    const workload = separateChanges(generateFiles(CHANGES), CHANGES);
    const rateOn = async (server: Server): Promise<number> =>
      cycleRate(server, await host(server, "cycle", workload.files), workload);
    const rateWith = (name: string, endpoint: string): Promise<number> =>
      inOwnDatabase(join(dir, name), (own) => withBucketServers(own, 1, ([server]) => rateOn(server), endpoint));
    const disk = await inOwnDatabase(join(dir, "disk"), (own) => withServer(own, [], rateOn));
    const near = await rateWith("near", store);
    const far = await throughProxy(store, DELAY_MS, (endpoint) => rateWith("far", endpoint));
    return {
      measured: `${near.toFixed(0)}/s, ${far.toFixed(0)}/s`,
      against: `${disk.toFixed(0)}/s with a local disk`,
      ratio: `${(near / disk).toFixed(2)} x, ${(far / disk).toFixed(2)} x`,
      target: "0.7 x, 0.5 x",
      met: near >= 0.7 * disk && far >= 0.5 * disk,
    };
  },
};

/** Counts the requests that pass on their way to the store. A client sends a request's first line in a write of its own. */
async function countingRequests<T>(work: (endpoint: string, count: () => number) => Promise<T>): Promise<T> {
  const { hostname, port } = new URL(storeUrl());
  let count = 0;
  const relay = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: hostname, port: Number(port), noDelay: true });
    near.on("data", (bytes) => {
      if (/^(GET|PUT|POST|HEAD|DELETE) \//.test(bytes.toString("latin1", 0, 8))) count++;
    });
    near
      .on("error", () => far.destroy())
      .pipe(far.on("error", () => near.destroy()))
      .pipe(near);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  return work(`http://127.0.0.1:${(relay.address() as AddressInfo).port}`, () => count).finally(() => relay.close());
}

export const bucketDrain: Scenario = {
  name: "bucket-drain",
  work: "Requests to the bucket to land 1,000 approved changes, on a server with an empty disk",
  optIn: true,
  async run(dir) {
    const { files, changes, after } = separateChanges(generateFiles(1_000), 1_000);
    const { hosted, ids } = await withBucketServers(dir, 1, async ([server]) => {
      const hosted = await host(server, "drain", files, HOLD_BACK);
      await readRung(server, hosted.repo, "_repo");
      return { hosted, ids: await propose(server, hosted, changes) };
    });
    renameSync(join(dir, "server-0"), join(dir, "retired"));
    return countingRequests((endpoint, count) =>
      withBucketServers(
        dir,
        1,
        async ([server]) => {
          await release(server, hosted);
          const landed = count();
          await readRung(server, hosted.repo, "_repo");
          await server.client.call("repo_export", { repo: hosted.repo });
          const all = count();
          await verify(server, hosted, ids, after(ids.length));
          const measured = `${landed}, and ${all} with the Ladder and the checkpoint`;
          return { measured, target: `under ${MOST_DRAIN_REQUESTS}`, met: landed > 0 && all < MOST_DRAIN_REQUESTS };
        },
        endpoint,
      ),
    );
  },
};

export const bucketClone: Scenario = {
  name: "bucket-clone",
  work: "Clone 5,000 files from a server that has them cached, and from one that does not",
  optIn: true,
  run: (dir) =>
    withBucketServers(dir, 2, async (servers) => {
      const [warm, empty] = servers as [Server, Server];
      const hosted = await host(warm, "clone", generateFiles(5_000));
      const cache = join(empty.dir, "home/cache");
      const repos = join(cache, readdirSync(cache)[0] as string, "repos");
      let rounds = 0;
      const [warmMs, emptyMs, daemonMs] = (await cloneTimes(warm, hosted, [
        (clone) => clone(gitUrl(warm, hosted.repo)),
        (clone) => {
          mkdirSync(repos, { recursive: true });
          renameSync(repos, join(dir, `emptied-${++rounds}`));
          return clone(gitUrl(empty, hosted.repo));
        },
      ])) as [number, number, number];
      return {
        measured: `${warmMs.toFixed(0)} ms, ${emptyMs.toFixed(0)} ms`,
        against: `${daemonMs.toFixed(0)} ms git daemon`,
        ratio: `${(warmMs / daemonMs).toFixed(2)} x, ${(emptyMs / daemonMs).toFixed(2)} x`,
        target: "within 1.2 x, 3 x",
        met: warmMs <= 1.2 * daemonMs && emptyMs <= 3 * daemonMs,
      };
    }),
};
