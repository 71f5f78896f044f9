import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import type { Client } from "../../src/client/client.ts";
import { targetOn } from "../database.ts";
import { host } from "../hosted-repo.ts";
import { leanClient } from "../lean-client.ts";
import { compared, inParallel, median, rateOf, type Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { generateFiles } from "../workload.ts";

const CLIENTS = 64;
const TASKS = 2_000;
const ROUNDS = 5;

/** Requests a second. */
function rateAt(client: Client, repo: string): Promise<number> {
  return rateOf(3 * TASKS, () =>
    inParallel([...Array(TASKS).keys()], CLIENTS, async (number) => {
      const payload = { description: `Task ${number}` };
      const { id: ask } = await client.call("ask_post", { repo, kind: "work", payload });
      await client.call("ask_claim", { repo, ask });
      await client.call("ask_answer", { repo, ask, action: "complete" });
    }),
  );
}

export const writes: Scenario = {
  name: "writes",
  work: `Durable post, claim and answer requests; ${CLIENTS} clients`,
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const { repo } = await host(server, "writes", generateFiles(10));
      const bare = spawn(process.execPath, ["bench/dist/bare-server.js", join(dir, "bare.db")]);
      const [ours, theirs]: [number[], number[]] = [[], []];
      try {
        const bareClient = leanClient(String(await once(bare.stdout, "data")).trim(), server.token);
        for (let round = 0; round < ROUNDS; round++) {
          theirs.push(await rateAt(bareClient, repo));
          ours.push(await rateAt(server.client, repo));
          // Write the checkpoint now, so that it does not run during the bare route's turn.
          await server.client.call("repo_export", { repo });
        }
      } finally {
        bare.kill();
      }
      assert.equal((await server.client.call("repo_status", { repo })).tasks.closed, ROUNDS * TASKS);
      const times = targetOn({ sqlite: 0.4, postgres: 0.2 });
      return compared(median(ours), { name: "a bare route", rate: median(theirs), times });
    }),
};
