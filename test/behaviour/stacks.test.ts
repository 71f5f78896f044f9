import { describe, expect, test } from "vitest";
import { runQueue } from "../support/runner.ts";
import { createWorld, lines, refused } from "../support/world.ts";

/** A world with a contributor, and ways to stack changes and to follow them when zz moves them. */
async function stacking(options = {}) {
  const world = await createWorld({ files: { "a.txt": lines(30) }, ...options });
  const { ada } = world;
  const bot = await world.agent(ada, "bot", "contributor");
  const on = async (parent, files, more = {}, who = bot) =>
    who.submit(files, { base: (await ada.changeset(parent)).head, ...more });
  async function newest(change) {
    await ada.call("queue_drain", { wait_seconds: 0 });
    const now = await ada.changeset(change);
    return now.revised_by ? newest({ id: now.revised_by }) : now;
  }
  const revise = async (change, files) =>
    bot.submit(files, { revises: change.id, base: (await ada.changeset(change)).base });
  const subjects = async () => (await (await world.inspect())("log", "--reverse", "--format=%s")).split("\n").slice(1);
  return { ...world, bot, on, newest, revise, subjects };
}

test("each piece shows only its own diff, and lands as its own commit after the one below", async () => {
  const { ada, bot, on, land, subjects } = await stacking();
  const first = await bot.submit({ one: "1\n" }, { message: "One" });
  const second = await on(first, { two: "2\n" }, { message: "Two" });
  const third = await on(second, { two: "2\nand 3\n" }, { message: "Three" });
  expect((await ada.call("changeset_diff", { changeset: second.id })).diff).not.toContain("one");
  expect((await ada.changeset(second)).stack.map(({ id }) => id)).toEqual([first.id, second.id, third.id]);

  expect(await land(third, second)).toMatchObject({ waiting: 0, waits_for: null });
  expect(await subjects()).toEqual([]);
  expect((await ada.ask(third.submit_ask)).waiting_for).toEqual([
    { reason: `It stands on ${second.id}, which has to land first.` },
  ]);
  await land(first);
  expect(await subjects()).toEqual(["One", "Two", "Three"]);
});

test("a task posted on another starts when that is submitted, and follows it whatever base its worker gives", async () => {
  const { ada, bot, land, revise } = await stacking();
  const lower = await ada.post("Lower");
  const [upper, careless] = [await ada.post("Upper", { on: lower }), await ada.post("Careless", { on: lower })];
  expect((await ada.ask(upper)).state).toBe("blocked");
  const draft = await bot.submit({ one: "draft\n" }, { ask: lower });
  expect((await ada.ask(upper)).state).toBe("ready");
  await ada.call("changeset_revise", { changeset: draft.id, text: "Again" });
  expect((await ada.ask(upper)).state).toBe("blocked");

  const parent = await revise(draft, { one: "1\n" });
  const { head } = await ada.changeset(parent);
  expect((await bot.claim(upper)).claim.on).toEqual({ changeset: parent.id, head });
  expect((await bot.call("shard_create", { ask: upper })).base).toBe(head);
  expect((await bot.call("ask_brief", { ask: upper })).text).toContain(`It stands on ${parent.id}`);
  const unstacked = await bot.submit({ three: "3\n" }, { ask: careless });
  await land(unstacked);
  expect(await ada.changeset(unstacked)).toMatchObject({ state: "approved", on: parent.id });

  // The parent lands while the work goes on.
  await land(parent);
  await land(await bot.submit({ two: "2\n" }, { ask: upper, base: head }));
  for (const task of [lower, upper, careless]) expect((await ada.task(task)).state).toBe("landed");
});

describe("when the change below is revised", () => {
  test("zz moves those above, and records that their approvals carry over", async () => {
    const { ada, bot, on, land, newest, revise, read } = await stacking();
    const first = await bot.submit({ "a.txt": lines(30, { 5: "first" }) });
    const second = await on(first, { "a.txt": lines(30, { 5: "first", 8: "second" }) });
    const third = await on(second, { three: "3\n" });
    await land(second);
    const revised = await revise(first, { "a.txt": `new\n${lines(30, { 5: "FIRST" })}` });

    const [moved, top] = [await newest(second), await newest(third)];
    expect(moved).toMatchObject({ on: revised.id, state: "approved", moved: true, author: bot.username });
    expect(moved.reviews).toMatchObject([{ agent: ada.username, verdict: "approve", carried_from: second.id }]);
    expect(top).toMatchObject({ on: moved.id, state: "in_review" });
    expect((await ada.changeset(second)).state).toBe("moved");
    expect((await ada.history()).filter(({ carried }) => carried)).toMatchObject([
      { type: "APPROVAL", automatic: true },
    ]);
    await land(revised, top);
    expect(await read("a.txt")).toBe(`new\n${lines(30, { 5: "FIRST", 8: "second" })}`);
    expect((await ada.call("repo_check", { full: true })).findings).toEqual([]);
  });

  test.each([
    ["lines", { "a.txt": lines(30, { 5: "first", 20: "shared" }) }],
    ["path", { "a.txt": null, "renamed.txt": lines(30, { 5: "first" }) }],
    ["mode", { "a.txt": { content: lines(30, { 5: "first" }), mode: "100755" } }],
  ])("an approval does not carry over if the move changes its %s", async (_, files) => {
    const { bot, on, land, newest, revise } = await stacking();
    const first = await bot.submit({ "a.txt": lines(30, { 5: "first" }) });
    const second = await on(first, { "a.txt": lines(30, { 5: "first", 12: "second", 20: "shared" }) });
    await land(second);
    await revise(first, files);
    expect(await newest(second)).toMatchObject({ moved: true, state: "in_review", reviews: [] });
  });

  test("nor if its author made the move", async () => {
    const { ada, bot, on, land } = await stacking();
    const second = await on(await bot.submit({ one: "1\n" }), { two: "2\n" });
    await land(second);
    const own = await bot.submit({ two: "2\n" }, { revises: second.id });
    expect(await ada.changeset(own)).toMatchObject({ state: "in_review", reviews: [] });
  });

  test("a tripwire, a request for more review and the checks all apply afresh", async () => {
    const world = await stacking({ policy: { checks: [{ name: "test", run: "true" }] } });
    const { ada, bot, on, newest, revise } = world;
    const first = await bot.submit({ one: "1\n" });
    const [guarded, failing] = [await on(first, { guarded: "x\n" }), await on(first, { failing: "x\n" })];
    for (const change of [guarded, failing]) await ada.approve(change);
    await ada.call("tripwire_set", {
      tripwire: { id: "guard", when: { path_touched: "guarded" }, action: "block_merges" },
    });
    await ada.approve(await revise(first, { one: "one\n" }));
    await runQueue(world, (_check, names) => names.includes("failing"));
    expect(await newest(guarded)).toMatchObject({ state: "in_review", waits_for: { needs: [{ kind: "tripwire" }] } });
    expect((await newest(failing)).state).toBe("failed_checks");
  });

  test("one that conflicts becomes a task on the revision, and holds the rest until it is resolved", async () => {
    const { ada, bot, on, land, newest, revise, read } = await stacking();
    const first = await bot.submit({ "a.txt": lines(30, { 5: "first" }) });
    const second = await on(first, { "a.txt": lines(30, { 5: "first and second" }) });
    const third = await on(second, { three: "3\n" });
    const revised = await revise(first, { "a.txt": lines(30, { 5: "FIRST" }) });
    expect((await newest(third)).held).toBe(`${second.id}, below it, has a conflict to resolve`);

    const { ask, claim } = await bot.call("ask_claim_next", { kinds: ["resolve_conflict"] });
    expect(claim.on.changeset).toBe(revised.id);
    const resolved = await bot.submit(
      { "a.txt": lines(30, { 5: "FIRST and second" }) },
      { ask: ask.id, base: claim.on.head },
    );
    await land(await newest(third), resolved, revised);
    expect([await read("a.txt"), await read("three")]).toEqual([lines(30, { 5: "FIRST and second" }), "3\n"]);
    expect((await ada.task(ask.id)).state).toBe("landed");
  });

  test("one that a report holds is not moved until that is dismissed", async () => {
    const { ada, bot, on, newest, revise } = await stacking();
    const first = await bot.submit({ one: "1\n" });
    const second = await on(first, { two: "2\n" });
    const report = await ada.call("report_file", { kind: "tainted", changeset: second.id, reason: "Odd" });
    await revise(first, { one: "one\n" });
    expect((await newest(second)).id).toBe(second.id);
    await refused(revise(second, { two: "two\n" }), 409, "held");
    await ada.call("report_judge", { report: report.id, verdict: "dismiss" });
    expect((await newest(second)).moved).toBe(true);
  });

  test("a revision can't stand on what stands on it", async () => {
    const { bot, on } = await stacking();
    const first = await bot.submit({ one: "1\n" });
    await refused(on(await on(first, { two: "2\n" }), { one: "one\n" }, { revises: first.id }), 409, "stack_loop");
  });
});

test.each([
  ["denied", (ada, change) => ada.deny(change)],
  ["vetoed", (ada, { id }) => ada.call("veto", { ask: id, reason: "No" })],
])("a change that is %s holds all those above it, which say so", async (ending, end) => {
  const { ada, bot, on, land, subjects } = await stacking();
  const first = await bot.submit({ one: "1\n" });
  const second = await on(first, { two: "2\n" });
  const third = await on(second, { three: "3\n" });
  await ada.approve(second);
  await end(ada, first);
  expect(await land()).toMatchObject({ waiting: 1, waits_for: "resume" });
  for (const change of [second, third])
    expect((await ada.changeset(change)).held).toBe(`${first.id}, below it, was ${ending}`);
  expect((await ada.ask(third.review_ask)).state).toBe("held");
  expect(await subjects()).toEqual([]);
});

test("a change whose base is given up asks for a person, and its task can then be done without that", async () => {
  const { ada, bot, on, land, read } = await stacking();
  const lower = await ada.post("Lower");
  const upper = await ada.post("Upper", { on: lower });
  const first = await bot.submit({ one: "1\n" }, { ask: lower });
  const second = await on(first, { two: "2\n" }, { ask: upper });
  const needs = async () => (await ada.call("repo_digest")).needs.items.map(({ ask }) => ask);
  await ada.call("veto", { ask: first.id, reason: "No" });
  expect(await needs()).toEqual([lower]);
  await ada.call("ask_cancel", { ask: lower, reason: "Not needed", unblock: true });
  expect(await needs()).toEqual([second.submit_ask]);
  expect((await ada.call("repo_status")).restraints.held).toMatchObject([
    { changeset: second.id, reason: `${first.id}, below it, was vetoed` },
  ]);

  await ada.call("veto", { ask: second.id, reason: "Again, alone" });
  const { ask } = await ada.call("ask_retry", { ask: upper });
  await land(await bot.submit({ two: "alone\n" }, { ask }));
  expect([await read("two"), await needs()]).toEqual(["alone\n", []]);
});

test("a change does not land once the one below it is being reverted, nor ahead of it by a merge grant", async () => {
  const world = await stacking();
  const { ada, bot, on, land, sandbox } = world;
  const first = await bot.submit({ one: "1\n" });
  const second = await on(first, { two: "2\n" });
  await ada.call("merge_grant_issue", { changeset: second.id });
  const cwd = await bot.clone();
  await sandbox.commit(cwd, { two: "2\n" });
  expect((await bot.push(cwd, "HEAD:main")).stderr).toContain(`stands on ${first.id}`);
  await ada.call("merge_grant_revoke", { changeset: second.id });

  await ada.call("policy_set", { policy: { auto_merge: { on_approval: false } } });
  await ada.approve(second);
  await ada.approve(first);
  await ada.answer(first.submit_ask, "complete");
  await land();
  const revert = await ada.call("revert", { id: first.id });
  await ada.call("policy_set", { policy: { auto_merge: { on_approval: true } } });
  await land();
  expect((await ada.changeset(second)).held).toContain(`is being reverted by ${revert.id}`);
  await land(revert);
  expect(await ada.changeset(second)).toMatchObject({ state: "approved", held: `${first.id}, below it, was reverted` });
});

test("nobody builds on a viewer's change until it is approved", async () => {
  const world = await stacking({ policy: { auto_merge: { on_approval: false } } });
  const { ada, on, newest } = world;
  const viewer = await world.account("vic", "viewer");
  const lower = await ada.post("Lower");
  const upper = await ada.post("Upper", { on: lower });
  const theirs = await viewer.submit({ one: "1\n" }, { ask: lower });
  expect((await ada.ask(upper)).state).toBe("blocked");
  await refused(on(theirs, { two: "2\n" }), 409, "unreviewed_base");

  await ada.approve(theirs);
  const second = await on(theirs, { two: "2\n" }, { ask: upper });
  const revised = await viewer.submit({ one: "changed\n" }, { revises: theirs.id });
  expect(await newest(second)).toMatchObject({ id: second.id, held: expect.stringContaining(revised.id) });
  await ada.approve(revised);
  expect((await newest(second)).on).toBe(revised.id);
});
