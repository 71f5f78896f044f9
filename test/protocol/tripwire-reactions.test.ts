import { expect, test } from "vitest";
import { reactTo, slideWindow } from "../../src/protocol/rules/tripwires.ts";

const ADA = "ada@example.com";
const lane = { id: "docs", coordinators: [], maintainers: [] };

function react(action, hasFired, reading) {
  return reactTo({ owner: ADA }, { id: "wire", action }, { lane, hasFired }, { cause: "c", subject: "s", ...reading });
}

test.each([
  ["hold", false, "it holds", ["TRIPWIRE", "HOLD"]],
  ["hold", true, "it holds", []],
  ["hold", true, undefined, ["TRIPWIRE_RESET"]],
  ["hold", false, undefined, []],
])("a tripwire set to %s, with fired %s and the cause %s, records %j", (action, hasFired, why, types) => {
  expect(react(action, hasFired, { why }).entries.map(({ type }) => type)).toEqual(types);
});

test("a runbook is about the Agent that the cause names, or else the Lane, and starts only as the tripwire fires", () => {
  expect(react("runbook", false, { why: "w", agent: "bot" }).runbook.target).toEqual({ agent: "bot" });
  expect(react("runbook", false, { why: "w" }).runbook.target).toEqual({ lane: "docs" });
  expect(react("runbook", true, { why: "w" }).runbook).toBeUndefined();
});

test("a window is read again for its writers and those it fired on, and for everyone when someone new writes", () => {
  const tripwire = { when: { window: 4 } };
  const known = { earlier: ["a", "b", "a", "b"], fired: [{ subject: "gone" }] };
  expect(slideWindow(tripwire, known, ["b"])).toEqual({ authors: ["b", "a", "b", "b"], toRead: ["b", "gone"] });
  expect(slideWindow(tripwire, known, ["c"]).toRead).toEqual(["b", "a", "c", "gone"]);
});
