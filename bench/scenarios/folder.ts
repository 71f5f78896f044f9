import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { checkCommit } from "../../src/folders/check.ts";
import { openMachine } from "../../src/folders/machine.ts";
import { median, type Scenario } from "../scenario.ts";
import { git } from "../stock-git.ts";

const ROUNDS = 5;
const MAX_ADDED_MS = 1_000;

/** The command prints its own time, so that starting the sandbox counts as zz's. */
function timed(command: string): string {
  return `bash -c 'TIMEFORMAT="Took %R seconds"; time ${command}'`;
}

export const folder: Scenario = {
  name: "folder",
  work: "What zz adds to `npm install` and `npm test`, in a new folder and the sandbox",
  optIn: true,
  async run(dir) {
    const { ZZ_BENCH_PROJECT: source } = process.env;
    assert.ok(source, "Set ZZ_BENCH_PROJECT to the path of a git checkout.");
    const project = join(dir, "project.git");
    git(dir, ["clone", "--bare", resolve(source), project]);
    const commit = git(project, ["rev-parse", "HEAD"]);
    const default_branch = git(project, ["symbolic-ref", "--short", "HEAD"]);
    const repo = { slug: "ada@example.com/project", name: "project", default_branch, created_at: "" };
    const env = { ...process.env, ZZ_WORK: join(dir, "work") };
    const machine = await (await openMachine({ home: join(dir, "home"), env, wanted: true }))(repo);
    const suite = { setup: timed("npm install"), keep: [], checks: [{ name: "test", run: timed("npm test") }] };

    async function checkOnce(): Promise<{ allMs: number; ownMs: number }> {
      let output = "";
      const startMs = performance.now();
      const { failure } = await checkCommit({
        machine,
        repo,
        commit,
        suite,
        base: commit,
        purpose: "queue",
        access: { url: project },
        signal: new AbortController().signal,
        onOutput: (text) => (output += text),
      });
      const allMs = performance.now() - startMs;
      assert.equal(failure, null);
      const seconds = [...output.matchAll(/^Took ([\d.]+) seconds$/gm)].map(([, time]) => Number(time));
      assert.equal(seconds.length, 2);
      return { allMs, ownMs: 1_000 * seconds.reduce((sum, time) => sum + time) };
    }

    // The first run fetches the repo and fills the download caches.
    await checkOnce();
    const runs = [];
    for (let round = 0; round < ROUNDS; round++) runs.push(await checkOnce());
    const addedMs = median(runs.map(({ allMs, ownMs }) => allMs - ownMs));
    const ownMs = median(runs.map((run) => run.ownMs));
    return {
      measured: `${addedMs.toFixed(0)} ms`,
      against: `${ownMs.toFixed(0)} ms in the commands`,
      ratio: `${(addedMs / ownMs).toFixed(2)} x`,
      target: `${MAX_ADDED_MS} ms or less`,
      met: addedMs <= MAX_ADDED_MS,
    };
  },
};
