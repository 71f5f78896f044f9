import { describe, expect, test } from "vitest";
import { inBucket } from "../support/database.ts";
import { failureOf, runQueue } from "../support/runner.ts";
import { createWorld, lines, REPO, refused } from "../support/world.ts";

const lane = "v1..2";

async function gathering(options = {}) {
  const world = await createWorld({ files: { "a.txt": lines(20) }, ...options });
  const { ada } = world;
  const [bo, cy] = [await world.account("bo", "contributor"), await world.account("cy", "contributor")];
  await ada.call("lane_create", { id: lane, name: "Parser", objective: "", review_gate: "end_of_lane" });
  const shown = () => ada.call("lane_get", { lane });
  async function work(who, ask, files, more = {}) {
    await who.claim(ask);
    const { base } = await who.call("shard_create", { ask });
    const submitted = await who.submit(files, { ask, base, message: `Write ${Object.keys(files)}`, ...more });
    await world.drain();
    return submitted;
  }
  const listed = async (name, input) => (await ada.call(name, { lane, ...input })).items;
  return {
    ...world,
    bo,
    cy,
    shown,
    work,
    post: (more) => ada.post("A task", { lane, ...more }),
    ready: async (kind) => (await listed("ask_list", { state: "ready" })).filter((ask) => ask.kind === kind),
    stateOf: async (task) => (await ada.task(task)).state,
    async whole() {
      await world.drain();
      const [found, ...more] = await listed("changeset_list", { state: "in_review" });
      expect(more).toEqual([]);
      return found;
    },
    files: async () => (await (await world.inspect())("ls-files")).trim().split("\n"),
    expectSound: async () => expect((await ada.call("repo_check", { full: true })).findings).toEqual([]),
  };
}

/** Bo's and Cy's parts, both gathered. */
async function twoParts(options) {
  const world = await gathering(options);
  const tasks = [await world.post(), await world.post()];
  const parts = [
    await world.work(world.bo, tasks[0], { "a.txt": lines(20, { 1: "bo" }) }),
    await world.work(world.cy, tasks[1], { "cy.txt": "cy\n" }),
  ];
  return { ...world, tasks, parts, states: () => Promise.all(tasks.map(world.stateOf)) };
}

test("changes gather, dependents in the Lane go ahead, and one review lands them all", async () => {
  const { ada, bo, cy, ...world } = await gathering();
  const start = await world.head();
  const first = await world.post();
  const second = await world.post({ depends_on: [first] });
  const outside = await ada.post("Elsewhere", { depends_on: [first] });
  const part = await world.work(bo, first, { "b.txt": "1\n" });
  expect((await ada.changeset(part)).state).toBe("gathered");
  expect(await world.stateOf(first)).toBe("in_flight");
  expect([(await ada.ask(second)).state, (await ada.ask(outside)).state]).toEqual(["ready", "blocked"]);
  expect(await world.whole()).toBeUndefined();
  const { head, branch } = await world.shown();
  expect(await world.sandbox.git(["ls-remote", ada.gitUrl(), branch])).toContain(head);
  await refused(bo.submit({ "x.txt": "x\n" }, { base: head }), 409, "base_not_on_branch");
  await refused(ada.call("lane_update", { lane, review_gate: "per_changeset" }), 409, "lane_in_flight");

  const next = await world.work(cy, second, { "b.txt": "2\n" });
  const whole = await world.whole();
  expect(whole.parts).toEqual([part.id, next.id]);
  expect(whole.message).toContain(`- Write b.txt (${next.id}, cy@example.com)`);
  expect(await world.head()).toBe(start);

  const landed = (await world.land(whole)).head;
  expect((await (await world.inspect())("rev-parse", "HEAD^")).trim()).toBe(start);
  expect(await world.read("b.txt")).toBe("2\n");
  for (const task of [first, second]) expect(await ada.task(task)).toMatchObject({ state: "landed", commit: landed });
  expect((await ada.changeset(part)).state).toBe("merged");
  expect((await ada.ask(outside)).state).toBe("ready");
  for (const [{ username }, { id }] of [
    [bo, part],
    [cy, next],
  ])
    expect((await ada.call("trust_get", { agent: username })).events).toMatchObject([{ kind: "landed", about: id }]);

  const later = await world.work(bo, await world.post(), { "c.txt": "3\n" });
  expect((await ada.changeset(later)).base).toBe(landed);
  expect(await world.whole()).toMatchObject({ parts: [later.id], write_set: ["c.txt"] });
  await world.expectSound();
});

test("the Policy's gate is for new Lanes, and never the root", async () => {
  const { ada } = await createWorld({ policy: { review: { review_gate: "end_of_lane" } } });
  expect((await ada.call("lane_create", { name: "New", objective: "" })).review_gate).toBe("end_of_lane");
  expect((await ada.changeset(await ada.submit({ "b.txt": "1\n" }))).state).toBe("in_review");
  await refused(ada.call("lane_update", { review_gate: "end_of_lane" }), 409, "root_lane");
  await refused(ada.call("lane_submit", { lane: "new" }), 409, "nothing_gathered");
});

test("no part's author approves the whole, and a STOP of any holds it", async () => {
  const { ada, cy, whole } = await twoParts({ policy: { review: { allow_self_review: "never" } } });
  await ada.call("role_grant", { principal: cy.username, role: "maintainer" });
  await refused(cy.approve(await whole()), 403, "self_review");
  await ada.call("stop", { agent: cy.username, reason: "Looking" });
  expect((await ada.ask((await whole()).review_ask)).state).toBe("held");
});

test("a viewer's part needs its own review, and keeps the whole's from being waived", async () => {
  const { ada, bo, ...world } = await gathering({ policy: { require_changeset_review: false } });
  const [first, second] = [await world.post(), await world.post()];
  await world.work(bo, first, { "b.txt": "1\n" });
  const part = await world.work(await world.account("vi", "viewer"), second, { "v.txt": "1\n" });
  expect((await ada.changeset(part)).state).toBe("in_review");
  await world.land(part);
  expect((await world.whole()).parts).toHaveLength(2);
  expect(await world.files()).toEqual(["a.txt"]);
});

test("a conflict between parts is resolved on the branch, and what follows lane_submit waits for the next whole", async () => {
  const { ada, bo, cy, ...world } = await gathering();
  const [first, second] = [await world.post(), await world.post()];
  await world.work(bo, first, { "a.txt": lines(20, { 1: "bo" }) });
  await cy.submit({ "a.txt": lines(20, { 1: "cy" }) }, { ask: second });
  await world.drain();
  await refused(cy.call("lane_submit", { lane }), 403, "out_of_scope");
  const early = await ada.call("lane_submit", { lane });
  await refused(ada.call("lane_submit", { lane }), 409, "already_proposed");
  const [conflict] = await world.ready("resolve_conflict");
  const resolved = await world.work(cy, conflict.id, { "a.txt": lines(20, { 1: "both" }) });
  await world.land(early);
  expect(await world.read("a.txt")).toBe(lines(20, { 1: "bo" }));
  expect((await world.whole()).parts).toEqual([resolved.id]);
  await world.land(await world.whole());
  expect(await world.read("a.txt")).toBe(lines(20, { 1: "both" }));
  await world.expectSound();
});

test("a denied whole needs attention, or is followed up from the gathered work", async () => {
  const { ada, bo, ...world } = await twoParts();
  await ada.deny(await world.whole());
  expect(await world.whole()).toBeUndefined();
  expect(await world.states()).toEqual(["needs_attention", "needs_attention"]);
  await ada.deny(await ada.call("lane_submit", { lane }), { follow_up: true });
  await world.drain();
  expect(await world.states()).toEqual(["in_flight", "in_flight"]);
  const { head } = await world.shown();
  const fix = await world.work(bo, (await world.ready("work"))[0].id, { "fix.txt": "1\n" });
  expect((await ada.changeset(fix)).base).toBe(head);
  await world.land(await world.whole());
  expect(await world.files()).toEqual(["a.txt", "cy.txt", "fix.txt"]);
  expect(await world.states()).toEqual(["landed", "landed"]);
  await world.expectSound();
});

test("the revision of a whole that conflicted is reviewed, and lands every part", async () => {
  const { ada, bo, ...world } = await twoParts();
  const whole = await world.whole();
  await world.land(await ada.submit({ "a.txt": lines(20, { 1: "ada" }) }));
  await world.land(whole);
  const [{ id: ask }] = await world.ready("resolve_conflict");
  await refused(bo.submit({ "x.txt": "1\n" }, { ask, base: whole.head }), 409, "not_stackable");
  const revision = await world.work(bo, ask, { "a.txt": lines(20, { 1: "both" }), "cy.txt": "cy\n" });
  expect(await world.whole()).toMatchObject({ id: revision.id, parts: whole.parts });
  await world.land(revision);
  expect(await world.states()).toEqual(["landed", "landed"]);
  await world.expectSound();
});

test("DROP takes a part out, even of a whole in review, and its dependents wait again", async () => {
  const { ada, bo, cy, tasks, ...world } = await twoParts();
  const whole = await world.whole();
  const dependent = await world.post({ depends_on: [tasks[1]] });
  await ada.call("drop", { agent: cy.username, reason: "Bad" });
  await world.drain();
  expect((await ada.changeset(whole)).state).toBe("dropped");
  expect(await world.states()).toEqual(["in_flight", "open"]);
  expect((await ada.ask(dependent)).state).toBe("blocked");
  await world.land(await ada.call("lane_submit", { lane }));
  expect(await world.files()).toEqual(["a.txt"]);
  expect(await world.read("a.txt")).toBe(lines(20, { 1: "bo" }));
  await world.expectSound();
});

test("ROLL of one author reverts that part alone, and ROLL of the Lane the rest", async () => {
  const { ada, bo, ...world } = await twoParts();
  await world.land(await world.whole());
  const order = { agent: bo.username, reason: "Bad" };
  expect((await ada.call("roll", order)).commits).toMatchObject([{ part: world.parts[0].id, state: "merged" }]);
  expect([await world.read("a.txt"), await world.read("cy.txt")]).toEqual([lines(20), "cy\n"]);
  expect(await world.states()).toEqual(["open", "landed"]);
  expect((await ada.call("roll", order)).commits).toEqual([]);
  await ada.call("roll", { lane, reason: "All bad" });
  expect(await world.files()).toEqual(["a.txt"]);
  expect(await world.states()).toEqual(["open", "needs_attention"]);
  await world.expectSound();
});

test.skipIf(inBucket)("zz work and zz repo submit build on the Lane's branch", async () => {
  const { ada, sandbox, seed: cwd, ...world } = await gathering();
  const inRepo = ["--local", "-R", REPO];
  await world.post({ depends_on: [await world.post()] });
  await sandbox.ok(["work", ...inRepo, "--until-idle", "--agent", "echo more >> log.txt"]);
  await sandbox.git(["pull", "--quiet", "--ff-only", ada.gitUrl(), (await world.shown()).branch], { cwd });
  await world.land(await world.whole());
  expect(await world.read("log.txt")).toBe("more\nmore\n");

  await world.work(world.bo, await world.post(), { "b.txt": "1\n" });
  await sandbox.git(["pull", "--quiet", "--ff-only", ada.gitUrl(), (await world.shown()).branch], { cwd });
  sandbox.write({ "hand.txt": "1\n" }, cwd);
  await sandbox.git(["add", "."], { cwd });
  const byHand = await sandbox.json(["repo", "submit", ...inRepo, "--lane", lane, "-m", "By hand"], { cwd });
  expect(await ada.changeset(byHand)).toMatchObject({ state: "gathered", write_set: ["hand.txt"] });
});

/** A gathered task, then one that is split into two parts in order, then one that waits for that. */
async function splitInLane() {
  const world = await gathering();
  const { ada, bo, cy } = world;
  const first = await world.post();
  const big = await world.post({ depends_on: [first] });
  const last = await world.post({ depends_on: [big] });
  await world.work(bo, first, { "b.txt": "1\n" });
  const { parts } = await bo.call("ask_decompose", {
    ask: big,
    parts: [
      { id: "one", description: "One" },
      { id: "two", description: "Two", after: ["one"] },
    ],
  });
  const start = await world.head();
  await world.work(bo, parts[0].id, { "b.txt": "2\n" });
  expect([(await ada.ask(parts[1].id)).state, (await ada.ask(last)).state]).toEqual(["ready", "blocked"]);
  const second = await world.work(cy, parts[1].id, { "two.txt": "two\n" });
  expect(await world.head()).toBe(start);
  return { ...world, big, last, second };
}

test("the parts of a split task gather on its Lane's branch, and their own Lanes can hold and roll them", async () => {
  const { ada, bo, big, last, ...world } = await splitInLane();
  expect(await ada.call("lane_get", { lane: "two" })).toMatchObject({
    gathers_in: lane,
    head: (await world.shown()).head,
  });
  await refused(ada.call("lane_update", { lane: "two", review_gate: "per_changeset" }), 409, "shared_branch");
  await world.work(bo, last, { "last.txt": "last\n" });
  const whole = await world.whole();
  expect(whole.parts).toHaveLength(4);

  await ada.call("hold", { lane: "two" });
  await refused(ada.approve(whole), 409, "held");
  await ada.call("resume", { lane: "two" });
  await world.land(whole);
  expect([await world.read("b.txt"), await world.stateOf(big)]).toEqual(["2\n", "landed"]);
  expect((await world.shown()).related_lanes.map(({ status }) => status)).toEqual(["merged", "merged"]);

  await ada.call("roll", { lane: "two", reason: "Wrong" });
  expect(await world.files()).toEqual(["a.txt", "b.txt", "last.txt"]);
  await world.expectSound();
});

test("a split task's dependents wait again once one of its parts leaves the branch", async () => {
  const { ada, last, second, ...world } = await splitInLane();
  expect((await ada.ask(last)).state).toBe("ready");
  await ada.call("veto", { ask: second.review_ask, reason: "No" });
  expect([await world.whole(), (await ada.ask(last)).state]).toEqual([undefined, "blocked"]);
  expect((await world.shown()).gathered).toHaveLength(2);
  await world.expectSound();
});

describe("a part that fails its worker's checks", () => {
  const policy = { checks: [{ name: "test", run: "true" }], review: { max_attempts: 2 } };
  const failed = { checks: ["test"], failure: failureOf("test") };

  async function brokenTwice() {
    const world = await gathering({ policy });
    const { ada, bo, work } = world;
    const task = await world.post();
    const dependent = await world.post({ depends_on: [task] });
    const first = await work(bo, task, { "b.txt": "1\n" }, { own_checks: failed });
    const sentBack = await ada.task(task);
    const second = await work(bo, sentBack.ask, { "b.txt": "2\n" }, { own_checks: failed });
    return { ...world, dependent, first, sentBack, second };
  }

  test("goes back to a worker, and on the last attempt to a reviewer, and nothing is built on it", async () => {
    const { ada, dependent, first, sentBack, second, shown, expectSound } = await brokenTwice();
    expect(sentBack).toMatchObject({ state: "open", attempts: 1 });
    expect(await ada.call("ask_brief", { ask: sentBack.ask })).toMatchObject({
      text: expect.stringContaining("test broke"),
      start_from_draft: true,
    });
    expect([(await ada.changeset(first)).state, (await ada.changeset(second)).state]).toEqual([
      "failed_checks",
      "in_review",
    ]);
    expect([(await ada.ask(dependent)).state, (await shown()).head]).toEqual(["blocked", null]);
    await expectSound();
  });

  test.each([
    ["shows in the whole's review", undefined, true],
    ["does not, once a later part has passed that check", { checks: ["test"], failure: null }, false],
  ])("and is approved all the same %s", async (_, own_checks, shows) => {
    const { ada, cy, dependent, second, land, work, whole } = await brokenTwice();
    await land(second);
    await work(cy, dependent, { "c.txt": "c\n" }, { own_checks });
    const { text } = await ada.call("ask_brief", { ask: (await whole()).review_ask });
    expect(text.includes(`in the worker's folder, for its part ${second.id}.\n\ntest broke`)).toBe(shows);
  });
});

test("a whole that failed in the queue, and is proposed again as it was, shows that failure", async () => {
  const world = await twoParts({ policy: { checks: [{ name: "test", run: "true" }] } });
  const { ada } = world;
  const first = await world.whole();
  await world.land(first);
  await runQueue(world, (_check, names) => names.includes("cy.txt"));
  const [followUp] = await world.ready("work");
  expect((await ada.call("ask_brief", { ask: followUp.id })).text).toContain("test broke");
  const again = await ada.call("lane_submit", { lane });
  expect((await ada.changeset(again)).inherited_failures).toEqual([
    { ...failureOf("test"), found_by: "queue", changeset: first.id, relation: "identical" },
  ]);
});
