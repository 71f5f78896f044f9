import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../src/client/client.ts";
import type { Ask, AskKind } from "../../src/protocol/nouns/ask.ts";
import { host, readRung } from "../hosted-repo.ts";
import { compared, median, rateOf, type Scenario } from "../scenario.ts";
import { type Server, withServer } from "../server.ts";

const TASKS = 100;
const WORKERS = 8;
const RUN_MS = 50;
const REVIEW_MS = 20;
const ONE_FILE = { withPaths: { runs: 110, reviews: 105 }, without: { runs: 130, reviews: 130 } };
/** Runs of the same work differ by about this much. */
const SEPARATE_TIMES = 0.95;

interface Cost {
  runs: number;
  reviews: number;
  rate: number;
}

/** Takes Asks of these kinds, one after another, until `signal` aborts. */
async function serveAsks(
  client: Client,
  { repo, kinds, signal }: { repo: string; kinds: AskKind[]; signal: AbortSignal },
  answer: (ask: Ask) => Promise<unknown>,
): Promise<void> {
  while (!signal.aborted) {
    const claimed = await client
      .call("ask_claim_next", { repo, kinds, wait_seconds: 30 }, { signal })
      .catch((error) => {
        if (!signal.aborted) throw error;
      });
    if (claimed?.ask) await answer(claimed.ask);
  }
}

/** Has each task add its line to a file, with scripted workers and one reviewer, until all have landed. */
async function costOf(
  server: Server,
  name: string,
  fileOf: (task: number) => string,
  withPaths: boolean,
): Promise<Cost> {
  const { client } = server;
  const numbers = [...Array(TASKS).keys()];
  const { repo } = await host(server, name, new Map(numbers.map((task) => [fileOf(task), "# Log\n"])));
  await readRung(server, repo, "_repo");
  const cost = { runs: 0, reviews: 0 };
  const ending = new AbortController();
  const { signal } = ending;
  const work = (worker: Client): Promise<void> =>
    serveAsks(worker, { repo, kinds: ["work", "resolve_conflict"], signal }, async ({ id: ask, payload, claim }) => {
      const [line, path] = [String(payload.description), fileOf(Number(payload.description))];
      const { commit: base, content } = await worker.call("file_read", { repo, path, commit: claim?.on?.head });
      await sleep(RUN_MS);
      cost.runs++;
      await worker.call("changeset_submit", {
        repo,
        ask,
        base,
        message: line,
        files: [{ path, content: `${content}${line}\n` }],
      });
    });
  const review = serveAsks(client, { repo, kinds: ["changeset_review"], signal }, async ({ id: ask }) => {
    await sleep(REVIEW_MS);
    cost.reviews++;
    await client.call("ask_answer", { repo, ask, action: "grant" });
  });
  const serving = Promise.all([
    review,
    ...[...Array(WORKERS).keys()].map((number) => work(client.as(`worker-${number}`))),
  ]);
  const tasks = numbers.map((task) => ({
    key: `${task}`,
    description: `${task}`,
    ...(withPaths && { paths: [fileOf(task)] }),
  }));
  const rate = await rateOf(TASKS, async () => {
    await client.call("ask_import", { repo, tasks });
    while ((await client.call("repo_status", { repo })).tasks.landed < TASKS) await Promise.race([serving, sleep(20)]);
  }).finally(() => ending.abort());
  await serving;
  for (const path of new Set(numbers.map(fileOf))) {
    const added = (await client.call("file_read", { repo, path })).content.trimEnd().split("\n").slice(1).map(Number);
    assert.deepEqual(
      added.sort((a, b) => a - b),
      numbers.filter((task) => fileOf(task) === path),
    );
  }
  return { ...cost, rate };
}

export const collisions: Scenario = {
  name: "collisions",
  work: `${TASKS} tasks on one file, ${WORKERS} workers: runs and reviews with paths, and without`,
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const named = await costOf(server, "named", () => "LOG.md", true);
      const unnamed = await costOf(server, "unnamed", () => "LOG.md", false);
      const text = ({ runs, reviews }: Omit<Cost, "rate">): string => `${runs} and ${reviews}`;
      const isWithin = (cost: Cost, most: Omit<Cost, "rate">): boolean =>
        cost.runs <= most.runs && cost.reviews <= most.reviews;
      return {
        measured: `${text(named)}; ${text(unnamed)}`,
        target: `${text(ONE_FILE.withPaths)}; ${text(ONE_FILE.without)}`,
        met: isWithin(named, ONE_FILE.withPaths) && isWithin(unnamed, ONE_FILE.without),
      };
    }),
};

export const separate: Scenario = {
  name: "separate",
  work: `${TASKS} tasks on separate files, whose paths are compared with the work in flight`,
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const rates: [named: number[], unnamed: number[]] = [[], []];
      for (let round = 0; round < 3; round++)
        for (const [index, withPaths] of [true, false].entries())
          rates[index]?.push(
            (await costOf(server, `separate-${round}-${index}`, (task) => `${task}.md`, withPaths)).rate,
          );
      return compared(median(rates[0]), { name: "with no paths", rate: median(rates[1]), times: SEPARATE_TIMES });
    }),
};
