import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { repoWithTasks } from "../many-tasks.ts";
import { medianMsOfEach, type Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { CLEAN_ENV } from "../stock-git.ts";

const MAX_RATIO = 1.5;

export const flat: Scenario = {
  name: "flat",
  work: "ask_claim_next, ask_list and zz status at 100,000 Asks",
  optIn: true,
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const { client } = server;
      const repos = [await repoWithTasks(server, 100_000), await repoWithTasks(server, 1_000)];
      const env = { ...CLEAN_ENV, HOME: dir, ZZ_URL: server.url, ZZ_TOKEN: server.token };
      const status = (repo: string): string =>
        String(execFileSync(process.execPath, [resolve("dist/zz.js"), "status", "-R", repo], { cwd: dir, env }));
      const timed = (rounds: number, work: (repo: string) => Promise<void>): Promise<number[]> =>
        medianMsOfEach(
          rounds,
          repos.map((repo) => () => work(repo)),
        );
      const pairs = [
        await timed(300, async (repo) => assert((await client.call("ask_claim_next", { repo })).ask)),
        await timed(300, async (repo) => assert.equal((await client.call("ask_list", { repo })).items.length, 50)),
        await timed(20, async (repo) => assert.match(status(repo), /open/)),
      ] as [number, number][];
      const ratios = pairs.map(([large, small]) => large / small);
      return {
        measured: `${pairs.map(([large]) => large.toFixed(1)).join(", ")} ms`,
        against: `${pairs.map(([, small]) => small.toFixed(1)).join(", ")} ms at 1,000`,
        ratio: `${ratios.map((ratio) => ratio.toFixed(2)).join(", ")} x`,
        target: `within ${MAX_RATIO} x`,
        met: ratios.every((ratio) => ratio <= MAX_RATIO),
      };
    }),
};
