import { expect, test } from "vitest";
import { laneProgress, rollUp } from "../../src/protocol/rules/lane-status.ts";

const nothing = { children: [], hasLanding: false, closedTasks: [] };

test.each([
  [{}, "empty"],
  [{ hasLanding: true }, "landed"],
  [{ closedTasks: [{ delivered: true }] }, "landed"],
  [{ closedTasks: [{ delivered: true, cancelled: true }] }, "abandoned"],
  [{ children: [{ status: "merged" }] }, "landed"],
  [{ hasLanding: true, children: [{ status: "active", progress: "empty" }] }, "unfinished"],
  [{ hasLanding: true, children: [{ status: "active", progress: "abandoned" }, { status: "closed" }] }, "landed"],
])("a Lane with %j is %s", (work, progress) => {
  expect(laneProgress({ ...nothing, ...work })).toBe(progress);
});

test.each([
  ["active", { progress: "landed" }, "merged"],
  ["merged", { progress: "unfinished" }, "active"],
  ["active", { progress: "landed", needsAttention: true }, "needs_human"],
  ["active", { progress: "empty", downstream: "merged" }, "merged"],
  ["active", { progress: "unfinished", downstream: "merged" }, undefined],
  ["active", { progress: "landed", downstream: "active" }, undefined],
  ["closed", { progress: "landed", needsAttention: true }, undefined],
])("a Lane that is %s, with %j, becomes %s", (status, facts, next) => {
  const lane = { id: "docs", status, coordinators: [], maintainers: [] };
  const entries = rollUp({ owner: "ada@example.com" }, { lane, needsAttention: false, ...facts });
  expect(entries.map(({ changes }) => changes.status)).toEqual(next ? [next] : []);
});
