import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { confined } from "../support/confinement.ts";
import { inBucket } from "../support/database.ts";
import { createWorld, eventually, lines, REPO, refused } from "../support/world.ts";

const NO_BAD_FILE = { name: "test", run: "! grep -r --exclude-dir=.git BAD ." };
const FAILED = { check: "test", reason: "exited with code 1", output: "It broke\n" };

const checkedBy = (run, more) => ({ checks: [{ name: "test", run, ...more }] });
const statesOf = (who, changes) => Promise.all(changes.map(async (change) => (await who.changeset(change)).state));

/** Submits each change as the answer to a task of its own. */
async function submitAll(who, ...changes) {
  const submitted = [];
  for (const files of changes) {
    const task = await who.post("A task");
    submitted.push({ task, ...(await who.submit(files, { ask: task })) });
  }
  return submitted;
}

describe("on a server that runs checks", () => {
  test("a batch is bisected, the culprit goes back with the output, and the rest land", async () => {
    const { ada, land, read } = await createWorld({ checks: "when_asked", policy: { checks: [NO_BAD_FILE] } });
    const changes = await submitAll(
      ada,
      ...["ok", "ok", "BAD", "ok", "ok"].map((text, index) => ({ [`f${index}`]: `${text}\n` })),
    );
    expect(await land(...changes)).toMatchObject({ waiting: 0, red_head: null });

    expect(await statesOf(ada, changes)).toEqual(["merged", "merged", "failed_checks", "merged", "merged"]);
    await refused(read("f2"), 404, "file_not_found");
    const task = await ada.task(changes[2].task);
    expect(task).toMatchObject({ state: "open", attempts: 1 });
    expect(await ada.ask(task.ask)).toMatchObject({
      kind: "work",
      state: "ready",
      payload: { check: "test", output: "./f2:BAD\n" },
    });
    expect(await ada.call("ask_brief", { ask: task.ask })).toMatchObject({
      text: expect.stringContaining("./f2:BAD"),
      start_from_draft: true,
    });
    const { commit } = await ada.changeset(changes[0]);
    expect(await ada.call("decision_get", { commit })).toMatchObject({ checks: ["test"], merged_via: "review" });
  });

  test("of two changes that each pass alone and add the same function, the second goes back", async () => {
    const body = (changes) => lines(40, changes).replace(/^line/gm, "// line");
    const { ada, land, read } = await createWorld({
      checks: "always",
      files: { "a.mjs": body() },
      policy: checkedBy("node --check a.mjs"),
    });
    const changes = await submitAll(
      ada,
      { "a.mjs": body({ 2: "export function f() {}" }) },
      { "a.mjs": body({ 38: "export function f() {}" }) },
    );
    await land(...changes);
    expect(await statesOf(ada, changes)).toEqual(["merged", "failed_checks"]);
    expect((await read("a.mjs")).match(/function f/g)).toHaveLength(1);
    expect((await ada.task(changes[1].task)).feedback[0].text).toMatch(/'f' has already been declared/);
  });

  test("a check that fails once is run again, and the Decision says so", async () => {
    const world = await createWorld({ checks: "always" });
    const { ada, sandbox } = world;
    await ada.call("policy_set", { policy: checkedBy(`! mkdir '${sandbox.path("ran")}'`) });
    const [change] = await submitAll(ada, { a: "a\n" });
    const { head } = await world.land(change);
    expect(await ada.call("decision_get", { commit: head })).toMatchObject({ changeset: change.id, flaky: "test" });
    expect((await ada.task(change.task)).attempts).toBe(0);
  });

  test("a red head blames nobody, and a change that fixes it lands, even beside a bad one", async () => {
    const { ada, land, head } = await createWorld({
      checks: "when_asked",
      files: { old: "BAD\n" },
      policy: { checks: [NO_BAD_FILE] },
    });
    const before = await head();
    const [good, bad, fix] = await submitAll(ada, { good: "ok\n" }, { bad: "BAD\n" }, { old: "ok\n" });
    expect(await land(good, bad)).toMatchObject({
      head: before,
      waiting: 2,
      waits_for: "green_head",
      red_head: { commit: before, output: "./old:BAD\n" },
    });
    expect((await ada.task(bad.task)).attempts).toBe(0);
    expect((await ada.history()).filter(({ type }) => type === "RED_HEAD")).toHaveLength(1);

    expect(await land(fix)).toMatchObject({ waiting: 0, red_head: null });
    expect(await statesOf(ada, [good, bad, fix])).toEqual(["merged", "failed_checks", "merged"]);
  });

  test.skipIf(inBucket)("a red head is forgotten once a push has moved it, also in local mode", async () => {
    const { ada, land, sandbox, seed, stop } = await createWorld({
      checks: "when_asked",
      files: { old: "BAD\n" },
      policy: { checks: [NO_BAD_FILE] },
    });
    expect((await land(await ada.submit({ a: "a\n" }))).waits_for).toBe("green_head");
    await stop();
    await sandbox.commit(seed, { old: "ok\n" });
    await sandbox.git(["push", "--quiet", sandbox.path(sandbox.home, "repos", REPO), "main"], { cwd: seed });
    expect((await sandbox.json(["status", "-R", REPO])).queue).toMatchObject({ red_head: null, waits_for: "runner" });
  });

  test("a head that was red for an outside reason is checked again on request", async () => {
    const { ada, land, sandbox } = await createWorld({ checks: "always" });
    await ada.call("policy_set", { policy: { setup: `test -e '${sandbox.path("up")}'`, ...checkedBy("true") } });
    expect((await land(await ada.submit({ a: "a\n" }))).red_head).toMatchObject({ check: "setup" });
    sandbox.write({ up: "" });
    expect(await ada.call("queue_drain", { recheck: true })).toMatchObject({ waiting: 0, red_head: null });
  });

  test("a Changeset can't alter the checks that it faces", async () => {
    const { ada, land } = await createWorld({ checks: "always", policy: { checks: [NO_BAD_FILE] } });
    const change = await ada.submit({ "policy.yaml": "checks: []\n", ".zz/policy.yaml": "checks: []\n", bad: "BAD\n" });
    await land(change);
    expect(await statesOf(ada, [change])).toEqual(["failed_checks"]);
  });

  test("a check gets a clean environment, capped output and a time limit that ends its children", async () => {
    vi.stubEnv("ZZ_TEST_SECRET", "hunter2");
    const { ada, land, sandbox } = await createWorld({ checks: "always" });
    const [seen, beat] = [sandbox.path("env"), sandbox.path("beat")];
    const run = `test -e slow || exit 0; env > '${seen}'; yes | head -c 200000; (while :; do echo >> '${beat}'; sleep 0.02; done) & wait`;
    await ada.call("policy_set", { policy: checkedBy(run, { timeout_seconds: 1 }) });
    const [change] = await submitAll(ada, { slow: "\n" });
    await land(change);
    delete process.env.ZZ_TEST_SECRET;

    const { payload } = await ada.ask((await ada.task(change.task)).ask);
    expect(payload.reason).toBe('The check "test" timed out after 1 s.');
    expect(payload.output).toHaveLength(16_384);
    expect(readFileSync(seen, "utf8")).not.toContain("hunter2");
    const beats = readFileSync(beat).length;
    await new Promise((resolve) => setTimeout(resolve, 200));
    expect(readFileSync(beat).length).toBe(beats);
  });

  confined("by default a check sees nothing of zz's home but its own folder, and can write nowhere else", async () => {
    vi.stubEnv("ZZ_SANDBOX", undefined);
    const { ada, land, sandbox } = await createWorld({ checks: "always" });
    const run = `git log -1 && test "$(ls '${sandbox.home}')" = work && { touch '${sandbox.path("seen")}'; true; }`;
    await ada.call("policy_set", { policy: checkedBy(run) });
    expect((await land(await ada.submit({ a: "a\n" }))).waiting).toBe(0);
    expect((await ada.call("file_read", { path: "a" })).content).toBe("a\n");
    expect(existsSync(sandbox.path("seen"))).toBe(false);
  });
});

describe("on a server that runs none", () => {
  async function waiting() {
    const world = await createWorld();
    await world.ada.call("policy_set", { policy: checkedBy(`touch '${world.sandbox.path("ran")}'`) });
    const change = await world.ada.submit({ "a.txt": "a\n" });
    return { ...world, change, status: await world.land(change) };
  }

  test("the queue waits for a runner, and only the maintainer who holds the lease may report", async () => {
    const { ada, account, change, status, sandbox, head } = await waiting();
    expect(status).toMatchObject({ waiting: 1, waits_for: "runner" });
    expect(existsSync(sandbox.path("ran"))).toBe(false);
    const [mia, carl] = [await account("mia", "maintainer"), await account("carl", "contributor")];

    const { run } = await mia.call("check_claim");
    expect((await ada.call("check_claim")).run).toBeNull();
    expect((await ada.call("repo_status")).queue).toMatchObject({
      waits_for: null,
      checking: { runner: mia.username, changesets: 1 },
    });
    await refused(carl.call("check_report", { run: run.id, failure: null }), 403, "role_required");
    await refused(ada.call("check_report", { run: run.id, failure: null }), 409, "run_lost");
    await mia.call("check_report", { run: run.id, failure: null });
    expect(await head()).toBe(run.commit);
    expect(await statesOf(ada, [change])).toEqual(["merged"]);
  });

  test("a runner that goes silent loses the commit to another", async () => {
    const { ada, advance } = await waiting();
    const { run: first } = await ada.call("check_claim");
    advance(first.ttl_seconds + 1);
    const { run: second } = await ada.call("check_claim");
    expect(second.commit).toBe(first.commit);
    await refused(ada.call("check_report", { run: first.id, failure: FAILED }), 409, "run_lost");
  });

  test("a push while checks run has the candidate rebuilt and checked again, and both changes survive", async () => {
    const { ada, sandbox, seed, read, head } = await waiting();
    const { run: stale } = await ada.call("check_claim");
    const pushed = await sandbox.commit(seed, { "b.txt": "b\n" });
    expect((await ada.push(seed, "main")).code).toBe(0);
    await eventually(() => ada.call("check_renew", { run: stale.id }).catch(({ code }) => code)).toBe("run_lost");

    const { run } = await ada.call("check_claim", { wait_seconds: 30 });
    expect(await head()).toBe(pushed);
    await ada.call("check_report", { run: run.id, failure: null });
    expect([await head(), await read("a.txt"), await read("b.txt")]).toEqual([run.commit, "a\n", "b\n"]);
  });

  test("a result is worth nothing once the checks have changed, or the change was denied", async () => {
    const { ada, change, head, drain } = await waiting();
    const before = await head();
    const { run: old } = await ada.call("check_claim");
    await ada.call("policy_set", { policy: checkedBy("stricter") });
    await ada.call("check_report", { run: old.id, failure: null }).catch(({ code }) => expect(code).toBe("run_lost"));

    const { run } = await ada.call("check_claim", { wait_seconds: 30 });
    expect(run.checks).toEqual([{ name: "test", run: "stricter" }]);
    await ada.answer(change.submit_ask, "deny", { reason: "Second thoughts" });
    await ada.call("check_report", { run: run.id, failure: null });
    expect(await drain()).toMatchObject({ head: before, waiting: 0 });
  });
});

describe("two changes that each add a function at the end of one file", () => {
  const functions = (...names) => names.map((name) => `export function ${name}() {\n  return 1;\n}\n`).join("\n");
  async function race(policy) {
    const world = await createWorld({ checks: "always", files: { "a.mjs": functions("a") }, policy });
    const changes = await submitAll(world.ada, { "a.mjs": functions("a", "b") }, { "a.mjs": functions("a", "c") });
    return { ...world, status: await world.land(...changes), states: await statesOf(world.ada, changes) };
  }

  test("both land where checks can confirm the result, and the Decision says how", async () => {
    const { ada, read, status } = await race(checkedBy("node --check a.mjs"));
    expect(await read("a.mjs")).toBe(functions("a", "b", "c"));
    expect((await ada.call("decision_get", { commit: status.head })).structural).toEqual(["a.mjs"]);
  });

  test.each([
    ["there are no checks", {}],
    ["the Policy says so", { ...checkedBy("true"), auto_merge: { structural: false } }],
  ])("they conflict where %s", async (_, policy) => {
    expect((await race(policy)).states).toEqual(["merged", "conflicted"]);
  });
});

describe("a rule on a path, and a file that moves", () => {
  const watched = { escalation: [{ scope: "auth/**", require: "human_review" }] };

  test("moving a file out of it needs a person, and an edit follows the move", async () => {
    const { ada, agent, land, read } = await createWorld({ files: { "auth/a.ts": lines(20) }, policy: watched });
    const judge = await agent(ada, "judge", "maintainer");
    const move = await ada.submit({ "auth/a.ts": null, "lib/a.ts": lines(20) });
    const edit = await ada.submit({ "auth/a.ts": lines(20, { 3: "edited" }) });
    await judge.approve(move);
    expect(await statesOf(ada, [move])).toEqual(["in_review"]);
    await land(move, edit);
    expect(await read("lib/a.ts")).toBe(lines(20, { 3: "edited" }));
  });

  test("an edit that follows its file into it goes back to review, for a person", async () => {
    const { ada, agent, land, drain, read } = await createWorld({ files: { "lib/a.ts": lines(20) }, policy: watched });
    const judge = await agent(ada, "judge", "maintainer");
    const edit = await ada.submit({ "lib/a.ts": lines(20, { 3: "edited" }) });
    await land(await ada.submit({ "lib/a.ts": null, "auth/a.ts": lines(20) }));
    await judge.approve(edit);
    await drain();
    const again = await ada.changeset(edit);
    expect([again.state, await read("auth/a.ts")]).toEqual(["in_review", lines(20)]);
    await refused(judge.approve(again), 409, "already_approved");
    await land(again);
    expect(await read("auth/a.ts")).toBe(lines(20, { 3: "edited" }));
  });
});

test("the shard of a finished task is removed after a day, and one still in use is kept", async () => {
  const { ada, advance, sandbox } = await createWorld();
  const [done, busy] = [await ada.shard(), await ada.shard()];
  const folder = sandbox.path(sandbox.home, "repos", done.slug.replace("[", "__").replace("]", ""));
  const left = async () => {
    await ada.post("Any write settles what is due");
    return (await ada.call("shard_list")).items.map(({ slug }) => slug).sort();
  };
  advance(3_600);
  await ada.answer(done.ask, "complete");
  advance(86_400 - 60);
  expect([await left(), existsSync(folder)]).toEqual([[done.slug, busy.slug].sort(), true]);
  advance(120);
  expect(await left()).toEqual([busy.slug]);
  await eventually(() => existsSync(folder)).toBe(false);
});
