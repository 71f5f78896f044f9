import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { type Breaker, createBreaker } from "../../src/worker/circuit-breaker.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"], now: new Date("2027-01-01T00:00Z") }));
afterEach(() => void vi.useRealTimers());

const start = (bounded: boolean) => createBreaker({ firstSeconds: 10, bounded });
const inHours = (hours: number) => new Date(Date.now() + hours * 3_600_000);

/** Fails each task once, and waits out the pause that the last of them may bring. */
function fail(breaker: Breaker, ...tasks: string[]) {
  const trip = tasks.map((task) => breaker.failed({ ask: task, claim: task, task })).at(-1);
  vi.setSystemTime(Date.now() + breaker.secondsLeft() * 1_000);
  return trip && { seconds: trip.seconds, excused: trip.excused.map(({ task }) => task).join("") };
}

test.each([
  [true, [10, 20, 40, 80, 160]],
  [false, [10, 20, 40, 80, 160, 320, 640, 1280]],
])("tasks that fail through every pause are to blame in the end (bounded: %s)", (bounded, pauses) => {
  const breaker = start(bounded);
  for (const seconds of pauses) expect(fail(breaker, "a", "b", "c")).toEqual({ seconds, excused: "abc" });
  expect([fail(breaker, "a", "b", "c"), fail(breaker, "a", "b", "c")]).toEqual([undefined, undefined]);
});

test("tasks that fail again once another has worked are to blame at once, and a new outage is still seen", () => {
  const breaker = start(false);
  fail(breaker, "a", "b", "c");
  breaker.succeeded();
  expect(fail(breaker, "a", "b", "c")).toBeUndefined();
  expect(fail(breaker, "d", "a", "e", "f")).toEqual({ seconds: 10, excused: "def" });
});

test("a worker that is meant to end gives up when ever more tasks fail, and the last three keep their attempts spent", () => {
  const breaker = start(true);
  for (const round of "12345") expect(fail(breaker, `a${round}`, `b${round}`, `c${round}`).seconds).toBeGreaterThan(0);
  expect(fail(breaker, "x", "y", "z")).toEqual({ seconds: undefined, excused: "" });
});

test("a limit pauses until it resets, even if a shorter pause is under way", () => {
  const breaker = start(false);
  expect(breaker.limited("Down.").seconds).toBe(10);
  const reason = "Limited. The limit resets at 2027-01-04 00:00 UTC.";
  expect(breaker.limited("Limited.", inHours(72))).toEqual({ reason, seconds: 259_200, excused: [] });
  expect([breaker.limited("Limited.", inHours(72)), breaker.limited("Down.")]).toEqual([undefined, undefined]);
  expect(breaker.secondsLeft()).toBe(259_200);
});

test("a reset time that has passed, or is absurd, brings neither a busy loop nor an endless pause", () => {
  expect(start(false).limited("Limited.", inHours(-1)).seconds).toBe(10);
  expect(start(false).limited("Limited.", inHours(1e6)).seconds).toBe(32 * 86_400);
});

test("a worker that is meant to end waits five hours for a reset, but not days", () => {
  expect(start(true).limited("Limited.", inHours(5)).seconds).toBe(18_000);
  expect(start(true).limited("Limited.", inHours(48)).seconds).toBeUndefined();
});
