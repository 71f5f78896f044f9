import { expect, test } from "vitest";
import { createWorld, refused } from "../support/world.ts";

const task = (key, ...after) => ({ key, description: `Do ${key}`, after });

test("an import posts all or nothing, and later only what is new", async () => {
  const { ada } = await createWorld();
  const run = (tasks, more) => ada.call("ask_import", { source: "plan.md", tasks, ...more });
  const loop = [task("x"), task("a", "b"), task("b", "a")];
  await expect(run(loop)).rejects.toThrow("a → b → a");
  await refused(run([task("a"), task("a")]), 400, "duplicate_key");
  const tasks = [task("api", "schema", "gone"), task("schema")];
  expect((await run(tasks, { dry_run: true })).added).toMatchObject([{ id: null }, { id: null }]);
  expect((await ada.call("task_list")).items).toEqual([]);

  const { added, missing } = await run(tasks);
  const [schema, api] = added.map(({ id }) => id);
  expect(missing).toEqual([{ key: "api", after: "gone" }]);
  expect(await ada.ask(api)).toMatchObject({ state: "blocked", depends_on: [schema] });

  const reworded = { key: "schema", description: "Another thing" };
  const again = await run([task("docs", "api"), reworded]);
  expect(again).toMatchObject({ added: [{ key: "docs" }], known: [{ id: schema, changed: true }] });
  expect((await ada.ask(again.added[0].id)).depends_on).toEqual([api]);
  expect(await run([task("api"), reworded], { source: "other.md" })).toMatchObject({
    added: [{ key: "schema" }],
    known: [{ id: api }],
  });
});

/** A chain in which each task waits for the one after it, long enough to be parsed and posted in slices. */
const longChain = (length = 600) =>
  Array.from({ length }, (_, at) => task(`k${at}`, ...(at + 1 < length ? [`k${at + 1}`] : [])));

const openTasks = async ({ call }) => (await call("repo_status")).tasks.open;

test("a fault at the end of a long import is named, and nothing is posted", async () => {
  const { ada } = await createWorld({ files: null, limits: { text_bytes: 1_000 } });
  const run = (last) => ada.call("ask_import", { tasks: [...longChain(), ...last] });
  await expect(run([{ key: "x", description: " " }])).rejects.toThrow("tasks[600].description must not be empty");
  await expect(run([{ key: "x", description: "x".repeat(1_001) }])).rejects.toThrow("tasks[600].description is over");
  await refused(run([task("k0")]), 400, "duplicate_key");
  await refused(run([task("a", "b"), task("b", "a")]), 400, "dependency_loop");
  expect(await openTasks(ada)).toBe(0);
});

test("two long imports at once post each task once, and a repeat of a key gets the first reply", async () => {
  const { ada } = await createWorld({ files: null });
  const run = (idempotencyKey) => ada.call("ask_import", { source: "-", tasks: longChain() }, { idempotencyKey });
  const both = await Promise.all([run("one"), run("other")]);
  const [ids, otherIds] = both.map(({ added, known }) => new Map([...added, ...known].map(({ key, id }) => [key, id])));
  expect(ids).toEqual(otherIds);
  expect([ids.size, both[0].added.length + both[1].added.length, await openTasks(ada)]).toEqual([600, 600, 600]);
  for (const at of [0, 132, 133, 466, 467, 598])
    expect((await ada.task(ids.get(`k${at}`))).depends_on).toEqual([ids.get(`k${at + 1}`)]);
  expect(await run("one")).toEqual(both[0]);
});

test("a STOP gets in between the commits of a long import, which says how far it got and can be finished", async () => {
  const world = await createWorld({ files: null });
  const { ada } = world;
  const bob = await world.account("bob", "contributor");
  const tasks = longChain(2_000);
  const { seq } = await ada.call("repo_status");
  const importing = refused(bob.call("ask_import", { tasks }), 403, "stopped");
  await ada.call("history_list", { after: seq, limit: 1, wait_seconds: 30 });
  await ada.call("stop", { agent: bob.username, reason: "Wrong file" });
  const { message } = await importing;
  const posted = await openTasks(ada);
  expect(message).toContain(`${posted} of the 2000 new tasks had been imported`);

  await ada.call("resume", { agent: bob.username });
  const { added, known } = await bob.call("ask_import", { tasks });
  expect([known.length, added.length]).toEqual([posted, 2_000 - posted]);
  expect((await ada.task(added[0].id)).depends_on).toEqual([known[0].id]);
});
