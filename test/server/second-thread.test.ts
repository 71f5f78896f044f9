import { mkdirSync, writeFileSync } from "node:fs";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { BLANK_SETTINGS } from "../../src/engine/schema/repo-row.ts";
import { Load, Pacing } from "../../src/hosts/pacing.ts";
import { secondThread } from "../../src/hosts/second-thread.ts";
import { DEFAULT_LIMITS } from "../../src/protocol/limits.ts";
import { createSandbox, ZZ } from "../support/cli.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";

function threadOn({ home }, script = ZZ) {
  const faults = [];
  const thread = secondThread(script, { home, limits: DEFAULT_LIMITS }, new Load(), (error) => faults.push(error));
  onTestFinished(async () => {
    await thread.close();
    expect(faults).toEqual([]);
  });
  return thread;
}

test("with a second thread, a landing is found by search, and a setting is in the checkpoint once it is answered", async () => {
  const world = await createWorld();
  await world.stop();
  const { url } = await world.start({ threadScript: ZZ });
  const ada = world.member(world.ada, url);
  const { head: base } = await ada.call("repo_get");
  const files = [{ path: "tides.js", content: "export function predictTides() {}\n" }];
  await ada.approve(await ada.call("changeset_submit", { base, message: "Predict tides", files }));
  await ada.call("queue_drain");

  const { items } = await ada.call("ladder_search", { query: "tides", kinds: ["file"] });
  expect(items.map(({ path }) => path)).toEqual(["tides.js"]);
  await ada.call("repo_update", { description: "Knows the sea" });
  const found = await world.sandbox.git(["grep", "-l", "Knows the sea", "origin/zz-meta"], { cwd: await ada.clone() });
  expect(found).toContain(".zz/");
});

test("a thread that can't reach the database says so, and not just that it ended", async () => {
  const { home, path } = createSandbox();
  mkdirSync(`${home}/state`, { recursive: true });
  writeFileSync(`${home}/state/database-url`, `postgres:///zz?host=${path("no-socket-here")}`);
  await refused(threadOn({ home }).run("ladder", {}), 503, "database_unreachable");
});

test("a refusal crosses between the threads as a refusal, and a fault as an error", async () => {
  const world = await createWorld({ files: null });
  const thread = threadOn(world.sandbox);
  const gone = { id: "gone", slug: REPO, folder: REPO, default_branch: "main", settings: BLANK_SETTINGS };
  await refused(thread.run("ladder", gone), 404, "repo_not_found");
  await expect(thread.run("no such work", {})).rejects.toThrow(/some feature does the work no such work/);
});

test("when the thread dies, its callers hear why, and the next call starts another", async () => {
  const sandbox = createSandbox();
  const script = sandbox.path("thread.cjs");
  writeFileSync(
    script,
    `const { parentPort } = require("node:worker_threads");
    parentPort.on("message", (request) => {
      if (request === "close") parentPort.close();
      else if (request.name === "die") throw new Error("Out of memory");
      else if (request.name === "echo") parentPort.postMessage({ id: request.id, result: request.input });
    });`,
  );
  const thread = threadOn(sandbox, script);
  const outcomes = await Promise.allSettled([thread.run("never answered", {}), thread.run("die", {})]);
  expect(outcomes.map(({ reason }) => reason.cause.message)).toEqual(["Out of memory", "Out of memory"]);
  expect(await thread.run("echo", "again")).toBe("again");
});

test("the second thread rests while the server is busy, but not while a request waits for it, and not for ever", async () => {
  const load = new Load();
  let isServing = true;
  onTestFinished(() => {
    isServing = false;
    load.stopSampling();
  });
  void (async () => {
    while (isServing) await load.write(() => sleep(10));
  })();
  load.startSampling();
  await eventually(() => load.shared[0]).toBe(1);
  const pacing = new Pacing(load.shared);

  const resting = pacing.rest().then(() => "rested");
  expect(await Promise.race([resting, sleep(100, "resting")])).toBe("resting");
  expect(await load.hurry(Promise.race([resting, sleep(5_000, "resting", { ref: false })]))).toBe("rested");
  // A rest is as long as the work before it has earned, so this one ends although the server is still busy.
  await pacing.rest();
  expect(load.shared[0]).toBe(1);
});

test("the second thread's write lets a waiting write of the server go first, but does not wait for a stuck one", async () => {
  const load = new Load();
  const pacing = new Pacing(load.shared);
  const order = [];
  await Promise.all([
    load.write(() => setImmediate().then(() => order.push("server"))),
    pacing.write(async () => order.push("second")),
  ]);
  expect(order).toEqual(["server", "second"]);

  void load.write(() => new Promise(() => {}));
  expect(await pacing.write(async () => "written")).toBe("written");
});
