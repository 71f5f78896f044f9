import assert from "node:assert/strict";
import { AGENTS } from "../agents.ts";
import { CLIENTS, host } from "../hosted-repo.ts";
import { inParallel, type Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { connectFleet, stopFleet } from "../stopping.ts";
import { peakMemoryMib, untilQuiet } from "../usage.ts";
import { generateFiles } from "../workload.ts";

const wait_seconds = 300;

export const stop: Scenario = {
  name: "stop",
  work: `${AGENTS} Agents wait, half for work and half on their claims, and all are stopped`,
  optIn: true,
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const { repo } = await host(server, "stop", generateFiles(10));
      const agents = await connectFleet(server, repo);
      const waits: Promise<unknown>[] = [];
      await inParallel(agents.slice(0, AGENTS / 2), CLIENTS, async ({ client }) => {
        const { id: ask } = await client.call("ask_post", { repo, kind: "work", payload: { description: "Work" } });
        await client.call("ask_claim", { repo, ask });
        waits.push(client.call("ask_renew", { repo, ask, wait_seconds }));
      });
      for (const { client } of agents.slice(AGENTS / 2))
        waits.push(client.call("ask_claim_next", { repo, kinds: ["work"], wait_seconds }));
      await untilQuiet(server.pid);
      const { heard, measured, ...result } = await stopFleet(server, repo, waits);
      assert.equal(heard, AGENTS);
      return { ...result, measured: `${measured}; ${peakMemoryMib(server.pid)} MiB` };
    }),
};
