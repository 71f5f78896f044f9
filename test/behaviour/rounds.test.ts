import { describe, expect, test } from "vitest";
import { createWorld, lines, refused } from "../support/world.ts";

/** Ada approves `mine`, which conflicts with `theirs`, and a worker resolves that as `resolution`. */
async function resolved(files, theirs, mine, resolution) {
  const world = await createWorld({ files: { other: lines(30), ...files } });
  const { ada } = world;
  const bot = await world.agent(ada, "bot");
  const task = await ada.post("Edit");
  const first = await bot.submit({ other: lines(30, { 2: "seen" }), ...mine }, { ask: task });
  // A review that has begun is not withdrawn when its change turns out to conflict.
  await ada.claim(first.review_ask);
  await world.land(await ada.submit({ other: lines(30, { 29: "landed" }), ...theirs }));
  await world.land(first);
  const { ask } = await ada.task(task);
  const second = await bot.submit({ other: lines(30, { 2: "seen", 29: "landed" }), ...resolution }, { ask });
  expect((await ada.changeset(second)).last_seen).toBe(first.id);
  const { diff, conflicted } = await ada.call("changeset_diff", { changeset: second.id, since: first.id });
  return { ada, second, diff, conflicted, changed: diff.match(/^[+-]\w.*/gm) ?? [] };
}

describe("what differs since the last round", () => {
  const [theirs, mine] = [lines(9, { 5: "theirs" }), lines(9, { 5: "mine" })];

  test.each([
    [
      "a landed line",
      [{ a: "1\n" }, { a: "1\ntheirs\n" }, { a: "1\nmine\n" }, { a: "1\nmine\n" }],
      ["-theirs", "+mine"],
    ],
    ["a landed file", [{}, { a: "theirs\n" }, { a: "mine\n" }, { a: "mine\n" }], ["-theirs", "+mine"]],
    ["a landed deletion", [{ a: "1\n" }, { a: null }, { a: "mine\n" }, { a: "mine\n" }], ["+mine"]],
    ["a landed edit, by deleting", [{ a: "1\n" }, { a: "theirs\n" }, { a: null }, { a: null }], ["-theirs"]],
    [
      "a line of a renamed file",
      [{ a: lines(9) }, { a: null, b: theirs }, { a: mine }, { b: mine }],
      ["-theirs", "+mine"],
    ],
    [
      "a landed folder",
      [{}, { "a/b": "theirs\n" }, { a: "mine\n" }, { "a/b": null, a: "mine\n" }],
      ["+mine", "-theirs"],
    ],
  ])("has the undoing of %s, and nothing of the files that merge", async (_what, sides, expected) => {
    expect((await resolved(...sides)).changed).toEqual(expected);
  });

  test("has a binary file that was overwritten, and a reviewing agent is told of the conflict", async () => {
    const [base, landed, own] = [1, 2, 3].map((byte) => ({ a: Buffer.from([0, byte]) }));
    const { ada, second, diff } = await resolved(base, landed, own, own);
    expect(diff).toContain("Binary files a/a and b/a differ");
    expect((await ada.call("ask_brief", { ask: second.review_ask })).text).toContain("It resolves a conflict");
  });

  test("names a file in which the resolution gave up its own change", async () => {
    expect(await resolved({ a: lines(9) }, { a: theirs }, { a: mine }, {})).toMatchObject({
      diff: "",
      conflicted: ["a"],
    });
  });
});

test("a change says that its task was reworded, until the words are back or its reviewer has seen past that", async () => {
  const { ada, agent } = await createWorld();
  const bot = await agent(ada, "bot");
  const task = await ada.post("Add a");
  const first = await bot.submit({ a: "a\n" }, { ask: task });
  const editOf = async (changeset, reader = ada) => (await reader.changeset(changeset)).task_edited;
  await ada.call("ask_edit", { ask: task, priority: 2, description: "Add a" });
  expect(await editOf(first)).toBeUndefined();
  for (const description of ["Add b", "Add c"]) await ada.call("ask_edit", { ask: task, description });
  expect(await editOf(first)).toMatchObject({ changeset: first.id, by: ada.username, was: "Add a" });
  expect((await ada.call("ask_brief", { ask: first.review_ask })).text).toMatch(
    /Add c\n\nada@example.com edited the task after this change was made.*\n\n```\nAdd a\n/,
  );
  await ada.call("ask_edit", { ask: task, description: "Add a" });
  expect(await editOf(first)).toBeUndefined();

  await ada.call("changeset_revise", { changeset: first.id, text: "Nearly" });
  const { ask } = await ada.call("ask_edit", { ask: task, description: "Add d" });
  const second = await bot.submit({ a: "d\n" }, { ask });
  expect(await editOf(second)).toMatchObject({ changeset: first.id, was: "Add a" });
  expect(await editOf(second, bot)).toBeUndefined();
});

describe("an edit that gives the version it read", () => {
  const wire = (id, action) => ({ id, when: { path_touched: "auth/**" }, action });

  test.each([
    ["policy_set", "policy_get", { policy: { keep: ["a"] } }, { policy: { keep: ["b"] } }, { policy: { setup: "x" } }],
    [
      "policy_set",
      "policy_get",
      ...[{ max_attempts: 4 }, { max_attempts: 5 }, { max_conflicts: 5 }].map((review) => ({ policy: { review } })),
    ],
    ["ask_edit", "task_get", { description: "Theirs" }, { description: "Mine" }, { priority: 1 }],
    ["lane_update", "lane_get", { scope: ["a/**"] }, { scope: ["b/**"] }, { maintainers: ["bob@example.com"] }],
    ["lane_update", "lane_get", { budget: { cap_usd: 1 } }, { budget: { cap_usd: 2 } }, { objective: "Ship" }],
    [
      "tripwire_set",
      "tripwire_list",
      ...[wire("a", "hold"), wire("a", "review"), wire("b", "hold")].map((tripwire) => ({ tripwire })),
    ],
    [
      "tripwire_set",
      "tripwire_list",
      { tripwires: [wire("a", "hold")] },
      { tripwires: [] },
      { tripwire: wire("b", "hold") },
    ],
    ["repo_update", "repo_get", { description: "Theirs" }, { description: "Mine" }, { description: "Theirs" }],
  ])("%s is refused only where it would undo another's, %j", async (write, read, theirs, mine, unrelated) => {
    const { ada } = await createWorld({ files: null });
    const task = await ada.post("Task");
    const get = () => ada.call(read, read === "task_get" ? { task } : {});
    const set = (input) => ada.call(write, write === "ask_edit" ? { ask: task, ...input } : input);
    const was = await get();
    await set({ ...theirs, was });
    const saved = await get();
    await refused(set({ ...mine, was }), 409, "changed_meanwhile");
    expect(await get()).toEqual(saved);
    await set({ ...unrelated, was });
    await set({ ...mine, was: await get() });
    await set(theirs);
  });

  test("does not remove a tripwire that has been changed", async () => {
    const { ada } = await createWorld({ files: null });
    const was = await ada.call("tripwire_set", { tripwire: wire("a", "review") });
    const now = await ada.call("tripwire_set", { tripwire: wire("a", "hold") });
    const { message } = await refused(ada.call("tripwire_remove", { id: "a", was }), 409, "changed_meanwhile");
    expect(message).toMatch(/^The tripwire a changed after you read it: .*"hold"/);
    expect((await ada.call("tripwire_remove", { id: "a", was: now })).tripwires).toEqual([]);
  });
});
