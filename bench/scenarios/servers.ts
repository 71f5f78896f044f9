import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { withBucketServers } from "../bucket.ts";
import { databaseOf } from "../database.ts";
import { type Hosted, host, propose, verify } from "../hosted-repo.ts";
import type { Scenario } from "../scenario.ts";
import type { Server } from "../server.ts";
import { cpuSeconds, untilQuiet } from "../usage.ts";
import { generateFiles, separateChanges } from "../workload.ts";

const RESUME_SECONDS = 5;
const POLL_MS = 20;
const REPOS = 30;
const CHANGES_EACH = 50;
/** How far a server's share may be from a third. */
const SHARE_SLACK = 0.05;
const IDLE_SECONDS = 15;
const COMMITS = 3_000;

async function hasRepos({ url }: Server): Promise<boolean> {
  return !(await (await fetch(`${url}/metrics`)).text()).includes("zz_leased_repos 0");
}

/** Stops the repo's server, and times a task and a change that are sent through another at once. */
async function secondsAfter(
  signal: NodeJS.Signals,
  running: Server[],
  { repo, base }: Hosted,
): Promise<[number, number]> {
  const having = await Promise.all(running.map(hasRepos));
  assert.equal(having.filter(Boolean).length, 1);
  const [{ pid }] = running.splice(having.indexOf(true), 1) as [Server];
  const { client } = running[0] as Server;
  const startMs = performance.now();
  const seconds = (): number => (performance.now() - startMs) / 1_000;
  process.kill(pid, signal);
  try {
    await client.call("ask_post", { repo, kind: "work", payload: { description: signal } });
    const written = seconds();
    const { id, review_ask } = await client.call("changeset_submit", {
      repo,
      base,
      message: signal,
      files: [{ path: signal, content: "" }],
    });
    await client.call("ask_answer", { repo, ask: review_ask, action: "grant" });
    while ((await client.call("changeset_get", { repo, changeset: id, analyse: false })).state !== "merged")
      await sleep(POLL_MS);
    return [written, seconds()];
  } finally {
    if (signal === "SIGSTOP") process.kill(pid, "SIGKILL");
  }
}

export const failover: Scenario = {
  name: "failover",
  work: "From killing or freezing a repo's server to the next write, and to the next landing",
  optIn: true,
  run: (dir) =>
    withBucketServers(dir, 3, async (servers) => {
      const hosted = await host(servers[0], "failover", generateFiles(1_000));
      await servers[0].client.call("repo_export", { repo: hosted.repo });
      const running = [...servers];
      const killed = await secondsAfter("SIGKILL", running, hosted);
      await untilQuiet((running[0] as Server).pid);
      const frozen = await secondsAfter("SIGSTOP", running, hosted);
      const shown = (times: number[]): string => times.map((time) => `${time.toFixed(2)} s`).join(" and ");
      return {
        measured: `killed: ${shown(killed)}; frozen: ${shown(frozen)}`,
        target: `within ${RESUME_SECONDS} s`,
        met: [...killed, ...frozen].every((time) => time <= RESUME_SECONDS),
      };
    }),
};

/** How many transactions have written, and how many files have gone to the bucket. */
async function countsIn(dir: string): Promise<number[]> {
  const client = new pg.Client(databaseOf(dir));
  await client.connect();
  const text = "SELECT pg_current_xact_id()::text, (SELECT count(*) FROM git_files)";
  const { rows } = await client.query({ text, rowMode: "array" }).finally(() => client.end());
  return rows.flat().map(Number);
}

export const spread: Scenario = {
  name: "spread",
  work: `Three servers' shares of the processor time for the cycle in ${REPOS} repos`,
  optIn: true,
  run: (dir) =>
    withBucketServers(dir, 3, async (servers) => {
      const { files, changes, after } = separateChanges(generateFiles(100), CHANGES_EACH);
      const repos: Hosted[] = [];
      for (let count = 0; count < REPOS; count++) repos.push(await host(servers[0], `repo-${count}`, files));
      const [before, countsBefore] = [servers.map(({ pid }) => cpuSeconds(pid)), await countsIn(dir)];
      // As behind a load balancer, each repo's requests come to every server.
      const ids = await Promise.all(
        repos.map(async (hosted) => {
          const shares = servers.map((server, at) =>
            propose(
              server,
              hosted,
              changes.filter((_, index) => index % servers.length === at),
              1,
            ),
          );
          const own = (await Promise.all(shares)).flat();
          await servers[0].client.call("queue_drain", { repo: hosted.repo });
          return own;
        }),
      );
      const used = servers.map(({ pid }, at) => cpuSeconds(pid) - (before[at] as number));
      const [transactions, uploads] = (await countsIn(dir)).map((count, at) =>
        ((count - (countsBefore[at] as number)) / (REPOS * CHANGES_EACH)).toFixed(1),
      );
      for (const [at, hosted] of repos.entries())
        await verify(servers[0], hosted, ids[at] as string[], after(CHANGES_EACH));
      const total = used.reduce((sum, seconds) => sum + seconds);
      return {
        measured: used.map((seconds) => `${((100 * seconds) / total).toFixed(0)}%`).join(", "),
        against: `${((1_000 * total) / (REPOS * CHANGES_EACH)).toFixed(1)} ms, ${transactions} transactions and ${uploads} uploads a change`,
        target: "28% to 38% each",
        met: used.every((seconds) => Math.abs(seconds / total - 1 / 3) <= SHARE_SLACK),
      };
    }),
};

export const bystander: Scenario = {
  name: "bystander",
  work: "What a server with no repo spends while idle, and on hearing of another's commits",
  optIn: true,
  run: (dir) =>
    withBucketServers(dir, 2, async ([busy, other]) => {
      const { repo } = await host(busy, "busy", generateFiles(10));
      const { pid } = other as Server;
      assert(!(await hasRepos(other as Server)));
      async function secondsDuring(work: () => Promise<unknown>): Promise<number> {
        const before = cpuSeconds(pid);
        await work();
        return cpuSeconds(pid) - before;
      }
      await untilQuiet(pid);
      const idle = (await secondsDuring(() => sleep(IDLE_SECONDS * 1_000))) / IDLE_SECONDS;
      const hearing = await secondsDuring(async () => {
        for (let count = 0; count < COMMITS; count++)
          await busy.client.call("ask_post", { repo, kind: "work", payload: { description: "Work" } });
      });
      return {
        measured: `${(100 * idle).toFixed(1)}% of a core; ${((1_000 * hearing) / COMMITS).toFixed(2)} ms a commit`,
        target: "under 2% of a core",
        met: idle < 0.02,
      };
    }),
};
