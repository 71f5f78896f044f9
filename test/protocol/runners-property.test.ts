import fc from "fast-check";
import { expect, test } from "vitest";
import { play } from "./queue-model.ts";

/** For a longer run: RUNS=200 npx vitest run runners-property */
const PARAMETERS = { seed: 11, numRuns: 100 * Number(process.env.RUNS ?? 3) };

const seldom = (arbitrary, usual) => fc.oneof({ arbitrary: fc.constant(usual), weight: 4 }, { arbitrary, weight: 1 });
const runNumbers = (most) => fc.array(fc.integer({ min: 1, max: 40 }), { maxLength: most });

const change = fc.record({
  applies: seldom(fc.subarray(["lint", "test"]), ["lint", "test"]),
  isBad: seldom(fc.constant(true), false),
  isEmpty: seldom(fc.boolean(), false),
  /** It fails together with the change this many places before it, though each passes alone. */
  clashes: seldom(fc.integer({ min: 1, max: 5 }), 0),
  /** How long after the one before it is approved. */
  delay: seldom(fc.integer({ min: 1, max: 12 }), 0),
});

const scene = {
  changes: fc.array(change, { minLength: 1, maxLength: 24, size: "max" }),
  runners: fc.integer({ min: 1, max: 6 }),
  /** Each run's length, and the moment within it at which an outage would make it fail. */
  timings: fc.array(fc.tuple(fc.integer({ min: 1, max: 9 }), fc.constantFrom(0.01, 0.5, 0.99)), { minLength: 1 }),
  lost: runNumbers(4),
};
const outage = fc.tuple(fc.nat(50), fc.integer({ min: 1, max: 15 })).map(([from, length]) => [from, from + length]);

const checksOf = ({ changes }, index) => (changes[index].isEmpty ? [] : changes[index].applies);

/** Whether a check truly fails on a commit. A change can break only the last check that applies to it. */
function isBroken(given, commit, check) {
  return commit.some((index) => {
    const { isBad, clashes } = given.changes[index];
    return checksOf(given, index).at(-1) === check && (isBad || (clashes > 0 && commit.includes(index - clashes)));
  });
}

function playScene(given) {
  const { changes, runners, timings, lost, outages = [], flakes = [], leaves = [] } = given;
  const timingOf = (run) => timings[run % timings.length];
  function fails(commit, run, check, { from, until }) {
    const moment = from + (until - from) * timingOf(run)[1];
    const isDown = outages.some(([begins, ends]) => begins <= moment && moment < ends);
    return isDown || flakes.includes(run) || isBroken(given, commit, check);
  }
  return play(changes.length, fails, {
    runners,
    applying: (index) => changes[index].applies,
    isEmpty: (index) => changes[index].isEmpty,
    arrives: (index) => changes.slice(0, index + 1).reduce((sum, { delay }) => sum + delay, 0),
    leaves: (index) => leaves[index] ?? Infinity,
    lasts: (run) => timingOf(run)[0],
    isLost: (run) => lost.includes(run),
  });
}

/** Judges a play from its events alone, with none of the queue's rules. */
function* brokenPromises(given, { events, landed, blamed, red }) {
  const isSame = (one, other) => String(one) === String(other);
  const passes = ({ checks, failed }, check) =>
    checks.includes(check) && (!failed || checks.indexOf(check) < checks.indexOf(failed));
  const runs = [];
  let head = [];
  for (const event of events) {
    if (event.ran) runs.push(event);
    else if (event.moved) {
      const { moved, changes } = event;
      const isPrefix = (commit) => isSame(commit, moved.slice(0, commit.length));
      if (!isPrefix(head)) yield `The branch left ${head} for ${moved}.`;
      if (["lint", "test"].some((check) => isBroken(given, moved, check))) yield `${moved} is broken, and landed.`;
      const passed = runs.filter(({ ran, failed }) => !failed && isPrefix(ran));
      const lastChecked = moved.findLastIndex((index) => checksOf(given, index).length > 0);
      if (lastChecked >= 0 && !passed.some(({ ran }) => ran.length > lastChecked)) yield `${moved} never passed.`;
      for (const index of changes)
        for (const check of checksOf(given, index))
          if (!passed.some((run) => run.ran.includes(index) && passes(run, check))) yield `${index} skipped ${check}.`;
      head = moved;
    } else {
      const failures = runs.filter(({ ran, failed }) => failed && isSame(ran, [...head, event.blamed]));
      const isProven = failures.some((first) =>
        runs
          .filter((run) => isSame(run.ran, head) && run.from >= first.time && passes(run, first.failed))
          .some((pass) => failures.some(({ from, failed }) => failed === first.failed && from >= pass.time)),
      );
      if (!isProven) yield `${event.blamed} was blamed without failing, passing on ${head} and failing again.`;
    }
  }
  const settled = [...landed, ...blamed];
  if (new Set(settled).size < settled.length) yield "A change was settled twice.";
  const stuck = [...given.changes.keys()].filter((index) => !settled.includes(index) && !given.leaves?.[index]);
  if (stuck.length > 0 && !red) yield `${stuck} never left the queue.`;
}

/** The changes that would be sent back if each were checked by itself, in order, with nothing going wrong. */
function trulyBad(given) {
  const head = [];
  return [...given.changes.keys()].filter((index) => {
    const isBad = checksOf(given, index).some((check) => isBroken(given, [...head, index], check));
    if (!isBad && !given.changes[index].isEmpty) head.push(index);
    return isBad;
  });
}

test("with any runners, each change meets the fate that it would by itself, even if one run fails by chance", () => {
  fc.assert(
    fc.property(fc.record({ ...scene, flakes: runNumbers(1) }), (given) => {
      const result = playScene(given);
      expect([...brokenPromises(given, result)]).toEqual([]);
      expect({ blamed: result.blamed, red: result.red }).toEqual({ blamed: trulyBad(given), red: undefined });
    }),
    PARAMETERS,
  );
});

test("one outage gets no good change blamed, however the runs overlap it", () => {
  fc.assert(
    fc.property(fc.record({ ...scene, outages: fc.tuple(outage) }), (given) => {
      const result = playScene(given);
      expect([...brokenPromises(given, result)]).toEqual([]);
      expect(result.blamed).toEqual(trulyBad(given).slice(0, result.blamed.length));
    }),
    PARAMETERS,
  );
});

test("through many outages, flakes and withdrawals, only what passed lands, each blame is proven, and it ends", () => {
  const leaves = fc.array(seldom(fc.integer({ min: 1, max: 40 }), undefined), { maxLength: 24, size: "max" });
  const outages = fc.array(outage, { maxLength: 3 });
  fc.assert(
    fc.property(fc.record({ ...scene, outages, flakes: runNumbers(8), leaves }), (given) => {
      expect([...brokenPromises(given, playScene(given))]).toEqual([]);
    }),
    PARAMETERS,
  );
});

test("with 10 bad changes in 200, four runners take under two fifths of one runner's rounds", () => {
  const [bad] = fc.sample(fc.uniqueArray(fc.noBias(fc.nat(199)), { minLength: 10, maxLength: 10 }), PARAMETERS);
  const roundsWith = (runners) => play(200, (commit) => commit.some((each) => bad.includes(each)), { runners }).time;
  expect(roundsWith(4)).toBeLessThan(0.4 * roundsWith(1));
});
