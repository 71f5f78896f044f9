import { describe, expect, test } from "vitest";
import { openHome } from "../../src/adapters/home/home.ts";
import { takeBackup } from "../../src/maintenance/backup/take.ts";
import { restoreAccepting } from "../support/restore.ts";
import { failureOf, runQueue } from "../support/runner.ts";
import { RELEASE, worldWithRelease } from "../support/targets.ts";
import { createWorld, lines, REPO, refused } from "../support/world.ts";

const check = (name) => ({ name, run: "true" });

test("a task, its shard, its review and its Decision all have the target, and only that branch moves", async () => {
  const world = await worldWithRelease();
  const { ada } = world;
  const main = await world.head();
  const ask = await ada.post("Fix it", { target: RELEASE });
  await ada.claim(ask);
  expect(await ada.call("shard_create", { ask })).toMatchObject({ target: RELEASE, base: await world.headOf() });
  expect((await ada.call("ask_brief", { ask })).text).toContain(`lands on the branch ${RELEASE}`);
  await refused(ada.submit({ fix: "x\n" }, { ask, target: "main" }), 409, "wrong_target");
  const change = await ada.submit({ fix: "x\n" }, { ask, base: await world.headOf() });
  expect(await ada.ask(change.review_ask)).toMatchObject({ target: RELEASE });
  await world.land(change);

  const commit = await world.headOf();
  expect(await ada.task(ask)).toMatchObject({ state: "landed", target: RELEASE, commit });
  expect(await ada.call("decision_get", { commit })).toMatchObject({ target: RELEASE, changeset: change.id });
  expect(await world.head()).toBe(main);
  expect((await ada.call("task_list", { target: "main" })).items).toEqual([]);
  expect((await ada.call("repo_check", { full: true })).findings).toEqual([]);
});

test("work is refused for a branch that is no target or is not there, and from a base on another branch", async () => {
  const world = await worldWithRelease();
  const { ada } = world;
  await refused(ada.post("Work", { target: "topic" }), 409, "not_a_target");
  await refused(ada.post("Work", { target: "release-2" }), 404, "branch_not_found");
  await refused(ada.submit({ c: "c\n" }, { target: "release-2" }), 404, "branch_not_found");
  await refused(ada.submit({ c: "c\n" }, { base: await world.headOf() }), 409, "base_not_on_branch");
  for (const targets of [
    [{ branch: "main", policy: { checks: [] } }],
    ["release-*", { branch: RELEASE, policy: { checks: [] } }],
  ])
    await refused(ada.call("policy_set", { policy: { targets } }), 400, "invalid_target");
  for (const pattern of ["!main", "refs/heads/x", "zz-meta", "a b", 1.0])
    await refused(ada.call("policy_set", { policy: { targets: [pattern] } }), 400, "invalid_input");
});

test("a Lane's target is that of its tasks, their parts and its one Changeset at the end", async () => {
  const world = await worldWithRelease();
  const { ada } = world;
  await ada.call("lane_create", {
    id: "fixes",
    name: "Fixes",
    objective: "",
    target: RELEASE,
    review_gate: "end_of_lane",
  });
  await refused(ada.post("Work", { lane: "fixes", target: "main" }), 409, "wrong_target");
  const { parts } = await ada.call("ask_decompose", {
    ask: await ada.post("Whole", { lane: "fixes" }),
    parts: ["One", "Two"],
  });
  for (const [index, { id, target }] of parts.entries()) {
    expect(target).toBe(RELEASE);
    await ada.submit({ [`part-${index}`]: "x\n" }, { ask: id, base: await world.headOf() });
  }
  await world.drain();
  const [whole] = (await ada.call("changeset_list", { state: "in_review" })).items;
  expect(whole).toMatchObject({ target: RELEASE, write_set: ["part-0", "part-1"] });
  await world.land(whole);
  expect(await world.namesOn(RELEASE)).toEqual(["VERSION", "a.txt", "b.txt", "part-0", "part-1"]);
  expect(await world.namesOn("main")).toEqual(["a.txt", "b.txt"]);
});

test("a task may wait for one on another branch, and is told that its own lacks that change", async () => {
  const world = await worldWithRelease();
  const { ada } = world;
  const first = await ada.post("On main");
  const ask = await ada.post("On the release", { target: RELEASE, depends_on: [first] });
  expect((await ada.ask(ask)).waiting_for[0].reason).toContain(`That lands on main, not on ${RELEASE}`);
  await refused(ada.post("Stacked", { target: RELEASE, on: first }), 409, "wrong_target");
  await world.land(await ada.submit({ c: "c\n" }, { ask: first }));
  expect((await ada.ask(ask)).state).toBe("ready");
  expect((await ada.call("ask_brief", { ask })).text).toContain(`so ${RELEASE} may lack that change`);
});

describe("each target has its own Policy and queue", () => {
  test("its review rules apply there, and nowhere else", async () => {
    const targets = [
      { branch: "release-*", policy: { require_changeset_review: true, review: { reviewers_required: 2 } } },
    ];
    const world = await worldWithRelease({ targets, policy: { require_changeset_review: false } });
    const { ada } = world;
    const [onMain, onRelease] = [await ada.submit({ c: "c\n" }), await world.submitTo(ada, { d: "d\n" })];
    await world.land(onRelease);
    expect((await ada.changeset(onMain)).state).toBe("merged");
    expect((await ada.changeset(onRelease)).waits_for.needs).toEqual([{ kind: "approvals", have: 1, need: 2 }]);
    await (await world.account("bob", "maintainer")).approve(onRelease);
    await world.drain();
    expect((await ada.changeset(onRelease)).state).toBe("merged");
    expect((await ada.call("policy_get", { target: RELEASE })).review).toMatchObject({
      reviewers_required: 2,
      max_attempts: 3,
    });
  });

  test("a red head on one holds up no other, and each runs its own checks", async () => {
    const targets = [{ branch: RELEASE, policy: { checks: [check("old")] } }];
    const world = await worldWithRelease({ targets, policy: { checks: [check("new")] } });
    const { ada } = world;
    const [onMain, onRelease] = [await ada.submit({ c: "c\n" }), await world.submitTo(ada, { d: "d\n" })];
    for (const change of [onRelease, onMain]) await ada.approve(change);
    await runQueue(world, (name) => name === "old");
    expect(await ada.call("decision_get", { commit: await world.head() })).toMatchObject({
      changeset: onMain.id,
      checks: ["new"],
    });
    expect((await ada.call("target_list")).items).toMatchObject([
      { name: "main", waiting: 0, red_head: null, pattern: null },
      { name: RELEASE, waiting: 1, red_head: failureOf("old"), overrides: ["checks"] },
    ]);
    expect(await world.drain()).toMatchObject({ waiting: 1, waits_for: "green_head", red_head: { target: RELEASE } });
  });

  test("one runner serves them in turn, and a machine's limit counts the runs of them all", async () => {
    const world = await worldWithRelease({ policy: { checks: [check("test")] } });
    const { ada } = world;
    const machine = { name: "one", parallel: 1 };
    await ada.approve(await world.submitTo(ada, { r: "r\n" }));
    const served = [];
    for (const name of ["c", "d"]) {
      await ada.approve(await ada.submit({ [name]: "x\n" }));
      const { run } = await ada.call("check_claim", { machine });
      expect(await ada.call("check_claim", { machine })).toEqual({ run: null });
      served.push(run.target);
      await ada.call("check_report", { run: run.id, failure: null });
    }
    expect(served).toEqual(["main", RELEASE]);
  });
});

test("a target is protected as the default branch is, until it is retired", async () => {
  const world = await worldWithRelease();
  const { ada, cwd, sandbox } = world;
  const [first, pushed] = [await world.head(), await world.headOf()];
  expect(await ada.call("decision_get", { commit: pushed })).toMatchObject({
    target: RELEASE,
    merged_via: "direct_push",
  });
  expect((await ada.push(cwd, `+${first}:refs/heads/${RELEASE}`)).stderr).toContain("can't be rewritten");
  expect((await ada.push(cwd, `:refs/heads/${RELEASE}`)).stderr).toContain("can't be deleted");
  expect((await ada.push(cwd, `${first}:refs/heads/Release-1`)).stderr).toContain("letter case");
  const both = await sandbox.run("git", ["push", "--atomic", "origin", "HEAD:main", "HEAD:refs/heads/release-2"], {
    cwd,
  });
  expect(both.stderr).toContain("may move only one");
  expect([await world.head(), await world.headOf()]).toEqual([first, pushed]);

  await ada.call("policy_set", { policy: { targets: [] } });
  expect((await ada.push(cwd, `:refs/heads/${RELEASE}`)).code).toBe(0);
  expect((await ada.call("repo_check", { full: true })).findings).toEqual([]);
});

test("retiring a target holds its changes and parks its tasks, and declaring it again lets them go on", async () => {
  const world = await worldWithRelease();
  const { ada } = world;
  const [kept, moved] = [await ada.post("Kept", { target: RELEASE }), await ada.post("Moved", { target: RELEASE })];
  const change = await world.submitTo(ada, { c: "c\n" });
  await ada.call("policy_set", { policy: { targets: [] } });
  expect(await world.land(change)).toMatchObject({ waiting: 1, waits_for: "resume" });
  expect((await ada.changeset(change)).held).toBe(`its target, ${RELEASE}, has been retired`);
  expect((await ada.task(kept)).attention).toContain("has been retired");
  await refused(ada.call("ask_retry", { ask: kept }), 409, "not_a_target");
  expect(await ada.call("ask_edit", { ask: moved, target: "main" })).toMatchObject({ state: "open", target: "main" });

  await ada.call("policy_set", { policy: { targets: [RELEASE] } });
  await world.drain();
  expect((await ada.changeset(change)).state).toBe("merged");
  expect((await ada.ask(kept)).state).toBe("ready");
});

describe("a backport", () => {
  test("makes the change on the target under its author's name, and only once", async () => {
    const world = await worldWithRelease();
    const { ada, own } = world;
    const bot = await world.agent(ada, "bot", "contributor");
    const [other, fix] = [
      await ada.submit({ other: "x\n" }),
      await bot.submit({ "a.txt": lines(30, { 3: "fixed" }) }, { message: "Fix" }),
    ];
    await refused(ada.call("backport", { id: fix.id, to: RELEASE }), 409, "not_landed");
    await world.land(other, fix);
    const made = await ada.call("backport", { id: fix.id, to: RELEASE });
    expect(made).toMatchObject({ conflicts: [], task: null, commit: await world.head() });
    await refused(ada.call("backport", { id: fix.id, to: RELEASE }), 409, "already_backported");
    await refused(ada.call("backport", { id: fix.id, to: "main" }), 409, "already_there");
    await world.land(made);
    expect(await own("show", "--format=%an%n%B", "--name-only", RELEASE)).toMatch(
      new RegExp(`^ada@example.com\\[bot\\]\\nFix\\n\\n\\(cherry picked from commit ${made.commit}\\)\\n[^]*\\na.txt$`),
    );
    expect(await world.namesOn(RELEASE)).not.toContain("other");
  });

  test("that conflicts becomes a task there with no review, and the next of its stack waits for it", async () => {
    const world = await worldWithRelease();
    const { ada } = world;
    await world.land(await world.submitTo(ada, { "a.txt": lines(30, { 3: "release" }) }));
    const first = await ada.submit({ "a.txt": lines(30, { 3: "main" }) });
    const second = await ada.submit({ c: "c\n" }, { base: (await ada.changeset(first)).head });
    await world.land(first, second);
    const { task, conflicts, commit } = await ada.call("backport", { id: first.id, to: RELEASE });
    expect(conflicts).toEqual(["a.txt"]);
    const next = await ada.call("backport", { id: second.id, to: RELEASE });
    expect((await ada.changeset(next)).held).toContain("has a conflict to resolve");

    const resolved = await ada.submit({ "a.txt": lines(30, { 3: "both" }) }, { ask: task, base: await world.headOf() });
    await world.land(resolved);
    await world.land(await ada.changeset({ id: (await ada.changeset(next)).revised_by }));
    expect(await world.namesOn(RELEASE)).toEqual(["VERSION", "a.txt", "b.txt", "c"]);
    expect(await world.own("show", `${RELEASE}:a.txt`)).toContain("both");
    expect(await world.own("log", "-1", "--format=%B", `${RELEASE}~`)).toContain(
      `(cherry picked from commit ${commit})`,
    );
    expect((await ada.changeset(resolved)).backports).toMatchObject({ changeset: first.id });
  });
});

describe("reverts", () => {
  test("a ROLL takes an agent's work off every branch that has it: landed there, backported or inherited", async () => {
    const world = await worldWithRelease();
    const { ada, cwd, sandbox } = world;
    const bot = await world.agent(ada, "bot", "contributor");
    const ask = await ada.post("Work");
    const [bad, late] = [await bot.submit({ bad: "x\n" }, { ask }), await bot.submit({ late: "x\n" })];
    await world.land(bad, await ada.submit({ good: "x\n" }), await world.submitTo(bot, { direct: "x\n" }));
    await world.land(await ada.call("backport", { id: bad.id, to: RELEASE }));
    await sandbox.git(["fetch", "--quiet"], { cwd });
    await ada.push(cwd, "origin/main:refs/heads/release-2");
    await world.land(late);
    const pending = await ada.call("backport", { id: late.id, to: RELEASE });

    const { commits } = await ada.call("roll", { agent: bot.username, reason: "Bad" });
    await world.drain();
    expect(commits.map(({ target }) => target)).toEqual(["main", "main", RELEASE, RELEASE, "release-2"]);
    expect(await world.namesOn("main")).toEqual(["a.txt", "b.txt", "good"]);
    expect(await world.namesOn(RELEASE)).toEqual(["VERSION", "a.txt", "b.txt"]);
    expect(await world.namesOn("release-2")).toEqual(["a.txt", "b.txt", "good"]);
    expect((await ada.changeset(pending)).state).toBe("dropped");
    expect((await ada.call("ask_list", { kind: "work", state: "ready" })).items).toMatchObject([{ task: ask }]);
    expect((await ada.call("roll", { agent: bot.username, reason: "Again" })).commits).toEqual([]);
    expect((await ada.call("repo_check", { full: true })).findings).toEqual([]);
  });

  test("a ROLL does not offer again the task that resolved a backport of the rolled work", async () => {
    const world = await worldWithRelease();
    const { ada } = world;
    const bot = await world.agent(ada, "bot", "contributor");
    const bad = await bot.submit({ "a.txt": lines(30, { 3: "bad" }) });
    await world.land(bad, await world.submitTo(ada, { "a.txt": lines(30, { 3: "release" }) }));
    const { task } = await ada.call("backport", { id: bad.id, to: RELEASE });
    await world.land(await world.submitTo(ada, { "a.txt": lines(30, { 3: "both" }) }, { ask: task }));
    await ada.call("roll", { agent: bot.username, reason: "Bad" });
    await world.drain();
    expect(await world.own("show", `${RELEASE}:a.txt`)).toContain("release");
    expect((await ada.task(task)).state).toBe("needs_attention");
  });

  test("a revert is for the branch that the change landed on, or for another that has it", async () => {
    const world = await worldWithRelease();
    const { ada, cwd, sandbox } = world;
    const [onMain, onRelease] = [await ada.submit({ c: "c\n" }), await world.submitTo(ada, { d: "d\n" })];
    await world.land(onMain, onRelease);
    await sandbox.git(["fetch", "--quiet"], { cwd });
    await ada.push(cwd, "origin/main:refs/heads/release-2");
    await refused(ada.call("revert", { id: onMain.id, target: RELEASE }), 404, "not_landed");
    await world.land(
      await ada.call("revert", { id: onRelease.id }),
      await ada.call("revert", { id: onMain.id, target: "release-2" }),
    );
    expect(await world.namesOn(RELEASE)).toEqual(["VERSION", "a.txt", "b.txt"]);
    expect(await world.namesOn("release-2")).toEqual(["a.txt", "b.txt"]);
    expect(await world.namesOn("main")).toContain("c");
    expect((await ada.changeset(onMain)).state).toBe("merged");
  });
});

test("a restore shows a target's commands, and finds what landed there after the checkpoint", async () => {
  const world = await worldWithRelease({ targets: [{ branch: RELEASE, policy: { setup: "make old" } }] });
  const { ada, own, sandbox } = world;
  const change = await world.submitTo(ada, { c: "c\n" });
  const { commit: checkpoint } = await ada.call("repo_export");
  await world.land(change);
  const source = sandbox.path("mirror.git");
  await own("clone", "--quiet", "--mirror", `${sandbox.home}/repos/${REPO}`, source);
  await sandbox.git(["--git-dir", source, "update-ref", "refs/heads/zz-meta", checkpoint]);

  const there = await createWorld({ files: null });
  await there.ada.call("repo_delete");
  await refused(there.ada.call("repo_restore", { source }), 409, "acceptance_required");
  expect((await restoreAccepting(there.ada, { source })).reconciled).toEqual([await world.headOf()]);
  expect(await there.ada.changeset(change)).toMatchObject({ state: "merged", target: RELEASE });
  expect((await there.ada.call("repo_check", { full: true })).findings).toEqual([]);
});

test("a backup has each target at its own head", async () => {
  const world = await worldWithRelease();
  const { ada, sandbox } = world;
  await world.land(await ada.submit({ c: "c\n" }));
  await world.land(await world.submitTo(ada, { d: "d\n" }));
  await takeBackup({ home: await openHome(sandbox.home), to: sandbox.path("backup") });
  const heads = await sandbox.git(["--git-dir", sandbox.path("backup/repos", REPO), "rev-parse", "main", RELEASE]);
  expect(heads).toBe(`${await world.head()}\n${await world.headOf()}`);
});

test("a mirror keeps every target in step, and a conflict on one is a task for that branch alone", async () => {
  const world = await worldWithRelease();
  const { ada, sandbox, own } = world;
  const url = sandbox.path("upstream.git");
  await own("clone", "--quiet", "--bare", `${sandbox.home}/repos/${REPO}`, url);
  await sandbox.git(["clone", "--quiet", "--branch", RELEASE, url, "theirs"]);
  await sandbox.commit("theirs", { "a.txt": lines(30, { 3: "theirs" }) });
  await sandbox.git(["push", "--quiet", "origin", "HEAD", "HEAD:refs/heads/release-2", "HEAD:refs/heads/topic"], {
    cwd: "theirs",
  });
  await world.land(await world.submitTo(ada, { "a.txt": lines(30, { 3: "ours" }) }), await ada.submit({ c: "c\n" }));
  await ada.call("mirror_set", { url });
  const upstream = (branch) => sandbox.git(["--git-dir", url, "rev-parse", branch]);

  const { waiting } = (await ada.call("mirror_sync")).targets.find(({ target }) => target === RELEASE);
  expect(await ada.task(waiting.task)).toMatchObject({ target: RELEASE });
  expect([await upstream("main"), await upstream("release-2")]).toEqual([
    await world.head(),
    await world.headOf("release-2"),
  ]);
  expect(await own("branch", "--list", "topic")).toBe("");
  await world.land(
    await ada.submit({ "a.txt": lines(30, { 3: "both" }) }, { ask: waiting.task, base: await world.headOf() }),
  );
  await ada.call("mirror_sync");
  expect(await upstream(RELEASE)).toBe(await world.headOf());
  expect(await world.own("show", `${RELEASE}:a.txt`)).toContain("both");
});
