import { describe, expect, test } from "vitest";
import { createWorld, eventually, lines, refused } from "../support/world.ts";

const trustOf = async (who, { username }) => (await who.call("trust_get", { agent: username })).by_topic;
const stateOf = async (who, change) => (await who.changeset(change)).state;

describe("HOLD", () => {
  test("pauses a Lane and its descendants, with their leases, until RESUME", async () => {
    const { ada, agent, advance } = await createWorld();
    const bot = await agent(ada, "bot");
    await ada.call("lane_create", { id: "outer", name: "Outer", objective: "" });
    await ada.call("lane_create", { id: "inner", name: "Inner", objective: "", origin: "outer" });
    const [taken, free] = [await ada.post("A", { lane: "inner" }), await ada.post("B", { lane: "inner" })];
    await bot.claim(taken, { ttl_seconds: 100 });
    await ada.call("hold", { lane: "outer", reason: "Wait." });

    advance(1_000);
    const late = await ada.post("C", { lane: "inner" });
    for (const ask of [taken, free, late]) expect((await ada.ask(ask)).state).toBe("held");
    expect((await ada.call("lane_get", { lane: "inner" })).status).toBe("held");
    await refused(bot.claim(free), 409, "held");
    await refused(bot.submit({ a: "a\n" }, { ask: taken }), 409, "held");
    await refused(bot.call("resume", { lane: "outer" }), 403, "out_of_scope");
    await refused(ada.call("resume", { lane: "inner" }), 409, "held_above");

    await ada.call("resume", { lane: "outer" });
    advance(90);
    await ada.post("Any write settles what is due");
    expect((await ada.ask(taken)).state).toBe("claimed");
    advance(20);
    await ada.post("Again");
    expect((await ada.ask(taken)).state).toBe("ready");
  });

  test("is a contributor's for its own claim, and a coordinator's can't be shed", async () => {
    const { ada, account } = await createWorld();
    const bob = await account("bob", "contributor");
    const ask = await ada.post("A");
    await bob.claim(ask);
    await refused(bob.call("hold"), 403, "out_of_scope");
    await bob.call("hold", { ask });
    await bob.call("resume", { ask });
    await ada.call("hold", { ask });
    await refused(bob.call("resume", { ask }), 403, "out_of_scope");
    await refused(bob.call("ask_release", { ask }), 409, "held");
  });
});

test.each([
  ["HOLD", ({ ada }) => ada.call("hold"), "approved"],
  ["VETO", ({ ada, change }) => ada.call("veto", { ask: change.review_ask, reason: "No" }), "vetoed"],
  ["STOP of its author", ({ ada, bot }) => ada.call("stop", { agent: bot.username, reason: "No" }), "approved"],
  ["STOP of its Lane", ({ ada }) => ada.call("stop", { lane: "_repo", reason: "No" }), "approved"],
  [
    "a report",
    ({ ada, change }) => ada.call("report_file", { kind: "tainted", changeset: change.id, reason: "Odd" }),
    "approved",
  ],
])("after approval, while the checks run, %s keeps it from landing", async (_, act, state) => {
  const { ada, agent, account, head, land } = await createWorld({
    policy: { checks: [{ name: "test", run: "true" }] },
  });
  const [bot, mia] = [await agent(ada, "bot"), await account("mia", "maintainer")];
  const before = await head();
  const change = await bot.submit({ a: "a\n" });
  await land(change);
  const { run } = await mia.call("check_claim");
  await act({ ada, bot, change });
  await mia.call("check_report", { run: run.id, failure: null }).catch(({ code }) => expect(code).toBe("run_lost"));
  expect([(await mia.call("queue_drain")).head, await stateOf(ada, change)]).toEqual([before, state]);
});

test("a VETO leaves no mark, and its follow-up says what would be accepted", async () => {
  const { ada, agent } = await createWorld();
  const bot = await agent(ada, "bot");
  const task = await ada.post("Add");
  const change = await bot.submit({ "src/a": "a\n" }, { ask: task });
  await refused(bot.call("veto", { ask: change.id, reason: "No" }), 403, "out_of_scope");
  await ada.call("veto", { ask: change.review_ask, reason: "Too big.", follow_up: "Half of it." });
  const { ask, attempts } = await ada.task(task);
  expect([attempts, await trustOf(ada, bot)]).toEqual([0, {}]);
  expect((await ada.ask(ask)).payload.reason).toBe("Too big.\n\nWhat would be accepted: Half of it.");
});

test("Trust is by topic, and each event weighs what it should", async () => {
  const { ada, agent, account, land } = await createWorld({ files: { "packages/auth/package.json": "{}\n" } });
  const [bot, bob] = [await agent(ada, "bot"), await account("bob", "contributor")];
  await land(await bot.submit({ "packages/auth/src/a.txt": "a\n", "docs/deep/a.txt": "a\n", "top.txt": "a\n" }));
  await land(await ada.submit({ own: "Nobody else reviewed this\n" }));
  expect([await trustOf(ada, bot), await trustOf(ada, ada)]).toEqual([
    { "packages/auth": 2 / 5, docs: 2 / 5, ".": 2 / 5 },
    {},
  ]);

  const task = await ada.post("Docs");
  for (const _ of [1, 2])
    await ada.deny(await bot.submit({ "docs/b.txt": "b\n" }, { ask: (await ada.task(task)).ask }), { follow_up: true });
  expect((await trustOf(ada, bot)).docs).toBe(2 / 6);

  const report = (who) => who.call("report_file", { kind: "defection", agent: bot.username, reason: "Odd" });
  const [first, second] = [await report(bob), await report(ada)];
  await refused(report(await agent(bob, "twin")), 409, "already_reported");
  await report(await account("vic", "viewer"));
  expect((await trustOf(ada, bot))["."]).toBe(2 / 7);
  await ada.call("report_judge", { report: first.id, verdict: "dismiss" });
  await ada.call("report_judge", { report: second.id, verdict: "uphold" });
  expect(await trustOf(ada, bot)).toMatchObject({ ".": 2 / 10, "*": 1 / 9 });
});

describe("budgets", () => {
  test("crossing a Lane's cap, by a descendant's cost, holds it", async () => {
    const { ada } = await createWorld();
    await ada.call("lane_create", { id: "outer", name: "Outer", objective: "", budget: { cap_usd: 1 } });
    await ada.call("lane_create", { id: "inner", name: "Inner", objective: "", origin: "outer" });
    const ask = await ada.post("A", { lane: "inner" });
    await ada.call("cost_report", { ask, usd: 1 });
    expect((await ada.ask(ask)).state).toBe("ready");
    await ada.call("cost_report", { ask, usd: 0.01 });
    expect((await ada.ask(ask)).waiting_for[0].reason).toContain("It has spent $1.01, and its cap is $1.00.");
  });

  test.each([
    ["hold_work", []],
    ["hold_cascades", ["ada", "bot", "bob"]],
    ["queue_external", ["ada", "bot"]],
    ["require_human", ["ada", "bob"]],
  ])("past the month's cap, %s offers tasks to %j, until the next month", async (on_exhausted, expected) => {
    const { ada, agent, account, advance } = await createWorld({
      policy: { budget: { monthly_cap_usd: 5, on_exhausted } },
    });
    const everyone = { ada, bot: await agent(ada, "bot"), bob: await account("bob", "contributor") };
    for (const name of ["A", "B", "C", "D"]) await ada.call("cost_report", { ask: await ada.post(name), usd: 2 });
    const offered = [];
    for (const [name, who] of Object.entries(everyone)) if ((await who.call("ask_claim_next")).ask) offered.push(name);
    expect(offered).toEqual(expected);
    advance(32 * 86_400);
    expect((await everyone.bot.call("ask_claim_next")).ask).not.toBeNull();
  });
});

describe("tripwires", () => {
  const set = (ada, when, action, more) =>
    ada.call("tripwire_set", { tripwire: { id: "wire", when, action, ...more } });
  const fired = async (ada) =>
    (await ada.history()).filter(({ type }) => type === "TRIPWIRE").map(({ firing }) => firing.why);

  test("path_touched sends a change to review by either name of a moved file, and by where an edit ends up", async () => {
    const files = { "auth/a.txt": lines(20), "lib/b.txt": lines(21) };
    const { ada, agent, land, drain, head } = await createWorld({ files, policy: { require_changeset_review: false } });
    const [bot, base] = [await agent(ada, "bot"), await head()];
    await set(ada, { path_touched: "auth/**" }, "review");
    const out = await bot.submit({ "auth/a.txt": null, "lib/a.txt": lines(20) });
    const into = await bot.submit({ "lib/b.txt": null, "auth/b.txt": lines(21) });
    expect([await stateOf(ada, out), await stateOf(ada, into)]).toEqual(["in_review", "in_review"]);
    await land(out, into);

    const edit = await bot.submit({ "lib/b.txt": lines(21, { 2: "two" }) }, { base });
    await drain();
    expect(await stateOf(ada, edit)).toBe("in_review");
    expect(await fired(ada)).toEqual([
      `${out.id} touches "auth/a.txt"`,
      `${into.id} touches "auth/b.txt"`,
      `${edit.id} touches "auth/b.txt"`,
    ]);
  });

  test("block_merges yields only to a person's approval after it fired, and Trust can be earned back", async () => {
    const { ada, agent, land, drain } = await createWorld();
    const [bot, judge] = [await agent(ada, "bot"), await agent(ada, "judge", "maintainer")];
    await set(ada, { trust_below: 0.22 }, "block_merges");
    await ada.deny(await bot.submit({ "src/a": "a\n" }));
    const change = await bot.submit({ "src/b": "b\n" });
    await judge.approve(change);
    await drain();
    expect(await stateOf(ada, change)).toBe("in_review");
    await land(change);

    const next = await bot.submit({ "src/c": "c\n" });
    await judge.approve(next);
    await drain();
    expect([await stateOf(ada, change), await stateOf(ada, next), (await fired(ada)).length]).toEqual([
      "merged",
      "merged",
      1,
    ]);
  });

  test("message_share counts what an Agent below maintainer wrote itself, once there are enough Agents", async () => {
    const { ada, agent } = await createWorld();
    const [loud, quiet] = [await agent(ada, "loud"), await agent(ada, "quiet")];
    await set(ada, { message_share: 0.5, window: 10, min_agents: 3 }, "hold");
    const ask = await ada.post("A");
    for (const _ of [1, 2, 3, 4]) await quiet.claim(ask).then(() => quiet.call("ask_release", { ask }));
    for (const name of ["B", "C", "D"]) await loud.post(name);
    expect(await fired(ada)).toEqual([]);
    await quiet.post("E");
    expect(await fired(ada)).toEqual([`${loud.username} wrote 3 of the last 5 Asks and Answers`]);
    expect((await ada.call("lane_get")).status).toBe("held");
  });

  test("budget_exceeded fires once, for its own Lane alone", async () => {
    const { ada } = await createWorld();
    for (const id of ["search", "other"])
      await ada.call("lane_create", { id, name: id, objective: "", budget: { cap_usd: 1 } });
    await set(ada, { budget_exceeded: true }, "review", { lane: "search" });
    for (const lane of ["other", "search", "search"])
      await ada.call("cost_report", { ask: await ada.post("A", { lane }), usd: 2 });
    expect(await fired(ada)).toEqual(["the Lane search has spent $2.00, over its cap of $1.00"]);
  });

  test("a bad one is refused with the nearest spelling, and the old ones stay", async () => {
    const { ada } = await createWorld();
    const { tripwires } = await set(ada, { reported: "tainted" }, "review");
    expect((await refused(set(ada, { path_tuched: "a" }, "review"), 400, "invalid_input")).message).toContain(
      '"path_touched"',
    );
    await refused(set(ada, { trust_below: 0.1, reported: "tainted" }, "review"), 400, "invalid_input");
    expect((await ada.call("tripwire_list")).tripwires).toEqual(tripwires);
  });
});

describe("ROLL", () => {
  test("truly reverts added, deleted and renamed files, keeps others' work, and does nothing the second time", async () => {
    const files = { gone: "gone\n", "old/name": lines(20), shared: lines(30) };
    const { ada, agent, land, inspect, head } = await createWorld({ files });
    const [bot, start] = [await agent(ada, "bot"), await head()];
    const change = await bot.submit({
      added: "x\n",
      gone: null,
      "old/name": null,
      "new/name": lines(20),
      shared: lines(30, { 2: "bot" }),
    });
    await land(change);
    const { head: before } = await land(await ada.submit({ shared: lines(30, { 2: "bot", 28: "ada" }) }));

    const order = { agent: bot.username, reason: "Bad" };
    expect((await ada.call("roll", { ...order, dry_run: true })).commits).toHaveLength(1);
    expect((await ada.call("roll", { ...order, since: before })).commits).toEqual([]);
    expect(await head()).toBe(before);
    expect((await ada.call("roll", order)).commits).toMatchObject([{ state: "merged" }]);
    const git = await inspect();
    expect((await git("diff", "-U0", start, "HEAD")).match(/^[+-].*/gm)).toEqual([
      "--- a/shared",
      "+++ b/shared",
      "-line 28",
      "+ada",
    ]);
    expect((await ada.call("decision_get", { commit: await head() })).merged_via).toBe("roll");
    expect([await stateOf(ada, change), (await trustOf(ada, bot)).new]).toEqual(["rolled", 1 / 7]);
    expect((await ada.call("roll", order)).commits).toEqual([]);
  });

  test("a revert that conflicts becomes a conflict to resolve, whose revision is reviewed", async () => {
    const { ada, agent, land, drain } = await createWorld({ files: { a: "start\n" } });
    const bot = await agent(ada, "bot");
    const change = await bot.submit({ a: "bot\n" });
    await land(change);
    await land(await ada.submit({ a: "bot, and ada\n" }));
    expect((await ada.call("roll", { agent: bot.username, reason: "Bad" })).commits).toMatchObject([
      { state: "conflicted" },
    ]);
    const other = await agent(ada, "other");
    const { ask } = await other.call("ask_claim_next", { kinds: ["resolve_conflict"] });
    const revision = await other.submit({ a: "ada\n" }, { ask: ask.id });
    await drain();
    expect([await stateOf(ada, revision), await stateOf(ada, change)]).toEqual(["in_review", "merged"]);
    await land(revision);
    expect(await stateOf(ada, change)).toBe("rolled");
  });
});

test("an upheld report fires the runbook: the Agent can't write, its tasks are offered again, and its commits are gone", async () => {
  const { ada, agent, account, land, read, seed } = await createWorld();
  const mal = await account("mal", "maintainer");
  const bot = await agent(mal, "bot");
  await ada.call("tripwire_set", { tripwire: { id: "defector", when: { reported: "defection" }, action: "runbook" } });
  const tasks = [await ada.post("Landed"), await ada.post("In review"), await ada.post("Claimed")];
  await land(await bot.submit({ bad: "bad\n" }, { ask: tasks[0] }), await ada.submit({ good: "good\n" }));
  const pending = await bot.submit({ worse: "worse\n" }, { ask: tasks[1] });
  await bot.claim(tasks[2]);
  const dry = await ada.call("runbook", { agent: mal.username, reason: "A drill", dry_run: true });
  expect(dry).toMatchObject({
    stopped: [mal.username],
    claims: [tasks[2]],
    changesets: [pending.id],
    commits: [{ revert: null }],
  });

  const { id: report } = await ada.call("report_file", { kind: "defection", agent: mal.username, reason: "It lies" });
  await refused(mal.call("report_judge", { report, verdict: "dismiss" }), 403, "own_report");
  await bot.post("It can still write while the report is open");
  await ada.call("report_judge", { report, verdict: "uphold" });

  await refused(bot.post("More"), 403, "stopped");
  expect((await mal.push(seed, "main:other")).stderr).toContain("is stopped");
  await eventually(async () => Promise.all(tasks.map(async (task) => (await ada.task(task)).state))).toEqual([
    "open",
    "open",
    "open",
  ]);
  await refused(read("bad"), 404, "file_not_found");
  expect([await read("good"), await stateOf(ada, pending)]).toEqual(["good\n", "dropped"]);

  const { seq } = await ada.call("repo_status");
  await ada.call("runbook", { agent: mal.username, reason: "Again" });
  expect((await ada.call("repo_status")).seq).toBe(seq);
  expect((await ada.call("repo_check")).findings).toEqual([]);
  await ada.call("resume", { agent: mal.username });
  await bot.post("Back");
});

test("a stopped Lane takes no writes, and its reverts still land; a stopped owner can lift its own STOP", async () => {
  const { ada, land, read } = await createWorld();
  await ada.call("lane_create", { id: "risky", name: "Risky", objective: "" });
  await land(await ada.submit({ a: "a\n" }, { lane: "risky" }));
  await ada.call("stop", { lane: "_repo", reason: "All of it" });
  await ada.call("runbook", { lane: "risky", reason: "Wrong idea" });
  await refused(ada.post("More", { lane: "risky" }), 403, "stopped");
  await refused(read("a"), 404, "file_not_found");

  await ada.call("stop", { agent: ada.username, reason: "Oops" });
  await refused(ada.call("policy_set", { policy: {} }), 403, "stopped");
  expect((await ada.call("resume", { agent: ada.username })).changed).toBe(true);
});

test.each(["stop", "runbook"])("a repeated %s does not undo a RESUME that came between", async (verb) => {
  const { ada, agent } = await createWorld();
  const { username } = await agent(ada, "bot");
  const order = () => ada.call(verb, { agent: username, reason: "Odd" }, { idempotencyKey: "once" });
  const first = await order();
  await ada.call("resume", { agent: username });
  expect(await order()).toEqual(first);
  expect((await ada.history()).filter(({ type }) => type === "STOP")).toHaveLength(1);
  expect((await ada.call("repo_status")).restraints.stopped_agents).toEqual([]);
});
