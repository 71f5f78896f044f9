import { expect, onTestFinished, test, vi } from "vitest";
import { Rows } from "../../src/engine/store/rows.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";

const BACKLOG = 400;
/** Far fewer rows than the backlog has. */
const FEW = 60;

const tasksOf = (prefix, length, more = () => ({})) =>
  Array.from({ length }, (_, at) => ({ key: `${prefix}${at}`, description: `Do ${prefix}${at}`, ...more(at) }));

const idsOf = async (who, input) => (await who.call("ask_import", input)).added.map(({ id }) => id);
const openLane = (who, id, more) => who.call("lane_create", { id, name: id, objective: id, ...more });
const next = async (who, input) => (await who.call("ask_claim_next", input)).ask?.id;

async function listed({ client }, input) {
  const ids = [];
  for await (const { id } of client.list("ask_list", { repo: REPO, limit: 150, ...input })) ids.push(id);
  return ids;
}

/** Returns a function that runs some work and gives how many tasks' Asks the engine read or wrote meanwhile. */
function createTaskCounter() {
  const spies = { get: vi.spyOn(Rows.prototype, "get"), find: vi.spyOn(Rows.prototype, "find") };
  onTestFinished(() => void vi.restoreAllMocks());
  return async (work) => {
    for (const spy of Object.values(spies)) spy.mockClear();
    await work();
    const read = Object.values(spies).flatMap(({ mock }) => mock.settledResults.flatMap(({ value }) => value ?? []));
    return new Set(read.filter(({ kind }) => kind === "work").map(({ id }) => id)).size;
  };
}

async function expectIndexesToReplay(ada) {
  expect((await ada.call("repo_check", { full: true })).findings).toEqual([]);
}

test("a HOLD, a STOP, a DROP and a RESUME leave a backlog's rows alone, and it is held all the same", async () => {
  const { ada } = await createWorld();
  await openLane(ada, "big");
  await openLane(ada, "below", { origin: "big" });
  const big = await idsOf(ada, { lane: "big", tasks: tasksOf("b", BACKLOG, () => ({ priority: 5 })) });
  const blocked = await ada.post("Later", { lane: "below", depends_on: [big[9]] });
  const free = await idsOf(ada, { tasks: tasksOf("f", 3) });
  await ada.claim(big[0]);
  await ada.call("repo_export");
  const tasksRead = createTaskCounter();
  const ready = async () => (await ada.call("repo_status")).ready;

  expect(await tasksRead(() => ada.call("hold", { lane: "big" }))).toBe(1);
  expect(await tasksRead(async () => expect(await next(ada)).toBe(free[0]))).toBeLessThan(FEW);
  await refused(ada.claim(big[1]), 409, "held");
  await refused(ada.answer(big[1], "complete"), 409, "held");
  await refused(ada.submit({ a: "a" }, { ask: big[1] }), 409, "held");
  expect(await ada.ask(blocked)).toMatchObject({
    state: "held",
    waiting_for: [{ reason: expect.stringContaining("the Lane big is held") }],
  });
  await ada.call("ask_release", { ask: big[0] });
  await ada.call("ask_cancel", { ask: big[2] });
  const late = await ada.post("Posted while held", { lane: "below" });
  expect(await ready()).toBe(2);
  expect(await listed(ada, { state: "ready" })).toEqual(free.slice(1));
  expect(await listed(ada, { state: "blocked" })).toEqual([]);
  expect(await listed(ada, { state: "held" })).toEqual([...big.toSpliced(2, 1), blocked, late]);
  expect(await listed(ada, { state: "held", lane: "below", kind: "work" })).toEqual([blocked, late]);
  await expectIndexesToReplay(ada);

  const order = { lane: "_repo", reason: "A drill" };
  expect(await tasksRead(() => ada.call("stop", order))).toBe(1);
  expect(await tasksRead(() => ada.call("drop", order))).toBe(1);
  expect(await ready()).toBe(0);
  expect(await tasksRead(() => ada.call("resume"))).toBe(0);
  expect(await ready()).toBe(3);
  expect(await tasksRead(() => ada.call("resume", { lane: "big" }))).toBe(0);
  expect([await ready(), await next(ada)]).toEqual([BACKLOG + 3, big[0]]);
  await expectIndexesToReplay(ada);
});

test("Asks are offered best first across many Lanes, past a held one", async () => {
  const { ada } = await createWorld();
  await openLane(ada, "held");
  await ada.call("ask_import", { lane: "held", tasks: tasksOf("h", 40, (at) => ({ priority: 1 + (at % 3) })) });
  await ada.call("hold", { lane: "held" });
  const posted = [];
  for (const lane of ["a", "b", "c", "d"]) {
    await openLane(ada, lane);
    const tasks = tasksOf(lane, 4, (at) => ({ priority: (at + lane.charCodeAt(0)) % 3 }));
    posted.push(...(await ada.call("ask_import", { lane, tasks })).added);
  }
  const best = posted.toSorted((one, other) => other.priority - one.priority).map(({ id }) => id);
  for (const [at, id] of best.entries()) {
    expect(await next(ada, { except: best.slice(0, at) })).toBe(id);
    await ada.call("ask_release", { ask: id });
  }
  expect(await next(ada, { except: best })).toBeUndefined();
});

test("a worker that can take none of a backlog reads it at most once, and misses nothing later", async () => {
  const world = await createWorld();
  const { ada } = world;
  const [bob, dan] = [await world.account("bob", "contributor"), await world.account("dan")];
  await ada.call("role_grant", { principal: dan.username, role: "contributor", paths: ["docs/**"] });
  const first = await ada.post("Comes first", { payload: { description: "First", paths: ["src/**"] } });
  const docs = await ada.post("Waits", { priority: 9, depends_on: [first] });
  const code = await idsOf(ada, { tasks: tasksOf("c", BACKLOG, () => ({ priority: 1, paths: ["src/**"] })) });
  await ada.call("repo_export");
  const tasksRead = createTaskCounter();
  const takes = (who, id, input) => tasksRead(async () => expect(await next(who, input)).toBe(id));

  expect(await takes(bob, undefined, { mine: true })).toBe(0);
  expect(await takes(bob, await bob.post("Mine"), { mine: true })).toBe(1);

  expect(await takes(dan, undefined)).toBeGreaterThan(BACKLOG);
  await ada.post("More code", { payload: { description: "More", paths: ["src/**"] } });
  expect(await takes(dan, undefined)).toBeLessThan(FEW);
  expect(await takes(dan, await ada.post("Ranks last", { priority: -1 }))).toBeLessThan(FEW);
  await ada.answer(first, "complete");
  expect(await takes(dan, docs)).toBeLessThan(FEW);
  await ada.call("role_grant", { principal: dan.username, role: "contributor" });
  expect(await takes(dan, code[0])).toBeLessThan(FEW);
});

test("a worker that skipped a held Lane's tasks is offered them after a RESUME", async () => {
  const { ada } = await createWorld();
  await openLane(ada, "big");
  const [best] = await idsOf(ada, { lane: "big", tasks: tasksOf("b", 100) });
  await ada.call("hold", { lane: "big" });
  expect(await next(ada, { mine: true })).toBeUndefined();
  const waiting = next(ada, { mine: true, wait_seconds: 30 });
  await ada.call("resume", { lane: "big" });
  expect(await waiting).toBe(best);
});

test("hundreds of dependents learn of each change in several commits, and end up right", async () => {
  const { ada } = await createWorld();
  const [hub] = await idsOf(ada, { tasks: tasksOf("d", 601, (at) => ({ after: at > 0 ? ["d0"] : [] })) });
  const status = () => ada.call("repo_status");
  await ada.call("ask_cancel", { ask: hub });
  await eventually(status).toMatchObject({ ready: 0, tasks: { needs_attention: 600 } });
  const retried = await ada.call("ask_retry", { ask: hub });
  await ada.answer(retried.ask, "complete");
  await eventually(status).toMatchObject({ ready: 600, tasks: { open: 600, needs_attention: 0 } });
  expect((await ada.history()).filter(({ dependents }) => dependents).length).toBeGreaterThanOrEqual(4);
  await expectIndexesToReplay(ada);
});

test("timers that fall due together fire a hundred to a commit, and all of them fire", async () => {
  const world = await createWorld();
  const { ada } = world;
  const not_before = new Date(Date.now() + 3_600_000).toISOString();
  await ada.call("ask_import", { tasks: tasksOf("t", 250, () => ({ not_before })) });
  const { seq } = await ada.call("repo_status");
  world.advance(3_601);
  const write = await ada.call("ask_post", { kind: "work", payload: { description: "Meanwhile" } });
  expect(write.seq).toBeLessThanOrEqual(seq + 201);
  await eventually(() => ada.call("repo_status")).toMatchObject({ ready: 251 });
});

test("a loop is found at the end of a long chain", async () => {
  const { ada } = await createWorld();
  const chain = await idsOf(ada, { tasks: tasksOf("c", 700, (at) => ({ after: at > 0 ? [`c${at - 1}`] : [] })) });
  const last = chain.at(-1);
  await refused(ada.call("ask_edit", { ask: chain[0], depends_on: [last] }), 409, "dependency_loop");
  const other = await ada.post("Apart");
  expect(await ada.call("ask_edit", { ask: other, depends_on: [last] })).toMatchObject({ depends_on: [last] });
});
