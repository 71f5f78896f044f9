import assert from "node:assert/strict";
import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { HOLD_BACK, host, propose, release, verify } from "../hosted-repo.ts";
import type { Scenario } from "../scenario.ts";
import { type Server, withServer } from "../server.ts";
import { type Change, generateFiles, separateChanges } from "../workload.ts";

const QUEUED = 64;
const BAD_POSITIONS = [0, 1, 21, 32, 62, 63];
const MAX_RUNS = 14;

function tallies(dir: string): string {
  const folder = join(dir, "runs");
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** Returns how many times the check ran. The check appends a byte to a file on each run. */
async function runsWithBadAt(server: Server, position: number): Promise<number> {
  const { files, changes, after } = separateChanges(generateFiles(500), QUEUED - 1);
  const bad: Change = { path: "broken", content: "This file fails the check.\n" };
  const tally = join(tallies(server.dir), String(position));
  const checks = [{ name: "test", run: `printf . >> '${tally}' && test ! -e ${bad.path}` }];
  const hosted = await host(server, `bad-at-${position}`, files, { ...HOLD_BACK, checks });
  const ids = await propose(server, hosted, changes.toSpliced(position, 0, bad), 1);
  await release(server, hosted);

  await verify(server, hosted, ids.toSpliced(position, 1), after(changes.length));
  const culprit = await server.client.call("changeset_get", { repo: hosted.repo, changeset: ids[position] as string });
  assert.equal(culprit.state, "failed_checks");
  return statSync(tally).size;
}

export const checks: Scenario = {
  name: "checks",
  work: `Check ${QUEUED} changes, one of them bad`,
  run: (dir) =>
    withServer(dir, ["--run-checks", "--sandbox-write", tallies(dir)], async (server) => {
      let worst = 0;
      for (const position of BAD_POSITIONS) worst = Math.max(worst, await runsWithBadAt(server, position));
      return { measured: `${worst} runs`, target: `${MAX_RUNS} or fewer`, met: worst <= MAX_RUNS };
    }),
};
