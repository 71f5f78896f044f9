import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { LONG_WAIT_SECONDS } from "../../src/client/client.ts";
import { IDLE_WAIT_SECONDS, withLongerIdleWaits } from "../../src/worker/idle-waits.ts";
import { AGENTS } from "../agents.ts";
import { host } from "../hosted-repo.ts";
import type { Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { connectFleet, stopFleet } from "../stopping.ts";
import { cpuSeconds, peakMemoryMib, untilQuiet } from "../usage.ts";
import { generateFiles } from "../workload.ts";

const MAX_PERCENT = 2;
const WAITS = [LONG_WAIT_SECONDS, IDLE_WAIT_SECONDS];

export const idle: Scenario = {
  name: "idle",
  work: `${AGENTS} Agents wait for work, one task is posted, and then all are stopped`,
  optIn: true,
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const { repo } = await host(server, "idle", generateFiles(10));
      let replies = 0;
      const waiting = (await connectFleet(server, repo)).map(async ({ client }) => {
        const wait = withLongerIdleWaits(async (wait_seconds) => {
          const { ask } = await client.call("ask_claim_next", { repo, wait_seconds, kinds: ["work"] });
          return ask?.id;
        });
        for (; ; replies++) {
          const id = await wait();
          if (id) return id;
        }
      });
      const first = Promise.race(waiting);
      await untilQuiet(server.pid);
      // Measure over whole waits, so that the cost of every Agent's next request is included.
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
      const woken = replies - AGENTS * WAITS.length;
      const stop = await stopFleet(server, repo, waiting);
      const wakes = woken + AGENTS - stop.heard;
      const cpu = `${percent.toFixed(1)}% of a core (${atFirst.toFixed(1)}% in the first wait)`;
      return {
        measured: `${cpu}, ${peakMemoryMib(server.pid)} MiB, ${wakes} woken; ${stop.measured}`,
        target: `under ${MAX_PERCENT}%, 1 woken; ${stop.target}`,
        met: percent < MAX_PERCENT && wakes === 1 && stop.met,
      };
    }),
};
