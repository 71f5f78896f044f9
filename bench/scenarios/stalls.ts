import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../src/client/client.ts";
import { host } from "../hosted-repo.ts";
import { leanClient } from "../lean-client.ts";
import { inParallel, type Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { startProbe } from "../stall-probe.ts";
import { generateFiles } from "../workload.ts";

const BACKLOG = 100_000;
/** How many tasks wait for one other, and how many have the same `not_before`. */
const TOGETHER = 10_000;
const LANES = 100;
const CLAIMS = 500;
const TARGET_MS = 100;

function tasksOf<More>(prefix: string, length: number, more: (at: number) => More) {
  return Array.from({ length }, (_, at) => ({ key: `${prefix}${at}`, description: `Fix widget ${at}`, ...more(at) }));
}

async function untilReady(client: Client, repo: string, ready: number): Promise<void> {
  for (let tries = 0; (await client.call("repo_status", { repo })).ready !== ready; tries++) {
    assert(tries < 600, `${ready} tasks become ready`);
    await sleep(100);
  }
}

export const stalls: Scenario = {
  name: "stalls",
  work: "The longest that a small write or a read waits behind another request, at 100,000 tasks",
  optIn: true,
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const { client } = server;
      const { repo } = await host(server, "stalls", generateFiles(10));
      const waits = new Map<string, { write: number; read: number }>();
      async function behind(name: string, work: () => Promise<unknown>): Promise<void> {
        const probe = await startProbe(server, repo);
        await work().finally(async () => waits.set(name, await probe.stop()));
        console.error(
          `  ${name}: a write ${waits.get(name)?.write.toFixed(0)} ms, a read ${waits.get(name)?.read.toFixed(0)} ms`,
        );
      }
      const expectReady = async (ready: number): Promise<void> =>
        assert.equal((await client.call("repo_status", { repo })).ready, ready);

      await client.call("lane_create", { repo, id: "big", name: "Big", objective: "Hold the backlog" });
      for (let at = 0; at < LANES; at++)
        await client.call("lane_create", { repo, origin: "big", name: `Part ${at}`, objective: "Be one of many" });
      const { username, token } = await client.call("account_create", { username: "docs@example.com" });
      await client.call("role_grant", { repo, principal: username, role: "contributor", paths: ["docs/**"] });
      const backlog = tasksOf("b", BACKLOG, () => ({ priority: 1, paths: ["src/**"] }));
      await behind("an import", async () => {
        const { added } = await client.call("ask_import", { repo, lane: "big", tasks: backlog });
        assert.equal(new Set(added.map(({ id }) => id)).size, BACKLOG);
      });
      // The checkpoint would otherwise start by itself, and be charged to whichever request came next.
      await behind("its checkpoint", () => client.call("repo_export", { repo }));
      await inParallel([...Array(CLAIMS).keys()], 16, (at) =>
        client.as(`worker-${at}`).call("ask_claim_next", { repo, ttl_seconds: 3_600 }),
      );
      const idle = BACKLOG - CLAIMS;
      await expectReady(idle);

      await behind("a worker that can take nothing", async () => {
        for (const mine of [true, false])
          assert.equal((await leanClient(server.url, token).call("ask_claim_next", { repo, mine })).ask, null);
      });

      const order = { repo, lane: "big", reason: "A drill" };
      await behind("a HOLD", () => client.call("hold", order));
      await expectReady(0);
      await behind("a claim past a held Lane", async () => {
        const { id } = await client.call("ask_post", { repo, kind: "work", payload: { description: "Not held" } });
        assert.equal((await client.call("ask_claim_next", { repo })).ask?.id, id);
      });
      await behind("a RESUME", () => client.call("resume", order));
      await expectReady(idle);
      await behind("a STOP", () => client.call("stop", order));
      await expectReady(0);
      await behind("a DROP", async () => assert.equal((await client.call("drop", order)).claims.length, CLAIMS));
      await client.call("resume", order);
      await expectReady(BACKLOG);

      const dependents = tasksOf("d", TOGETHER + 1, (at) => ({ after: at > 0 ? ["d0"] : [] }));
      const [awaited] = (await client.call("ask_import", { repo, tasks: dependents })).added;
      await behind("an Answer that 10,000 tasks wait for", async () => {
        await client.call("ask_answer", { repo, ask: awaited?.id as string, action: "complete" });
        await untilReady(client, repo, BACKLOG + TOGETHER);
      });

      const dueMs = Date.now() + 15_000;
      const delayed = tasksOf("t", TOGETHER, () => ({ not_before: new Date(dueMs).toISOString() }));
      await client.call("ask_import", { repo, tasks: delayed });
      await expectReady(BACKLOG + TOGETHER);
      await sleep(dueMs - Date.now() - 500);
      await behind("10,000 timers", () => untilReady(client, repo, BACKLOG + 2 * TOGETHER));

      const worstOf = (kind: "write" | "read"): [string, number] =>
        [...waits].map(([name, each]): [string, number] => [name, each[kind]]).reduce((a, b) => (b[1] > a[1] ? b : a));
      const [write, read] = [worstOf("write"), worstOf("read")];
      return {
        measured: `a write ${write[1].toFixed(0)} ms behind ${write[0]}, a read ${read[1].toFixed(0)} ms behind ${read[0]}`,
        target: `under ${TARGET_MS} ms`,
        met: Math.max(write[1], read[1]) < TARGET_MS,
      };
    }),
};
