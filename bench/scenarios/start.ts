import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join, resolve } from "node:path";
import { POSTGRES_URL } from "../database.ts";
import { medianMsOfEach, type Scenario, within } from "../scenario.ts";
import { withServer } from "../server.ts";
import { CLEAN_ENV, git, PERSON, repoWith } from "../stock-git.ts";
import { generateFiles } from "../workload.ts";

const TASKS = 10;

export const start: Scenario = {
  name: "start",
  work: "A local zz ask list, from start to exit",
  async run(dir) {
    const cwd = join(dir, "checkout");
    git(dir, ["clone", repoWith(dir, generateFiles(100)), cwd]);
    git(cwd, ["config", "user.email", PERSON.email]);
    // A home that a server has used remembers its database.
    if (POSTGRES_URL) await withServer(dir, [], async () => {});
    const env = { ...CLEAN_ENV, HOME: dir, ...(POSTGRES_URL && { ZZ_HOME: join(dir, "home") }) };
    const node = (...args: string[]): string => String(execFileSync(process.execPath, args, { cwd, env }));
    const zz = (...args: string[]): string => node(resolve("dist/zz.js"), ...args);
    zz("init");
    for (let task = 0; task < TASKS; task++) zz("repo", "ask", `Task ${task}`);
    const [ms, bareMs] = await medianMsOfEach(41, [
      () => assert.equal(zz("ask", "list").match(/Task \d/g)?.length, TASKS),
      () => node("-e", "0"),
    ]);
    return within(ms as number, { name: "node -e 0", ms: bareMs as number, times: 5 });
  },
};
