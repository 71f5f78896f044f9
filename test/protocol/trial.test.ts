import fc from "fast-check";
import { expect, test } from "vitest";
import { afterRedTrial, afterRetry, retryOf } from "../../src/protocol/rules/red-head.ts";
import { checksAt, trialOf, withRun } from "../../src/protocol/rules/trial.ts";
import { nextRun } from "../../src/protocol/rules/trial-runs.ts";
import { failureOf, play, suiteOf } from "./queue-model.ts";

test("a batch that passes costs one run", () => {
  expect(play(64, () => false)).toMatchObject({ runs: 1, blamed: [] });
});

test("one bad change in 64 costs at most 10 runs, wherever it is", () => {
  for (let bad = 0; bad < 64; bad++) {
    const { runs, blamed, head } = play(64, (commit) => commit.includes(bad));
    expect([blamed, head.length]).toEqual([[bad], 63]);
    expect(runs).toBeLessThanOrEqual(10);
  }
});

test("exactly the bad changes are blamed, even when one run fails by chance", () => {
  fc.assert(
    fc.property(
      fc.array(fc.boolean(), { minLength: 1, maxLength: 20 }),
      fc.integer({ min: 1, max: 30 }),
      (isBad, unlucky) => {
        const { head, blamed } = play(
          isBad.length,
          (commit, run) => run === unlucky || commit.some((change) => isBad[change]),
        );
        expect(blamed).toEqual([...isBad.keys()].filter((change) => isBad[change]));
        expect(head).toEqual([...isBad.keys()].filter((change) => !isBad[change]));
      },
    ),
    { seed: 3, numRuns: 500 },
  );
});

test("when the head fails too, nobody is blamed", () => {
  expect(play(8, () => true)).toMatchObject({ red: "test", blamed: [], head: [] });
});

test("no good change is blamed for an outage, whenever it begins and ends", () => {
  for (const count of [1, 2, 5, 9])
    for (let bad = -1; bad < count; bad++)
      for (let begins = 1; begins <= 10; begins++)
        for (let ends = begins; ends <= 14; ends++) {
          const { blamed } = play(count, (commit, run) => (run >= begins && run <= ends) || commit.includes(bad));
          const innocent = blamed.filter((change) => change !== bad);
          expect(innocent, JSON.stringify({ count, bad, begins, ends })).toEqual([]);
        }
});

test("with paths, each change meets the fate that it would by itself, and every check that applies has passed", () => {
  const change = fc.record({ applies: fc.subarray(["lint", "test"]), isBad: fc.boolean() });
  fc.assert(
    fc.property(fc.array(change, { minLength: 1, maxLength: 12 }), (changes) => {
      const breaks = (index) => (changes[index].isBad ? changes[index].applies.at(-1) : undefined);
      const fails = (commit, _run, check) => commit.some((index) => breaks(index) === check);
      const { head, blamed, log } = play(changes.length, fails, { applying: (index) => changes[index].applies });
      expect(blamed).toEqual([...changes.keys()].filter(breaks));
      expect(head).toEqual([...changes.keys()].filter((index) => !breaks(index)));
      for (const index of head)
        for (const check of changes[index].applies)
          expect(log.some((run) => !run.failed && run.commit.includes(index) && run.checks.includes(check))).toBe(true);
    }),
    { seed: 5, numRuns: 500 },
  );
});

test("a head that has passed other checks is given the one that failed, before anyone is blamed", () => {
  const applying = (change) => [["lint"], ["test"]][change];
  const { head, blamed, red, log } = play(2, (_commit, _run, check) => check === "test", { applying });
  expect({ head, blamed, red }).toEqual({ head: [0], blamed: [], red: "test" });
  expect(log.at(-1)).toEqual({ commit: [0], checks: ["test"], failed: "test" });
});

test("changes to which no check applies cost no run", () => {
  const fails = () => true;
  expect(play(3, fails, { applying: () => [] })).toMatchObject({ head: [0, 1, 2], runs: 0 });
});

test("the pauses between tries of a red head double, up to a quarter of an hour, and a pass ends them", () => {
  const pacing = { nowMs: 0, pauseSeconds: 5 };
  const merged = [{ submit: "ask-1", commit: "c", checks: ["test"] }];
  const trial = trialOf({ head: "h", merged, unmerged: [], suite: suiteOf(["lint", "test"]) });
  const retried = (red, failure) => withRun(retryOf(red), nextRun(retryOf(red), []), failure);
  let red = afterRedTrial(trial, failureOf("test"), undefined, pacing);
  const pauses = [];
  for (let tries = 0; tries < 10; tries++) {
    pauses.push(red.retryAtMs / 1_000);
    red = afterRetry(red, retried(red, failureOf("test")), pacing);
  }
  expect(pauses).toEqual([5, 10, 20, 40, 80, 160, 320, 640, 900, 900]);
  expect(checksAt(retryOf(red), "h")).toEqual([{ name: "test", run: "test" }]);
  expect(afterRetry(red, retried(red), pacing)).toBeUndefined();
});
