import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openBucket } from "../../src/adapters/bucket/open.ts";
import { sweep } from "../../src/adapters/bucket/sweeping.ts";
import { openHome } from "../../src/adapters/home/home.ts";
import { openPostgres } from "../../src/adapters/postgres/postgres.ts";
import { moveToDisk } from "../../src/maintenance/storage/move.ts";
import { BUCKET_ENV } from "../support/bucket-env.ts";
import { startRelay } from "../support/relay.ts";
import { createServer } from "./servers.ts";

const MACHINES = 3;
/** Longer than a server may be silent before it loses its repos. */
const LONGEST_MISHAP_MS = 5_000;
const LONGEST_CALM_MS = 3_000;
const SWEEP_EVERY_MS = 1_500;

/** What a server logs when its own link, or another's lock, keeps a job from the database or the bucket. */
const OUTAGE = /"type":"Refusal","code":"(database_un\w+|outcome_unknown|bucket_unavailable)"/;

/** Three servers that share a database and a bucket. Each has a disk, and links to those two, of its own. */
export async function createMachines({ home, database }, bucketUrl: string, onFault: (text: string) => void) {
  const storage = `${bucketUrl}/${randomUUID()}`;
  const counts = { freezes: 0, databaseCuts: 0, bucketCuts: 0, sweeps: 0 };
  const relays = [];

  async function createMachine(_, number: number) {
    const disk = join(home, `machine-${number}`);
    mkdirSync(disk);
    const links = {
      databaseCuts: await startRelay(database),
      bucketCuts: await startRelay(process.env.AWS_ENDPOINT_URL),
    };
    relays.push(...Object.values(links));
    const env = { ...BUCKET_ENV, AWS_ENDPOINT_URL: links.bucketCuts.url, ZZ_STORAGE: storage };
    const server = createServer(
      { home: disk, database: links.databaseCuts.url, env },
      (line) => OUTAGE.test(line) || onFault(line),
    );
    const { start } = server;
    server.start = () => {
      for (const link of Object.values(links)) link.set("up");
      // A git that has outlived its server may still be writing there, and what it keeps alive goes with the home.
      const wiped = `${disk}-wiped-${randomUUID()}`;
      renameSync(disk, wiped);
      rm(wiped, { recursive: true }).catch(() => {});
      mkdirSync(disk);
      return start();
    };
    return Object.assign(server, { links });
  }
  const servers = await Promise.all(Array.from({ length: MACHINES }, createMachine));

  async function causeMishaps(random, goesOn: () => boolean) {
    for (; goesOn(); await sleep(random.below(LONGEST_CALM_MS))) {
      const [server, ms] = [random.pick(servers), random.below(LONGEST_MISHAP_MS)];
      const [kind, how] = [random.pick(["freezes", "databaseCuts", "bucketCuts"]), random.pick(["down", "silent"])];
      if (!server.url) continue;
      counts[kind]++;
      if (kind === "freezes") await server.freeze(ms);
      else {
        server.links[kind].set(how);
        await sleep(ms);
        // A server that is starting has a sound link already, and would not outlive its connections being ended.
        if (server.url) server.links[kind].set("up");
      }
    }
  }

  /** Deletes at once all that the servers seem not to need, where they would wait for a day. */
  async function sweepOften(goesOn: () => boolean) {
    const origin = { database: await openPostgres(database), bucket: await openBucket(storage) };
    for (; goesOn(); await sleep(SWEEP_EVERY_MS), counts.sweeps++)
      for (const { id } of await origin.database.read((sql) => sql.all("SELECT id FROM git_folders")))
        await sweep(origin, id, 0);
    origin.bucket.close();
    await origin.database.close();
  }

  return {
    servers,
    counts,
    disturb: (random, goesOn: () => boolean) => Promise.all([causeMishaps(random, goesOn), sweepOften(goesOn)]),
    /** Puts what the bucket has into the home, where the checker looks. */
    bringHome: () => moveToDisk({ home: openHome(home), database }),
    close() {
      for (const relay of relays) relay.close();
    },
  };
}
