import { describe, expect, test } from "vitest";
import { openHomeDatabase } from "../../src/adapters/home/database.ts";
import { openHome } from "../../src/adapters/home/home.ts";
import { failureOf, PLAIN_CONDITIONS, runQueue } from "../support/runner.ts";
import { createWorld, refused } from "../support/world.ts";

const CHECKS = [
  { name: "js", run: "true", paths: ["*.mjs"] },
  { name: "sql", run: "true", paths: ["*.sql"] },
];
/** Long enough that only `advance` ends a pause. */
const PAUSE = 100;

const open = (more) => createWorld({ policy: { checks: CHECKS }, limits: { red_head_pause_seconds: PAUSE }, ...more });
const stateOf = async ({ ada }, change) => (await ada.changeset(change)).state;
const queueOf = async ({ ada }) => (await ada.call("repo_status")).queue;
const sqlFails = (check) => check === "sql";

async function approved({ ada }, files, more) {
  const change = await ada.submit(files, more);
  await ada.approve(change);
  return change;
}

describe("checks with paths", () => {
  test("a run has only those that apply and its base, and a Decision names only its own", async () => {
    const world = await open({ policy: { checks: CHECKS, auto_merge: { on_approval: false } } });
    const base = await world.head();
    const changes = [await approved(world, { "a.mjs": "\n" }), await approved(world, { "db/a.sql": "\n" })];
    await world.ada.call("queue_drain", { as_coordinator: true });
    expect(await runQueue(world)).toEqual([{ commit: await world.head(), base, checks: ["js", "sql"] }]);
    const decided = async (change) =>
      (await world.ada.call("decision_get", { commit: (await world.ada.changeset(change)).commit })).checks;
    expect(await Promise.all(changes.map(decided))).toEqual([["js"], ["sql"]]);
  });

  test("a change to which none applies needs no runner, even behind one that does", async () => {
    const world = await open();
    const code = await approved(world, { "a.mjs": "\n" });
    expect((await world.drain()).waits_for).toBe("runner");
    const docs = await approved(world, { "a.md": "\n" });
    const { head, ...queue } = await world.drain();
    expect(queue).toMatchObject({ waiting: 1, waits_for: "runner" });
    expect(await world.ada.call("decision_get", { commit: head })).toMatchObject({ changeset: docs.id, checks: [] });
    expect(await runQueue(world)).toMatchObject([{ base: head, checks: ["js"] }]);
    expect(await stateOf(world, code)).toBe("merged");
  });

  test("both sides' additions are kept only in a file that a check applies to", async () => {
    const functions = (...names) => names.map((name) => `export function ${name}() {}\n`).join("\n");
    const world = await open({ files: { "a.mjs": functions("a"), "a.js": functions("a") } });
    const changes = [];
    for (const path of ["a.mjs", "a.js"])
      for (const name of ["b", "c"])
        changes.push(await world.ada.submit({ [path]: functions("a", name), [`${path}-${name}.sql`]: "\n" }));
    await world.land(...changes);
    await runQueue(world);
    const states = await Promise.all(changes.map((change) => stateOf(world, change)));
    expect(states).toEqual(["merged", "merged", "merged", "conflicted"]);
  });
});

describe("a red head", () => {
  test("holds up only the changes that its check applies to, and stays red until that check passes", async () => {
    const world = await open();
    const held = await approved(world, { "a.sql": "\n" });
    await runQueue(world, sqlFails);
    const others = [];
    for (const path of ["a.md", "a.mjs", "bad.mjs"]) others.push(await approved(world, { [path]: "\n" }));
    await runQueue(world, (check, names) => sqlFails(check) || names.includes("bad.mjs"));
    const states = await Promise.all([held, ...others].map((change) => stateOf(world, change)));
    expect(states).toEqual(["approved", "merged", "merged", "failed_checks"]);
    expect(await queueOf(world)).toMatchObject({
      waits_for: "green_head",
      red_head: { check: "sql", commit: await world.head() },
    });

    await approved(world, { "fix.sql": "\n" });
    await runQueue(world, (check, names) => sqlFails(check) && !names.includes("fix.sql"));
    expect(await queueOf(world)).toMatchObject({ waiting: 0, red_head: null });
  });

  test("in two checks is still red when one of them is mended", async () => {
    const world = await open();
    const fails = (check, names) => check === "js" || !names.includes("fix.sql");
    for (const path of ["a.sql", "a.mjs", "fix.sql"]) {
      await approved(world, { [path]: "\n" });
      await runQueue(world, fails);
    }
    expect(await queueOf(world)).toMatchObject({ waiting: 1, waits_for: "green_head", red_head: { check: "js" } });
  });

  test("is tried again after growing pauses, and the queue goes on once it passes", async () => {
    const world = await open();
    const head = await world.head();
    const change = await approved(world, { "a.sql": "\n" });
    await runQueue(world, sqlFails);
    const first = (await queueOf(world)).red_head;
    world.advance(PAUSE / 2);
    expect(await runQueue(world)).toEqual([]);

    world.advance(PAUSE / 2);
    expect(await world.drain()).toMatchObject({ waits_for: "runner", red_head: { retry_at: null } });
    expect((await runQueue(world, sqlFails))[0]).toEqual({ commit: head, base: head, checks: ["sql"] });
    const second = (await queueOf(world)).red_head;
    expect(second.retries).toBe(1);
    expect(Date.parse(second.retry_at) - Date.parse(first.retry_at)).toBeGreaterThanOrEqual(2 * PAUSE * 1_000);

    world.advance(2 * PAUSE);
    await runQueue(world);
    expect([await stateOf(world, change), (await queueOf(world)).red_head]).toEqual(["merged", null]);
    expect((await world.ada.history()).filter(({ type }) => type === "RED_HEAD")).toHaveLength(1);
  });

  test("wakes a runner that is waiting when its pause ends, also with nothing in the queue", async () => {
    const world = await open({ limits: { red_head_pause_seconds: 1 } });
    const change = await approved(world, { "a.sql": "\n" });
    await runQueue(world, sqlFails);
    await world.ada.answer(change.submit_ask, "deny", { reason: "Never mind" });
    const { run } = await world.ada.call("check_claim", { wait_seconds: 60 });
    expect(run).toMatchObject({ commit: await world.head(), changesets: 0 });
    expect(await world.ada.call("check_report", { run: run.id, failure: null })).toMatchObject({ red_head: null });
  });

  test("that an older zz stored, with a trial under way, is still red and is tried again", async () => {
    const suite = { setup: null, checks: [{ name: "sql", run: "true" }] };
    const world = await open({ policy: { checks: suite.checks } });
    const change = await approved(world, { "a.sql": "\n" });
    const head = await world.head();
    const { run } = await world.ada.call("check_claim");
    const merged = [{ submit: change.submit_ask, changeset: change.id, commit: run.commit, paths: ["a.sql"] }];
    const stored = {
      ...{
        ref: "refs/heads/main",
        version: 100,
        wanted: run.commit,
        lease: { id: run.id, runner: world.ada.username },
      },
      trial: { head, merged, unmerged: [], suite, findings: {} },
      red: { head, suite, failure: failureOf("sql"), together: [], alone: [] },
    };
    const database = await openHomeDatabase(openHome(world.sandbox.home), world.database);
    await database.write((sql) => sql.run("UPDATE queues SET doc = ?", JSON.stringify(stored)));
    await database.write((sql) => sql.run("UPDATE repos SET version = 'changed by hand'"));
    await database.close();

    await refused(world.ada.call("check_report", { run: run.id, failure: failureOf("sql") }), 409, "run_lost");
    expect((await queueOf(world)).red_head).toMatchObject({ commit: head, check: "sql", retry_at: null });
    await runQueue(world);
    expect(await stateOf(world, change)).toBe("merged");
  });
});

describe("a check that passed for the worker and fails in the queue", () => {
  const badFails = (_check, names) => names.includes("bad.sql");

  test("goes back with what differed, in the task's feedback and its next brief", async () => {
    const world = await open();
    const { ada } = world;
    const task = await ada.post("Add a table");
    const conditions = { ...PLAIN_CONDITIONS, confined: false, variables: ["DB_URL"], ignored: ["gen/a.js"] };
    const own_checks = { checks: ["sql"], failure: null, conditions: { ...conditions, copied: [".env"] } };
    const change = await ada.submit({ "bad.sql": "\n" }, { ask: task, own_checks });
    const { head } = await world.land(await ada.submit({ "notes.md": "\n" }, { message: "Write notes" }));
    await ada.approve(change);
    await runQueue(world, badFails, { ...PLAIN_CONDITIONS, platform: "darwin arm64", withheld: ["DB_URL"] });

    const { ask, feedback } = await ada.task(task);
    expect(feedback[0].text.split("\n")).toEqual([
      'The check "sql" exited with code 1.',
      "",
      "It passed for the worker, and failed in the queue. What differed:",
      `- 1 commit landed after this change's base, changing notes.md: ${head.slice(0, 10)} "Write notes"`,
      "- The worker's folder had these ignored files, which are not in the change: gen/a.js.",
      "- The worker ran on linux x64, and the queue on darwin arm64.",
      "- The queue's run was in the sandbox, and the worker's was not.",
      "- The queue's runner did not release these variables, which a check asks for: DB_URL.",
      "- Only the worker's folder had these files, from --copy: .env.",
      "",
      "sql broke",
      "",
    ]);
    expect((await ada.call("ask_brief", { ask })).text).toContain(feedback[0].text);
  });

  test.each([
    ["nothing differed", { checks: ["sql"], failure: null, conditions: PLAIN_CONDITIONS }, /- Nothing that zz records/],
    ["the worker ran only other checks", { checks: ["js"], failure: null }, /^The check "sql" .*\n\nsql broke\n$/],
    ["it was made by hand", undefined, /^The check "sql" .*\n\nsql broke\n$/],
  ])("says no more than is known where %s, also for a change that had no task", async (_, own_checks, text) => {
    const world = await open();
    await approved(world, { "bad.sql": "\n" }, { own_checks });
    await runQueue(world, badFails, PLAIN_CONDITIONS);
    const [task] = (await world.ada.call("task_list")).items;
    expect(task).toMatchObject({ attempts: 0, feedback: [{ text: expect.stringMatching(text) }] });
    expect((await world.ada.call("ask_brief", { ask: task.ask })).text).toContain("sql broke");
  });
});
