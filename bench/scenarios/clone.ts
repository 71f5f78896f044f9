import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { gitUrl, type Hosted, host } from "../hosted-repo.ts";
import { medianMsOfEach, type Scenario, within } from "../scenario.ts";
import { type Server, withServer } from "../server.ts";
import { CLEAN_ENV, git } from "../stock-git.ts";
import { generateFiles } from "../workload.ts";

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** The median times of cloning a repo from each of these, and last from `git daemon`, which serves a copy of it. */
export async function cloneTimes(
  server: Server,
  { repo, base }: Hosted,
  ways: ((clone: (url: string) => Promise<unknown>) => Promise<unknown>)[],
): Promise<number[]> {
  const { dir } = server;
  const port = await freePort();
  // This waits for the Ladder to be written, so that it takes no time from either side.
  await server.client.call("repo_export", { repo });
  git(dir, ["clone", "--quiet", "--mirror", gitUrl(server, repo), "served/repo"]);
  const serving = [
    "--verbose",
    "--export-all",
    "--listen=127.0.0.1",
    `--port=${port}`,
    `--base-path=${join(dir, "served")}`,
  ];
  const daemon = spawn(join(git(dir, ["--exec-path"]), "git-daemon"), serving, { env: CLEAN_ENV });
  const clones: string[] = [];
  function clone(url: string): Promise<unknown> {
    clones.push(mkdtempSync(join(dir, "clone-")));
    return promisify(execFile)("git", ["clone", "--quiet", url, clones.at(-1) as string], { env: CLEAN_ENV });
  }
  try {
    await once(daemon.stderr, "data");
    const times = await medianMsOfEach(15, [
      ...ways.map((way) => () => way(clone)),
      () => clone(`git://127.0.0.1:${port}/repo`),
    ]);
    for (const folder of clones) assert.equal(git(folder, ["rev-parse", "HEAD"]), base);
    return times;
  } finally {
    daemon.kill();
  }
}

export const clone: Scenario = {
  name: "clone",
  work: "Clone a private repo of 5,000 files over HTTP",
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const hosted = await host(server, "clone", generateFiles(5_000));
      const [ms, daemonMs] = await cloneTimes(server, hosted, [(clone) => clone(gitUrl(server, hosted.repo))]);
      return within(ms as number, { name: "git daemon", ms: daemonMs as number, times: 1.2 });
    }),
};
