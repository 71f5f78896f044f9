import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "../../src/client/client.ts";
import { sharingRounds } from "../../src/engine/store/shared-rounds.ts";
import { problemsIn } from "../simulation/checker.ts";
import { gatherEvidence, linesOf, stockGit } from "../simulation/evidence.ts";
import { createLedger, inRepo } from "../simulation/ledger.ts";
import { createRandom } from "../simulation/random.ts";
import { createStorage } from "../simulation/storage.ts";
import { OWNER, playOne, REPO, REVIEWERS, type Stage, setUpRepo, WORKERS, windDown } from "../simulation/verbs.ts";
import { processesIn } from "../support/processes.ts";
import { createMachines } from "./machines.ts";
import { createServer } from "./servers.ts";

const CLIENTS = 8;
const REPEAT_MS = 25;
/** A request that no server has answered by then shows that something needs repair by hand. */
const PATIENCE_MS = 90_000;
/** A purge starts again after each kill, and in a bucket only once the last try has been silent for a while. */
const PURGE_PATIENCE_MS = 600_000;
const LONGEST_LIFE_MS = 700;
/** A server is killed only once it has had real work to do. */
const WRITES_BETWEEN_KILLS = 10;
const LAST_EXIT_MS = 30_000;

export interface CrashOptions {
  /** Decides each client's choices of verb, and when each kill comes. How the processes interleave still varies. */
  seed: number;
  kills: number;
  /** A PostgreSQL server's URL. With it there are two servers. */
  database?: string;
  /** A bucket, beside that. With it there are three servers that share no folder, and more goes wrong than kills. */
  bucket?: string;
  signal?: AbortSignal;
  onKill?(count: number): void;
}

/** A process that never ends could keep a dead one's lock in place. */
async function orphansIn(dir: string): Promise<string[]> {
  if (process.platform !== "linux") return [];
  const patience = AbortSignal.timeout(LAST_EXIT_MS);
  while (processesIn(dir).length > 0 && !patience.aborted) await sleep(REPEAT_MS);
  return processesIn(dir).map((name) => `A ${name} outlived the servers.`);
}

/** Kills real servers while clients play the simulation's verbs, then gives what is left to the simulation's checker. */
export async function crash({ seed, kills, database, bucket, signal, onKill }: CrashOptions) {
  // Each user of chance has a stream of its own, so that timing can't change which of them draws which number.
  const randomFor = (purpose: string) => createRandom(`${seed} ${purpose}`);
  const routing = randomFor("routing");
  const storage = await createStorage(database);
  const ledger = createLedger();
  const faults: string[] = [];
  const onFault = (text: string) => faults.push(text);
  const machines = bucket ? await createMachines(storage.options, bucket, onFault) : undefined;
  const servers =
    machines?.servers ?? Array.from({ length: database ? 2 : 1 }, () => createServer(storage.options, onFault));
  const tokens = new Map<string, string>();
  const counts = { kills: 0, groupKills: 0, repeats: 0, longestWaitMs: 0 };
  const acknowledged = () => Object.values(ledger.succeeded).reduce((sum, count) => sum + count, 0);
  const checkout = join(storage.home, "checkout");
  let pushing = false;
  let loaded = true;

  async function send(agent: string, operation: string, input: object) {
    const idempotencyKey = randomUUID();
    const startedAtMs = Date.now();
    const patience = AbortSignal.timeout(operation === "purge" ? PURGE_PATIENCE_MS : PATIENCE_MS);
    for (let isRepeat = false; !patience.aborted && !signal?.aborted; await sleep(REPEAT_MS)) {
      const { url } = routing.pick(servers);
      if (!url) continue;
      try {
        const client = createClient({ url, token: tokens.get(agent), retries: 0 });
        return await client.call(operation, inRepo(operation, input), { idempotencyKey, signal: patience });
      } catch (error) {
        if (error.status < 500 && !(isRepeat && error.code === "purge_running"))
          throw Object.assign(error, { operation });
        isRepeat = true;
        counts.repeats++;
      } finally {
        counts.longestWaitMs = Math.max(counts.longestWaitMs, Date.now() - startedAtMs);
      }
    }
    throw new Error(`No server answered ${operation}.`);
  }

  const dir = join(storage.home, "repos", REPO);
  const remoteOf = (agent: string) =>
    routing
      .pick(servers)
      .url?.replace("//", `//git:${tokens.get(agent)}@`)
      .concat(`/${REPO}.git`);
  const mirror = join(storage.home, "mirror");
  const fetchMirror = sharingRounds(async (commits: string[][]) => {
    const fetchFrom = (remote) =>
      remote &&
      stockGit(
        mirror,
        "fetch",
        "--quiet",
        "--no-auto-gc",
        remote,
        "+refs/heads/*:refs/heads/*",
        ...commits.flat(),
      ).then(
        () => true,
        () => false,
      );
    while (!(await fetchFrom(remoteOf(OWNER))) && faults.length === 0) await sleep(REPEAT_MS);
    return mirror;
  });
  /** A folder that has the repo's branches as they are now, and these commits. */
  const hosted = async (...commits: string[]) => (machines ? fetchMirror(commits) : dir);
  const git = (...args: string[]) => stockGit(checkout, "-c", "user.name=Ada", "-c", `user.email=${OWNER}`, ...args);

  const stage: Stage = {
    random: randomFor("setting up and winding down"),
    call: (agent, operation, input, leaves) => ledger.record(agent, operation, send(agent, operation, input), leaves),
    signIn: async ({ username, token }) => void tokens.set(username, token),
    async push(path, agent = OWNER, branch = "main") {
      if (pushing) return;
      pushing = true;
      const source = await hosted();
      if (await stockGit(source, "for-each-ref", "refs/heads/main")) {
        await git("fetch", "--quiet", source, "main");
        await git("reset", "--quiet", "--hard", "FETCH_HEAD");
      }
      mkdirSync(dirname(join(checkout, path)), { recursive: true });
      writeFileSync(join(checkout, path), path);
      await git("add", path);
      await git("commit", "--quiet", "--message", `Add ${path}`);
      const commit = await git("rev-parse", "HEAD");
      const remote = remoteOf(agent);
      // A push that fails has promised nothing.
      if (remote)
        await git("push", remote, `HEAD:refs/heads/${branch}`).then(
          () => ledger.pushed(commit),
          () => {},
        );
      pushing = false;
    },
    pass: (seconds) => sleep(seconds / 10),
    pathsAhead: async (commit, branch) =>
      linesOf(await stockGit(await hosted(commit), "diff", "--name-only", `${branch}...${commit}`)),
  };

  async function load(client: number) {
    const own = { ...stage, random: randomFor(`client ${client}`) };
    while (loaded && faults.length === 0)
      await playOne(own).catch((error) => faults.push(`${error.operation ?? "A verb"} failed: ${error.stack}`));
  }

  async function killRepeatedly() {
    const random = randomFor("kills");
    for (; counts.kills < kills && faults.length === 0; counts.kills++) {
      const enough = acknowledged() + WRITES_BETWEEN_KILLS;
      while (acknowledged() < enough && faults.length === 0) await sleep(REPEAT_MS);
      await sleep(random.below(LONGEST_LIFE_MS));
      const server = random.pick(servers);
      const group = counts.kills % 2 === 1;
      counts.groupKills += Number(group);
      await server.kill("SIGKILL", { group });
      await server.start();
      onKill?.(counts.kills + 1);
    }
  }

  try {
    mkdirSync(checkout);
    await git("init", "--quiet");
    if (machines) await git("init", "--quiet", "--bare", mirror);
    for (const server of servers) {
      const token = await server.start();
      if (token) tokens.set(OWNER, token);
    }
    for (const username of [...REVIEWERS.slice(1), ...WORKERS]) {
      const name = /\[(.*)\]/.exec(username)?.[1];
      const made = await (name ? send(OWNER, "agent_create", { name }) : send(OWNER, "account_create", { username }));
      tokens.set(username, made.token);
    }
    await setUpRepo(stage);
    const clients = Array.from({ length: CLIENTS }, (_, client) => load(client));
    const disturbing = machines?.disturb(randomFor("mishaps"), () => loaded);
    await killRepeatedly().finally(() => {
      loaded = false;
    });
    await Promise.all([...clients, disturbing]);
    await windDown(stage);
    await Promise.all(servers.map((server) => server.kill("SIGTERM")));
    faults.push(...(await orphansIn(machines ? storage.home : dir)));
    await machines?.bringHome();
    const evidence = await storage.inspect((opened) => gatherEvidence(storage.home, opened, ledger.receipts));
    return {
      evidence,
      ...counts,
      mishaps: machines?.counts,
      acknowledged: acknowledged(),
      problems: [...faults, ...problemsIn(evidence)],
    };
  } catch (error) {
    throw new Error(["The run broke.", ...faults].join("\n"), { cause: error });
  } finally {
    await Promise.all(servers.map((server) => server.kill("SIGKILL", { group: true })));
    machines?.close();
    await storage.remove();
  }
}
