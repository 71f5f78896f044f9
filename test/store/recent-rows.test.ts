import fc from "fast-check";
import { expect, test } from "vitest";
import { RecentRows } from "../../src/engine/store/recent-rows.ts";

/** A few of these fill a generation. */
const PADDING = "x".repeat(2 * 1024 * 1024);

test("a row that is remembered is the last one written, however the generations turn over", () => {
  const step = fc.record({
    table: fc.constantFrom("asks", "tasks"),
    key: fc.constantFrom("a", "b", "c", "d"),
    action: fc.constantFrom("write", "write", "forget", "read"),
  });
  const property = fc.property(fc.array(step, { maxLength: 80, size: "max" }), (steps) => {
    const [rows, model] = [new RecentRows(), new Map()];
    for (const [at, { table, key, action }] of steps.entries()) {
      const written = action === "write" ? PADDING.slice(at) : undefined;
      if (action !== "read") {
        rows.set(table, key, written);
        model.set(table + key, written?.length);
      }
      const length = rows.get(table, key)?.length;
      if (action !== "read" || length !== undefined) expect(length).toBe(model.get(table + key));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("rows that go unused are dropped, and one in use stays", () => {
  const rows = new RecentRows();
  rows.set("asks", "used", "{}");
  for (let at = 0; at < 20; at++) {
    rows.set("asks", `${at}`, PADDING);
    expect(rows.get("asks", "used")).toBe("{}");
  }
  expect([0, 10, 19].map((at) => rows.get("asks", `${at}`) !== undefined)).toEqual([false, false, true]);
});
