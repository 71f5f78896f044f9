import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { HOLD_BACK, host, propose, readRung, release, verify } from "../hosted-repo.ts";
import { rateOf, type Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { generateFiles, separateChanges } from "../workload.ts";

const QUEUED = 200;
const BAD = 10;
const RUNNERS = 4;
const TIMES = 2.5;
const CHECKS = [{ name: "test", run: "sleep 2 && test ! -e broken" }];

/** Scattered at random, and the same in every run. */
function badPositions(): number[] {
  const rankOf = (position: number): number => createHash("sha256").update(`${position}`).digest().readUInt32BE();
  const shuffled = [...Array(QUEUED).keys()].sort((a, b) => rankOf(a) - rankOf(b));
  return shuffled.slice(0, BAD).sort((a, b) => a - b);
}

/** How long a server with this many runners takes to land every good change, and to send back every bad one. */
function secondsWith(dir: string, runners: number): Promise<number> {
  const flags = runners === 1 ? ["--run-checks"] : ["--run-checks", `--parallel-checks=${runners}`];
  return withServer(dir, flags, async (server) => {
    const { files, changes, after } = separateChanges(generateFiles(500), QUEUED - BAD);
    const positions = badPositions();
    const all = [...changes];
    for (const position of positions) all.splice(position, 0, { path: `broken/${position}`, content: "It fails.\n" });
    const hosted = await host(server, `runners-${runners}`, files, { ...HOLD_BACK, checks: CHECKS });
    const { repo } = hosted;
    const ids = await propose(server, hosted, all, 1);
    await readRung(server, repo, "_repo");

    const rate = await rateOf(1, async () => {
      await release(server, hosted);
      for (let waiting = QUEUED; waiting > 0; ) {
        const queue = await server.client.call("queue_drain", { repo });
        assert.equal(queue.waits_for, null);
        ({ waiting } = queue);
      }
    });

    const good = ids.filter((_, position) => !positions.includes(position));
    await verify(server, hosted, good, after(changes.length));
    for (const position of positions) {
      const { state } = await server.client.call("changeset_get", { repo, changeset: ids[position] as string });
      assert.equal(state, "failed_checks");
    }
    return 1 / rate;
  });
}

export const runners: Scenario = {
  name: "runners",
  work: `Check ${QUEUED} changes, ${BAD} of them bad, with a 2-second check and ${RUNNERS} runners`,
  optIn: true,
  async run(dir) {
    const several = await secondsWith(dir, RUNNERS);
    const one = await secondsWith(dir, 1);
    return {
      measured: `${several.toFixed(0)} s`,
      against: `${one.toFixed(0)} s with one runner`,
      ratio: `${(one / several).toFixed(2)} x`,
      target: `${TIMES} x`,
      met: one >= TIMES * several,
    };
  },
};
