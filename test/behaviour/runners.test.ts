import { describe, expect, test } from "vitest";
import { queueText } from "../../src/protocol/words/queue.ts";
import { failureOf } from "../support/runner.ts";
import { createWorld, eventually, refused } from "../support/world.ts";

const FAILED = failureOf("test");

/** A queue of changes that each add the file of their name. The test plays its runners. */
async function queueOf(...names) {
  const world = await createWorld({ policy: { checks: [{ name: "test", run: "true" }] } });
  const { ada, sandbox } = world;
  const cwd = sandbox.path(sandbox.home, "repos", (await ada.call("repo_get")).slug);
  const changes = {};
  async function approve(name, files = { [name]: "\n" }) {
    changes[name] = await ada.submit(files);
    await ada.approve(changes[name]);
  }
  await ada.call("policy_set", { policy: { auto_merge: { on_approval: false } } });
  for (const name of names) await approve(name);
  await ada.call("policy_set", { policy: { auto_merge: { on_approval: true } } });
  return {
    ...world,
    changes,
    approve,
    /** Gives the run, and in `has` the changes of its commit. */
    async claim(input = {}, who = ada) {
      const { run } = await who.call("check_claim", input);
      const files = run && (await sandbox.git(["ls-tree", "--name-only", run.commit], { cwd }));
      return run && { ...run, has: files.replace("README.md", "").replaceAll("\n", "") };
    },
    report: (run, failure = null) => ada.call("check_report", { run: run.id, failure }),
    states: () => Promise.all(Object.values(changes).map(async (change) => (await ada.changeset(change)).state)),
    status: async () => (await ada.call("repo_status")).queue,
  };
}

describe("several runners", () => {
  test("get different commits, which the status shows, and one that is overtaken is told at once", async () => {
    const { ada, account, claim, report, status, head } = await queueOf("a", "b");
    const mia = await account("mia", "maintainer");
    const [both, first] = [await claim(), await claim({}, mia)];
    expect([both.has, first.has, await claim()]).toEqual(["ab", "a", null]);
    const queue = await status();
    expect(queue.runs).toEqual([
      { target: "main", commit: both.commit, changesets: 2, runner: ada.username },
      { target: "main", commit: first.commit, changesets: 1, runner: mia.username },
    ]);
    expect(queue.checking).toEqual(queue.runs[0]);
    expect(queueText(queue)).toMatch(/ada\S+ is checking 2 changes at \w+; mia\S+ is checking 1 change at/);

    const told = refused(mia.call("check_renew", { run: first.id, wait_seconds: 300 }), 409, "run_lost");
    await report(both);
    await told;
    // It may have finished before it heard.
    expect(await mia.call("check_report", { run: first.id, failure: FAILED })).toMatchObject({ waiting: 0, runs: [] });
    expect(await head()).toBe(both.commit);
  });

  test("an idle one takes a change that is approved during a run, on top of that run", async () => {
    const { claim, approve, report, states, head } = await queueOf("a");
    const first = await claim();
    const waiting = claim({ wait_seconds: 300 });
    await approve("b");
    const second = await waiting;
    expect(second).toMatchObject({ has: "ab", base: first.base });
    await report(first);
    expect(await states()).toEqual(["merged", "approved"]);
    await report(second);
    expect(await head()).toBe(second.commit);
  });

  /** `a` has failed, and `b` has passed without it. What is left is to run `a` again, after its parent has passed. */
  async function suspecting() {
    const queue = await queueOf("a", "b");
    const { ada, claim, report, states } = queue;
    const [both, first] = [await claim(), await claim()];
    await report(first, FAILED);
    await refused(ada.call("check_renew", { run: both.id }), 409, "run_lost");
    const [parent, without] = [await claim(), await claim()];
    expect([parent.has, without.has, await claim()]).toEqual(["", "b", null]);
    await report(without);
    await report(parent);
    expect(await states()).toEqual(["approved", "approved"]);
    return { ...queue, without, again: await claim() };
  }

  test("check the rest without a change that failed, and land it as soon as that one is blamed", async () => {
    const { report, states, head, without, again } = await suspecting();
    await report(again, FAILED);
    expect([await states(), await head()]).toEqual([["failed_checks", "merged"], without.commit]);
  });

  test("throw that away if the change passes after all", async () => {
    const { ada, claim, report, states, again } = await suspecting();
    await report(again);
    expect(await ada.call("decision_get", { commit: again.commit })).toMatchObject({ flaky: "test" });
    expect([await states(), (await claim()).has]).toEqual([["merged", "approved"], "ab"]);
  });

  test("a denial stops the runs that have the change, and no others", async () => {
    const { ada, claim, report, changes, head } = await queueOf("a", "b");
    const [both, first] = [await claim(), await claim()];
    await ada.answer(changes.b.submit_ask, "deny", { reason: "Second thoughts" });
    await refused(ada.call("check_renew", { run: both.id, wait_seconds: 300 }), 409, "run_lost");
    await report(both);
    await report(first);
    expect(await head()).toBe(first.commit);
  });

  test("a conflict with a change that is being checked is reported only if that one lands", async () => {
    for (const [failure, expected] of [
      [null, ["merged", "conflicted"]],
      [FAILED, ["failed_checks", "merged"]],
    ]) {
      const { claim, approve, report, states } = await queueOf("a");
      const first = await claim();
      await approve("rival", { a: "other\n" });
      expect([await claim(), await states()]).toEqual([null, ["approved", "approved"]]);
      for (let run = first; run; run = await claim()) await report(run, run.commit === first.commit ? failure : null);
      expect(await states()).toEqual(expected);
    }
  });

  test("one that goes silent loses only its own commit", async () => {
    const { ada, claim, advance, status } = await queueOf("a", "b");
    const [both, first] = [await claim(), await claim()];
    advance(20);
    await ada.call("check_renew", { run: first.id });
    advance(20);
    expect((await claim()).commit).toBe(both.commit);
    expect((await status()).runs.map(({ commit }) => commit)).toEqual([first.commit, both.commit]);
  });

  test("a machine gets one run at a time unless it asks for more, and a dropped run counts until it stops", async () => {
    const { ada, claim, report } = await queueOf("a", "b", "c", "d", "e", "f", "g", "h");
    const on = (name, parallel = undefined) => claim({ machine: { name, parallel } });
    const all = await on("laptop");
    expect(await on("laptop")).toBeNull();
    const half = await on("desktop");
    await report(half, FAILED);
    expect(await on("laptop")).toBeNull();
    await ada.call("check_release", { run: all.id });
    const runs = [await on("laptop"), await on("laptop"), await on("laptop", 2), await on("laptop", 2)];
    expect(runs.map(Boolean)).toEqual([true, false, true, false]);
  });
});

test("a host that may run two at once does, and ends a run that is no longer needed", async () => {
  const world = await createWorld({ policy: { auto_merge: { on_approval: false } } });
  const { ada, sandbox } = world;
  await world.start({ checks: "always", parallelChecks: 2 });
  sandbox.write({ "started/.keep": "" });
  // The first change's run never ends by itself, and the run of both ends only once it has begun.
  const started = sandbox.path("started");
  const run = `if test -e b; then until test -e '${started}/a'; do sleep 0.02; done; else touch '${started}/a'; sleep 600; fi`;
  await ada.call("policy_set", { policy: { checks: [{ name: "test", run }] } });
  for (const name of ["a", "b"]) await ada.approve(await ada.submit({ [name]: "\n" }));
  await ada.call("policy_set", { policy: { auto_merge: { on_approval: true } } });
  await eventually(async () => (await ada.call("repo_status")).queue.waiting).toBe(0);

  // Both places are free again, or these would not run together.
  await ada.call("policy_set", { policy: { checks: [{ name: "test", run: "sleep 600" }] } });
  for (const name of ["c", "d"]) await ada.approve(await ada.submit({ [name]: "\n" }));
  await eventually(async () => (await ada.call("repo_status")).queue.runs.length).toBe(2);
});
