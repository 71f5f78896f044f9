import { describe, expect, test } from "vitest";
import { pushesIn } from "../../src/engine/features/reverts/pushes.ts";
import { runQueue } from "../support/runner.ts";
import { createWorld, lines, refused } from "../support/world.ts";

const CHECKS = [{ name: "test", run: "true" }];

async function createScene(options = {}) {
  const world = await createWorld({ files: { conf: "x=0\n" }, ...options });
  const { ada } = world;
  const [eve, bob] = [await world.account("eve", "maintainer"), await world.account("bob", "contributor")];
  return {
    ...{ ...world, eve, bob },
    async landed(author, files, more = {}) {
      const change = await author.submit(files, more);
      await world.land(change);
      return ada.changeset(change);
    },
    roll: async (more = {}) =>
      (await ada.call("roll", { agent: eve.username, reason: "Compromised", ...more })).commits,
    incidents: async () => (await ada.call("repo_status")).restraints.incidents,
    names: async () => (await (await world.inspect())("ls-tree", "--name-only", "HEAD")).split("\n"),
    nextAsk: async (kind) => (await bob.call("ask_claim_next", { kinds: [kind] })).ask,
  };
}

/** Eve commits, Bob's change lands, and she pulls and pushes. */
async function pushMerge({ eve, bob, landed, sandbox }) {
  const cwd = await eve.clone();
  await sandbox.commit(cwd, { "eve.txt": "eve\n" });
  const bobs = await landed(bob, { "bob.txt": "bob\n" });
  await sandbox.git(["pull", "--quiet", "--no-rebase", "--no-edit"], { cwd });
  await eve.push(cwd, "HEAD");
  return { bobs, merge: await sandbox.git(["rev-parse", "HEAD"], { cwd }) };
}

describe("ROLL", () => {
  test("of someone who pushed a merge keeps the work that they had pulled", async () => {
    const scene = await createScene();
    await pushMerge(scene);
    const [merge, own] = await scene.roll();
    expect(own).toMatchObject({ revert: merge.revert, state: "merged", why: null });
    expect(await scene.names()).toEqual(["bob.txt", "conf"]);
  });

  test("brings back what its target reverted of others' work, and not of its own", async () => {
    const { eve, bob, landed, land, roll, names, incidents } = await createScene();
    for (const [author, file] of [
      [bob, "bob.txt"],
      [eve, "eve.txt"],
    ])
      await land(await eve.call("revert", { id: (await landed(author, { [file]: `${file}\n` })).id }));
    expect(await names()).toEqual(["conf"]);
    await roll();
    expect(await names()).toEqual(["bob.txt", "conf"]);
    expect(await roll()).toEqual([]);
    expect(await incidents()).toEqual([]);
  });

  test("takes back the whole of a push of more than 1,000 commits, as one revert", async () => {
    const { eve, sandbox, roll, names, head } = await createScene();
    const [cwd, start] = [await eve.clone(), await head()];
    const commit = (index) =>
      `commit refs/heads/long\ncommitter Eve <eve@example.com> ${index} +0000\ndata 1\nx\n${index ? "" : `from ${start}\nM 644 inline oldest\ndata 0\n`}M 644 inline count\ndata <<.\n${index}\n.\n\n`;
    await sandbox.git(["fast-import", "--quiet"], {
      cwd,
      input: Array.from({ length: 1_002 }, (_, at) => commit(at)).join(""),
    });
    await eve.push(cwd, "long:main");
    expect(new Set((await roll()).map(({ revert }) => revert)).size).toBe(1);
    expect(await names()).toEqual(["conf"]);
  });

  test("in a history of format 1, takes a push to have replaced the commit that was decided on last", () => {
    const decision = (seq, commit, at, changeset = null) => ({ seq, commit, at, changeset, by: "eve" });
    const decisions = [
      decision(1, "a", "0", "cs-1"),
      decision(2, "b", "1"),
      decision(3, "c", "1"),
      decision(4, "d", "2"),
    ];
    expect(pushesIn(decisions).map(({ onto, decisions }) => [onto, decisions.length])).toEqual([
      ["a", 2],
      ["c", 1],
    ]);
  });

  test("holds an older revert behind a newer one that conflicts, lets others by, and says so beforehand", async () => {
    const { ada, eve, bob, landed, land, roll, incidents, names, nextAsk } = await createScene();
    await landed(eve, { apart: "apart\n" });
    await landed(eve, { "evil.sh": "evil\n" });
    await landed(eve, { "evil.sh": null, conf: "x=eve\n" });
    await landed(bob, { conf: "x=bob\n" });

    expect(await roll({ dry_run: true })).toMatchObject([
      { conflicts: ["conf"] },
      { why: expect.stringContaining("would wait") },
      { why: null, conflicts: [] },
    ]);
    const left = [
      { state: "conflicted", why: expect.stringMatching(/conflicts in conf.*waits for a worker/) },
      { state: "approved", why: expect.stringContaining("has to land first") },
    ];
    expect(await roll()).toMatchObject([...left, { state: "merged" }]);
    expect(await incidents()).toMatchObject([{ agent: eve.username, left: 2, remaining: left }]);
    expect((await ada.call("inbox_get")).items).toContainEqual(expect.objectContaining({ kind: "incident" }));
    expect(await roll()).toMatchObject(left.map((item) => ({ ...item, earlier: true })));

    await land(await bob.submit({ "evil.sh": "evil\n" }, { ask: (await nextAsk("resolve_conflict")).id }));
    expect([await names(), await incidents(), await roll()]).toEqual([["conf"], [], []]);
  });

  test("keeps a change that someone else also made, until they are rolled too", async () => {
    const { ada, eve, bob, landed, roll, read, head } = await createScene({ files: { a: lines(30) } });
    const base = await head();
    await landed(eve, { a: lines(30, { 2: "fix", 15: "evil" }) });
    const same = await landed(bob, { a: lines(30, { 2: "fix" }) }, { base, ask: await ada.post("Fix line 2") });
    expect(await roll()).toMatchObject([{ state: "merged", kept_for: [same.id] }]);
    expect([await read("a"), (await ada.task(same.task)).state]).toEqual([lines(30, { 2: "fix" }), "landed"]);
    await roll({ agent: bob.username });
    expect([await read("a"), (await ada.task(same.task)).state]).toEqual([lines(30), "open"]);
  });

  test("does not bring back what an earlier ROLL found already gone", async () => {
    const { eve, bob, landed, roll, names } = await createScene();
    await landed(bob, { "evil.sh": "evil\n" });
    await landed(eve, { "evil.sh": null, other: "x\n" });
    await roll({ agent: bob.username });
    await roll();
    expect(await names()).toEqual(["conf"]);
  });

  test("has no revert checked without one that must land first, however many runners are free", async () => {
    const { ada, eve, landed, roll, head } = await createScene({ files: { a: lines(20) } });
    await landed(eve, { a: lines(20, { 3: "edited" }) });
    await landed(eve, { a: lines(20, { 3: "edited", 15: "edited" }) });
    await ada.call("policy_set", { policy: { checks: CHECKS } });
    await roll();
    const claim = async () => (await ada.call("check_claim")).run;
    const [both, first] = [await claim(), await claim()];
    expect([both.changesets, first.changesets]).toEqual([2, 1]);
    await ada.call("check_report", { run: first.id, failure: { check: "test", reason: "failed", output: "" } });
    expect([(await claim()).commit, await claim()]).toEqual([await head(), null]);
  });

  test("stays open while its reverts wait for a runner or fail a check, and a second ROLL tries again", async () => {
    const scene = await createScene();
    const { ada, eve, landed, roll, incidents, names } = scene;
    await landed(eve, { a: "1\n" });
    await landed(eve, { a: "2\n" });
    await ada.call("policy_set", { policy: { checks: CHECKS } });
    const whys = async () => (await incidents()).flatMap(({ remaining }) => remaining.map(({ why }) => why));
    await roll();
    expect(await whys()).toEqual(Array(2).fill(expect.stringContaining("waits for a runner")));

    // The head passes, and then every run fails.
    const start = await scene.head();
    for (let { run } = await ada.call("check_claim"); run; { run } = await ada.call("check_claim")) {
      const failure = run.commit === start ? null : { check: "test", reason: "exited with code 1", output: "" };
      await ada.call("check_report", { run: run.id, failure });
    }
    expect(await whys()).toEqual([
      expect.stringContaining("fails the check test"),
      expect.stringContaining("land first"),
    ]);

    const trust = await ada.call("trust_get", { agent: eve.username });
    expect(await roll()).toMatchObject([{ state: "approved" }, { earlier: true }]);
    await runQueue(scene);
    expect([await names(), await incidents()]).toEqual([["conf"], []]);
    expect((await ada.call("task_list", { state: "open" })).items).toEqual([]);
    expect((await ada.call("trust_get", { agent: eve.username })).by_topic).toEqual(trust.by_topic);
  });

  test("ends when a worker has fixed a revert that failed a check", async () => {
    const scene = await createScene();
    const { ada, eve, bob, landed, roll, incidents, nextAsk } = scene;
    const change = await landed(eve, { used: "1\n" });
    await ada.call("policy_set", { policy: { checks: CHECKS } });
    const fails = (_check, names) => !names.includes("used") && !names.includes("fix");
    await roll();
    await runQueue(scene, fails);
    await ada.approve(await bob.submit({ used: null, fix: "\n" }, { ask: (await nextAsk("work")).id }));
    await runQueue(scene, fails);
    expect([(await ada.changeset(change)).state, await incidents()]).toEqual(["rolled", []]);
  });

  test("a revert that needs no check does not overtake a newer one that does", async () => {
    const scene = await createScene();
    const { ada, eve, landed, roll, names } = scene;
    await landed(eve, { "evil.md": "evil\n" });
    await landed(eve, { "evil.md": null, "a.js": "\n" });
    await ada.call("policy_set", { policy: { checks: [{ ...CHECKS[0], paths: ["*.js"] }] } });
    await roll();
    await runQueue(scene);
    expect(await names()).toEqual(["conf"]);
  });

  test("leaves its target less Trust than a newcomer, however much had landed", async () => {
    const { ada, eve, landed, roll } = await createScene();
    for (const name of ["a", "b", "c"]) await landed(eve, { [name]: "\n" });
    await roll();
    expect((await ada.call("trust_get", { agent: eve.username })).by_topic).toEqual({ ".": 1 / 7 });
  });
});

/** Eve changes `a` and `b`, someone edits her line in `a`, and the revert that a ROLL orders conflicts. */
async function conflictedRoll({ editor = "bob", policy = {} } = {}) {
  const scene = await createScene({ files: { a: lines(30), b: lines(30) } });
  const { ada, eve, landed, roll } = scene;
  const { base } = await landed(eve, { a: lines(30, { 5: "evil", 20: "evil too" }), b: lines(30, { 5: "evil" }) });
  await landed(scene[editor], { a: lines(30, { 5: "evil, edited", 20: "evil too" }) });
  await ada.call("policy_set", { policy });
  await roll();
  const [{ id: ask }] = (await ada.call("ask_list", { kind: "resolve_conflict", state: "ready" })).items;
  return { ...scene, base, ask };
}

const RESOLVED = { a: lines(30, { 5: "edited" }), b: lines(30) };

describe("the follow-up of a ROLL's revert", () => {
  test("is not for the target or its agents to take, answer or revise", async () => {
    const { ada, eve, bob, agent, ask, nextAsk, incidents } = await conflictedRoll();
    const barred = (call) => refused(call, 403, "own_revert");
    for (const target of [eve, await agent(eve, "bot")]) {
      expect((await target.call("ask_claim_next")).ask).toBeNull();
      await barred(target.claim(ask));
      await barred(target.submit(RESOLVED, { ask }));
      await barred(target.answer(ask, "deny"));
    }
    expect((await incidents())[0].remaining[0].why).toContain(`waits for a worker other than ${eve.username}`);

    const resolution = await bob.submit(RESOLVED, { ask: (await nextAsk("resolve_conflict")).id });
    await barred(eve.submit({ c: "c\n" }, { revises: resolution.id }));
    await barred(eve.call("changeset_revise", { changeset: resolution.id, text: "Keep my line" }));
    await barred(eve.answer(resolution.review_ask, "deny", { revise: true }));
    await ada.call("changeset_revise", { changeset: resolution.id, text: "Once more" });
    expect((await eve.call("ask_claim_next")).ask).toBeNull();
    await barred(eve.claim((await ada.task(ask)).ask));
  });

  test("says in which files it leaves some of the rolled change", async () => {
    const { ada, eve, bob, ask, base } = await conflictedRoll();
    let revises = (await bob.submit({ c: "tidy\n" }, { ask })).id;
    expect((await ada.changeset({ id: revises })).reverts).toMatchObject({
      incident: { agent: eve.username },
      leaves: ["a", "b"],
    });
    async function leaves(files, more = {}) {
      revises = (await ada.submit(files, { revises, ...more })).id;
      return (await ada.changeset({ id: revises })).reverts.leaves;
    }
    expect(await leaves({ ...RESOLVED, b: lines(30, { 5: "evil", 25: "tidy" }) })).toEqual(["b"]);
    expect(await leaves({ ...RESOLVED, a: lines(30, { 5: "edited", 20: "evil too" }) })).toEqual(["a"]);
    expect(await leaves({ ...RESOLVED, a: lines(30, { 5: "evil, edited" }) })).toEqual(["a"]);
    expect(await leaves({ ...RESOLVED, a: lines(30, { 5: "evil\nedited" }) })).toEqual(["a"]);
    // This base has none of the rolled change, but landing the revision would remove none of it either.
    // This base has none of the rolled change, but landing the revision would remove none of it either.
    expect(await leaves({ c: "tidy\n" }, { base })).toEqual(["a", "b"]);
    expect(await leaves(RESOLVED)).toEqual([]);
  });

  test.each([
    ["the fast path", { auto_merge: { occ_fast_path: true, min_trust_for_fast_path: 0 } }],
    ["a Policy of no review", { require_changeset_review: false }],
  ])("that leaves some of it is reviewed despite %s", async (_name, policy) => {
    const { ada, bob, ask, drain, incidents } = await conflictedRoll({ policy });
    const empty = await bob.submit({ "c.md": "tidy\n" }, { ask });
    await drain();
    expect([(await ada.changeset(empty)).state, (await incidents()).length]).toEqual(["in_review", 1]);
    expect((await ada.call("ask_brief", { ask: empty.review_ask })).text).toContain("leaves some of the rolled");
  });

  test("stays done when its author is rolled and the first target's code stays out", async () => {
    const { ada, bob, ask, land, roll, read, incidents } = await conflictedRoll();
    await land(await bob.submit(RESOLVED, { ask }));
    await roll({ agent: bob.username });
    expect([await read("a"), await read("b"), await incidents()]).toEqual([lines(30), lines(30), []]);
    expect([(await ada.task(ask)).state, await roll()]).toEqual(["closed", []]);
    expect((await ada.call("repo_check")).findings).toEqual([]);
  });

  test("is offered again when rolling its author brings the first target's code back", async () => {
    const { ada, eve, bob, ask, land, roll, read, incidents } = await conflictedRoll({ editor: "ada" });
    await land(await bob.submit(RESOLVED, { ask }));
    await roll({ agent: bob.username });
    expect(await read("a")).toContain("evil");
    expect([await incidents(), (await ada.task(ask)).state]).toMatchObject([[{ agent: eve.username }], "open"]);
    await refused(eve.claim((await ada.task(ask)).ask), 403, "own_revert");
  });
});

describe("revert", () => {
  test("is allowed exactly where submitting the same change is", async () => {
    const { ada, eve, account, landed } = await createScene();
    for (const role of ["viewer", "contributor", "maintainer"]) {
      const holder = await account(`scoped-${role}`, "viewer");
      await ada.call("role_grant", { principal: holder.username, role, paths: ["billing/"] });
      const inside = await landed(eve, { [`billing/${role}`]: "x\n" });
      const across = await landed(eve, { [`billing/${role}-2`]: "x\n", [`web/${role}`]: "x\n" });
      expect((await ada.changeset(await holder.call("revert", { id: inside.id }))).state).toBe("in_review");
      const { message, hint } = await refused(holder.call("revert", { id: across.id }), 403, "outside_your_paths");
      expect(message).toContain(`"web/${role}"`);
      expect(hint).not.toContain("zz repo grant");
    }
    const viewer = await account("vic", "viewer");
    const revert = await viewer.call("revert", { id: (await landed(eve, { a: "a\n" })).id });
    expect((await ada.changeset(revert)).state).toBe("in_review");
  });

  test("that conflicts says what its resolution leaves, as a ROLL's does", async () => {
    const { ada, eve, bob, landed, land, nextAsk } = await createScene();
    const { id } = await landed(eve, { conf: "x=eve\n" });
    await landed(bob, { conf: "x=eve, edited\n" });
    await land(await eve.call("revert", { id }));
    const resolution = await bob.submit({ c: "tidy\n" }, { ask: (await nextAsk("resolve_conflict")).id });
    expect((await ada.changeset(resolution)).reverts.leaves).toEqual(["conf"]);
  });

  test("of an unknown id says what it looked for", async () => {
    const { ada } = await createScene();
    const unknown = await refused(ada.call("revert", { id: "deadbeef" }), 404, "changeset_not_found");
    expect(unknown.message).toContain("no commit, Changeset or task");
    const undone = await refused(ada.call("revert", { id: await ada.post("Add a") }), 404, "changeset_not_found");
    for (const { hint } of [unknown, undone]) expect(hint).not.toContain("zz review");
  });

  test("of a task is reviewed, and with retry offers the task again with the reason", async () => {
    const { ada, bob, landed, land, drain, names } = await createScene();
    const task = await ada.post("Add a");
    const change = await landed(bob, { a: "a\n" }, { ask: task });
    const revert = await bob.call("revert", { id: task, retry: true, reason: "It is slow" });
    await drain();
    expect(await names()).toEqual(["a", "conf"]);
    await refused(ada.call("revert", { id: change.id }), 409, "already_reverting");

    await land(revert);
    expect([await names(), (await ada.changeset(change)).state]).toEqual([["conf"], "rolled"]);
    expect(await ada.task(task)).toMatchObject({
      state: "open",
      feedback: [{ text: expect.stringContaining("It is slow") }],
    });
    expect(await ada.call("decision_get", { commit: change.commit })).toMatchObject({
      reverted: true,
      reverted_by: revert.id,
    });
    await refused(ada.call("revert", { id: change.commit.slice(0, 12) }), 409, "already_reverted");
    await land(await ada.call("revert", { id: revert.id }));
    expect(await names()).toEqual(["a", "conf"]);
  });

  test("of a pulled merge undoes the pusher's side", async () => {
    const scene = await createScene();
    const { merge } = await pushMerge(scene);
    await refused(scene.ada.call("revert", { id: merge, retry: true }), 400, "no_task");
    await scene.land(await scene.ada.call("revert", { id: merge }));
    expect([await scene.names(), await scene.roll()]).toEqual([["bob.txt", "conf"], []]);
  });

  test("is refused for what has not landed, or what someone else did too", async () => {
    const { ada, eve, bob, landed, head } = await createScene();
    const [base, open] = [await head(), await bob.submit({ b: "b\n" })];
    await refused(ada.call("revert", { id: open.id }), 409, "not_landed");
    await refused(ada.call("revert", { id: (await ada.changeset(open)).head }), 404, "not_landed");
    const first = await landed(eve, { a: "a\n" });
    const second = await landed(bob, { a: "a\n" }, { base });
    const { message } = await refused(ada.call("revert", { id: first.id }), 409, "nothing_to_revert");
    expect(message).toContain(second.id);
  });

  test("of a ROLL's revert opens the incident again", async () => {
    const { ada, eve, landed, land, roll, incidents, names } = await createScene();
    await landed(eve, { a: "a\n" });
    const [{ revert }] = await roll();
    await land(await ada.call("revert", { id: revert }));
    expect(await incidents()).toMatchObject([{ remaining: [{ why: expect.stringContaining("was itself reverted") }] }]);
    await roll();
    expect([await names(), await incidents()]).toEqual([["conf"], []]);
  });
});
