import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, lstatSync, mkdirSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { clearAbandoned } from "../../src/adapters/git/locks.ts";
import { HOST, OWNER } from "../../src/git/liveness.ts";
import { createWorld, REPO } from "../support/world.ts";
import { dirOf } from "./support.ts";

const onLinux = test.runIf(process.platform === "linux");
/** This process's id, as an earlier process had it. */
const DEAD = `${HOST}.${process.pid}.1`;

/** A real git, paused while it holds the default branch's lock. */
async function holdMain(world) {
  const head = await world.head();
  const git = spawn("git", ["--git-dir", dirOf(world), "update-ref", "--stdin"]);
  onTestFinished(() => git.kill("SIGKILL"));
  git.stdin.write(`start\nupdate refs/heads/main ${head} ${head}\nprepare\n`);
  for (let said = ""; !said.includes("prepare: ok"); ) said += await once(git.stdout, "data");
  return { lock: join(dirOf(world), "refs/heads/main.lock"), kill: () => git.kill("SIGKILL") && once(git, "exit") };
}

onLinux(
  "a start clears what dead processes left, however new, and keeps what live ones hold, however old",
  async () => {
    const world = await createWorld();
    const { lock, kill } = await holdMain(world);
    await world.stop();
    const at = (name) => join(dirOf(world), name);
    const [live, dead] = [OWNER, DEAD].map((owner) => at(`zz-incoming-${owner}-abcdef`));
    for (const folder of [live, dead]) mkdirSync(folder);
    for (const path of [lock, live]) utimesSync(path, 0, 0);
    await (await world.start()).stop();
    expect([lock, live, dead].map(existsSync)).toEqual([true, true, false]);

    await kill();
    utimesSync(lock, new Date(), new Date());
    writeFileSync(at("packed-refs.lock"), "");
    symlinkSync(DEAD, at("zz-upkeep.lock"));
    mkdirSync(at("objects/tmp_objdir-incoming-abcdef"));
    await world.start();
    const left = [lock, ...["packed-refs.lock", "zz-upkeep.lock", "objects/tmp_objdir-incoming-abcdef"].map(at)];
    expect(left.filter((path) => lstatSync(path, { throwIfNoEntry: false }))).toEqual([]);
  },
);

onLinux("the first local write to meet a dead process's lock clears it", async () => {
  const world = await createWorld();
  const change = await world.ada.submit({ a: "a\n" });
  const { kill } = await holdMain(world);
  await world.stop();
  await kill();
  await world.sandbox.ok(["review", change.id, "--approve", "-R", REPO]);
  expect(await world.sandbox.git(["show", "main:a"], { cwd: dirOf(world) })).toBe("a");
});

test("where another host shares the folder, age decides", async () => {
  const world = await createWorld();
  await world.stop();
  writeFileSync(dirOf(world, ".hosts/elsewhere"), "");
  const lock = join(dirOf(world), "refs/heads/main.lock");
  writeFileSync(lock, "");
  expect(await clearAbandoned(dirOf(world))).toEqual([]);
  utimesSync(lock, 0, 0);
  expect(await clearAbandoned(dirOf(world))).toEqual([lock]);
});
