import assert from "node:assert/strict";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LONG_WAIT_SECONDS } from "../../src/client/client.ts";
import { IDLE_WAIT_SECONDS, lengthening } from "../../src/worker/idle-waits.ts";
import { AGENTS, connectAgents } from "../agents.ts";
import { host } from "../hosted-repo.ts";
import type { Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { cpuSeconds } from "../usage.ts";
import { generateFiles } from "../workload.ts";

const MAX_PERCENT = 2;
const WAITS = [LONG_WAIT_SECONDS, IDLE_WAIT_SECONDS];
const QUIET_MS = 3_000;
const MOST_LOOKS = 6;
const QUIET_CPU_SECONDS = 0.02;

/** A server that is being profiled is never quiet, so the wait has an end. */
async function untilQuiet(pid: number): Promise<void> {
  for (let looks = 0; looks < MOST_LOOKS; looks++) {
    const before = cpuSeconds(pid);
    await sleep(QUIET_MS);
    if (cpuSeconds(pid) - before <= QUIET_CPU_SECONDS) return;
  }
}

export const idle: Scenario = {
  name: "idle",
  work: `${AGENTS} Agents wait for work, and then one task is posted`,
  optIn: true,
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const { repo } = await host(server, "idle", generateFiles(10));
      const done = new AbortController();
      const { signal } = done;
      setMaxListeners(0, signal);
      let replies = 0;
      const waiting = (await connectAgents(server, AGENTS)).map(async ({ client }) => {
        const wait = lengthening(async (wait_seconds) => {
          const { ask } = await client.call("ask_claim_next", { repo, wait_seconds, kinds: ["work"] }, { signal });
          return ask?.id;
        });
        for (; ; replies++) {
          const id = await wait();
          if (id) return id;
        }
      });
      const first = Promise.race(waiting);
      const ended = Promise.allSettled(waiting);
      await untilQuiet(server.pid);
      // Whole waits, so that every Agent's asking again is counted.
      const percents: number[] = [];
      let before = cpuSeconds(server.pid);
      for (const seconds of WAITS) {
        while (replies < AGENTS * (percents.length + 1)) await Promise.race([sleep(1_000), first]);
        await untilQuiet(server.pid);
        const now = cpuSeconds(server.pid);
        percents.push((100 * (now - before)) / seconds);
        before = now;
      }
      const [atFirst, percent] = percents as [number, number];
      assert.equal(replies, AGENTS * WAITS.length);

      const { id } = await server.client.call("ask_post", { repo, kind: "work", payload: { description: "One" } });
      assert.equal(await first, id);
      await sleep(1_000);
      done.abort();
      const woken = (await ended).filter(({ status }) => status === "fulfilled").length;
      const wakes = woken + replies - AGENTS * WAITS.length;
      return {
        measured: `${percent.toFixed(1)}% of a core (${atFirst.toFixed(1)}% in the first wait), ${wakes} woken`,
        target: `under ${MAX_PERCENT}%, 1 woken`,
        met: percent < MAX_PERCENT && wakes === 1,
      };
    }),
};
