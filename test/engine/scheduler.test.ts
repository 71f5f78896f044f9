import { expect, test } from "vitest";
import { Hooks } from "../../src/engine/hooks.ts";
import { FIRST_USE_CHECKS } from "../../src/engine/runtime/read-only.ts";
import { Scheduler } from "../../src/engine/runtime/scheduler.ts";
import { Changes } from "../../src/engine/store/changes.ts";
import { SERVER_DUTIES } from "../../src/hosts/duties.ts";

/** A scheduler over two repos and no database. Each job is logged as "name repo" when it starts. */
async function schedule(jobs, { duties = SERVER_DUTIES, undone = [], readOnly = [] } = {}) {
  const world = { nowMs: 1_000, ran: [], errors: [], alarms: [], repos: ["a", "b"], undone };
  const repos = {
    withId: async (id) => (world.repos.includes(id) ? { id } : undefined),
    all: async () => world.repos.map((id) => ({ id })),
    undoneWork: async (kinds, byMs, repoId) =>
      world.undone.filter(
        (work) => kinds.includes(work.kind) && work.dueMs <= byMs && (repoId ?? work.repoId) === work.repoId,
      ),
  };
  const storage = { read: (work) => work({ repos }), listen: async () => {} };
  const changes = new Changes(storage);
  const engine = {
    store: { storage, changes },
    hooks: new Hooks([FIRST_USE_CHECKS.add(async (_, { id }) => readOnly.includes(id) && new Error("diverged"))]),
    clock: () => world.nowMs,
    closing: new AbortController().signal,
    onError: (error) => world.errors.push(error.message),
  };
  const logged = jobs.map(({ run, ...job }) => ({
    urgency: "soon",
    topics: [job.name],
    ...job,
    async run(_, repo, topics) {
      world.ran.push(`${job.name} ${repo.id}`);
      return run?.(repo.id, topics);
    },
  }));
  const scheduler = new Scheduler(engine, logged, { alarm: { set: (atMs) => world.alarms.push(atMs) }, duties });
  await scheduler.start();
  return Object.assign(world, {
    scheduler,
    commit: (repoId, topic, more) => changes.emit({ repoId, topics: new Set([topic]), ...more }),
    runAt(nowMs) {
      world.nowMs = nowMs;
      return scheduler.runDue(nowMs);
    },
  });
}

test("a commit makes the jobs that name its topic due, once however many commits there were", async () => {
  const topics = [];
  const world = await schedule([
    { name: "queue" },
    { name: "far", topics: ["far:"], run: (_, heard) => topics.push(...heard) && undefined },
  ]);
  for (const topic of ["queue", "queue", "far:1", "far:2", "other"]) world.commit("a", topic);
  expect(await world.runAt(1_000)).toBe(11_000);
  expect(world.ran).toEqual(["queue a", "far a"]);
  expect(topics).toEqual(["far:1", "far:2"]);
});

test("a job that gathers waits for a pause in the commits, but not for ever", async () => {
  const world = await schedule([{ name: "ladder", gather: { quietMs: 300, longestMs: 700 } }]);
  const wakes = [];
  for (const nowMs of [1_000, 1_250, 1_500]) {
    world.nowMs = nowMs;
    world.commit("a", "ladder");
    wakes.push(await world.runAt(nowMs));
  }
  expect(wakes).toEqual([1_300, 1_550, 1_700]);
  expect(world.ran).toEqual([]);
  await world.runAt(1_700);
  expect(world.ran).toEqual(["ladder a"]);
});

test("a gap between the commits of a queue that is still running is no pause", async () => {
  async function land() {
    world.commit("a", "ladder");
    wakes.push(await world.runAt(1_400));
  }
  const wakes = [];
  const world = await schedule([
    { name: "queue", run: land },
    { name: "ladder", urgency: "later", gather: { quietMs: 300, longestMs: 700 } },
  ]);
  world.commit("a", "queue");
  wakes.push(await world.runAt(1_000));
  expect(wakes).toEqual([1_700, 1_300]);
  expect(world.ran).toEqual(["queue a"]);
});

test("work that a dead process left is found by a later search, and timed work runs at its time", async () => {
  const world = await schedule([
    { name: "intents", undone: "intents" },
    { name: "timers", undone: "timers" },
  ]);
  await world.runAt(1_000);
  world.undone = [
    { repoId: "b", kind: "intents", dueMs: 0 },
    { repoId: "a", kind: "timers", dueMs: 12_000 },
  ];
  await world.runAt(10_999);
  expect(world.ran).toEqual([]);
  expect(await world.runAt(11_000)).toBe(12_000);
  await world.runAt(12_000);
  expect(world.ran).toEqual(["intents b", "timers a"]);
});

test("a slow job holds up no other, and is not started twice", async () => {
  let finish: () => void;
  const slow = new Promise<void>((resolve) => {
    finish = resolve;
  });
  const world = await schedule([{ name: "checks", run: () => slow }, { name: "queue" }]);
  world.commit("a", "checks");
  const first = world.runAt(1_000);
  await expect.poll(() => world.ran).toEqual(["checks a"]);
  for (const topic of ["checks", "queue"]) world.commit("a", topic);
  expect(world.alarms.at(-1)).toBe(0);
  await world.runAt(1_000);
  expect(world.ran).toEqual(["checks a", "queue a"]);
  finish();
  await first;
  expect(world.ran).toEqual(["checks a", "queue a", "checks a"]);
});

test("a job that rests runs in one repo at a time", async () => {
  function run() {
    world.nowMs += 50;
  }
  const world = await schedule([{ name: "checkpoint", restMs: (ranMs) => 10 * ranMs, run }]);
  for (const repo of ["a", "b"]) world.commit(repo, "checkpoint");
  expect(await world.runAt(1_000)).toBe(1_550);
  expect(world.ran).toEqual(["checkpoint a"]);
});

test("a failure is reported, and retried with its topics after longer and longer pauses", async () => {
  const heard = [];
  function run(_, topics) {
    heard.push([...topics]);
    if (heard.length < 3) throw new Error("broken");
  }
  const world = await schedule([{ name: "mirror", run }]);
  world.commit("a", "mirror");
  expect(await world.runAt(1_000)).toBe(6_000);
  for (const nowMs of [6_000, 15_999]) await world.runAt(nowMs);
  expect(heard).toHaveLength(2);
  await world.runAt(16_000);
  expect(heard).toEqual(Array(3).fill(["mirror"]));
  expect(world.errors).toEqual(["broken", "broken"]);
});

test("nothing runs in a repo that takes no writes, and one that is deleted under a job is no failure", async () => {
  function run() {
    world.repos = ["a"];
    throw new Error("no such folder");
  }
  const world = await schedule([{ name: "queue", run }], { readOnly: ["a"] });
  for (const repo of ["a", "b"]) world.commit(repo, "queue");
  await world.runAt(1_000);
  expect({ ran: world.ran, errors: world.errors }).toEqual({ ran: ["queue b"], errors: [] });
});

test("before a command nothing lands, so that a STOP gets ahead of the queue; after it, all that is prompt is done", async () => {
  const undone = ["a", "b"].flatMap((repoId) => ["landings", "checks"].map((kind) => ({ repoId, kind, dueMs: 0 })));
  function land() {
    world.undone = [];
    world.commit("a", "cascades");
  }
  const world = await schedule(
    [
      { name: "cascades", urgency: "first", gather: { quietMs: 100, longestMs: 100 } },
      { name: "queue", undone: "landings", run: land },
      { name: "checks", urgency: "later", undone: "checks" },
    ],
    { undone },
  );
  await world.scheduler.runDue(1_000, { repoId: "a", urgency: "first" });
  expect(world.ran).toEqual([]);
  await world.scheduler.catchUp({ id: "a" });
  expect(world.ran).toEqual(["queue a", "cascades a"]);
});

test("a process finishes before it exits only what its own commits left", async () => {
  const finished = [];
  const beforeExit = { topics: ["landed"], run: async (_, { id }) => finished.push(id) };
  const world = await schedule([{ name: "ladder", urgency: "later", beforeExit }]);
  world.commit("a", "landed");
  world.commit("b", "landed", { isForeign: true });
  await world.scheduler.beforeExit();
  expect(finished).toEqual(["a"]);
});
