import { expect, test, vi } from "vitest";
import { SqlHistory } from "../../src/adapters/sql/history.ts";
import { SLICE } from "../../src/engine/features/digest/period.ts";
import { worldAfterNight } from "../support/night.ts";
import { createWorld, refused } from "../support/world.ts";

const DAY = 86_400;
const spent = ({ items }) => items.map(({ name, usd }) => [name, usd]);

test("a digest says what landed, what waits for a person, what went wrong, and where the money went", async () => {
  const { ada, bot, slugs, guide, landed, pending, conflict } = await worldAfterNight();
  const digest = await ada.call("repo_digest", { since: "12h" });
  expect(digest.landed.items).toMatchObject([
    { title: "Add slugify", changeset: landed.id, task: slugs, author: bot.username, reverted: false },
    { title: expect.stringMatching(/\w/), changeset: null, merged_via: "direct_push" },
  ]);
  expect(digest.needs).toMatchObject({ total: 2, items: [{ kind: "tripwire" }, { ask: pending.review_ask }] });
  expect(digest.questions).toMatchObject({
    total: 1,
    items: [{ ask: guide, detail: expect.stringContaining("Which version?") }],
  });
  expect(digest.failures.items).toMatchObject([
    { cause: "conflict", reason: "It conflicts in a.txt.", task: { id: conflict, state: "open" } },
    { cause: "failed_run", reason: "It timed out", task: { id: slugs, title: "Add slugs", state: "landed" } },
  ]);
  expect(digest.flaky_checks.items).toMatchObject([{ check: "test", landings: 1 }]);
  expect(digest.tripwires.items).toMatchObject([{ tripwire: "pay", action: "review" }]);
  expect(digest.incidents.items).toMatchObject([{ type: "STOP", summary: "ada@example.com[mal]: It looped" }]);

  const { cost } = digest;
  expect(cost).toMatchObject({ usd: 8, runs: 6, unknown_runs: 1, retries_usd: 2, conflicts_usd: 4 });
  expect(spent(cost.by_agent)).toEqual([
    [bot.username, 7.5],
    [ada.username, 0.5],
  ]);
  expect(spent(cost.by_model)).toEqual([
    ["large", 7],
    ["small", 1],
    [null, 0],
  ]);
  expect(spent(cost.by_task)).toEqual([
    [conflict, 4],
    [slugs, 3.5],
    [guide, 0.5],
    [null, 0],
  ]);
  expect(spent(cost.by_lane)).toEqual([
    ["_repo", 7.5],
    ["docs", 0.5],
  ]);
  expect(cost.by_task.items[1]).toMatchObject({ title: "Add slugs", runs: 3, retries_usd: 2, conflicts_usd: 0 });

  const forAgent = await bot.call("repo_digest", { limit: 1 });
  expect(forAgent.needs).toEqual({ total: 2, items: digest.needs.items.slice(0, 1) });
  expect(forAgent.landed).toEqual({ total: 2, items: digest.landed.items.slice(0, 1) });
  expect(forAgent.cost.by_task).toEqual({ total: 4, items: cost.by_task.items.slice(0, 1) });
});

test("a period leaves out earlier events, but not what still waits, and knows a retry of an earlier failure", async () => {
  const world = await createWorld({ files: null });
  const { ada } = world;
  const [failed, asked] = [await ada.post("Fails"), await ada.post("Asks")];
  await ada.claim(failed);
  await ada.call("cost_report", { ask: failed, usd: 1 });
  await ada.call("ask_release", { ask: failed, failed: true });
  await ada.claim(asked);
  await ada.call("ask_release", { ask: asked, question: "Why?" });
  const vote = await ada.call("vote_open", { subject: "Tabs or spaces", deadline: "2999-01-01T00:00:00Z" });
  world.advance(2 * DAY);
  for (const usd of [0.1, 0.2]) await ada.call("cost_report", { ask: failed, usd });

  const digest = await ada.call("repo_digest");
  expect(digest).toMatchObject({
    failures: { total: 0 },
    questions: { total: 1 },
    cost: { usd: 0.3, retries_usd: 0.3 },
  });
  expect(digest.needs.items).toMatchObject([{ kind: "ballot", key: vote.id }]);
  expect((await ada.call("repo_digest", { since: digest.since })).cost).toEqual(digest.cost);
  for (const since of ["3d", "999999999w", "2001-01-01T00:00:00+02:00"])
    expect((await ada.call("repo_digest", { since })).cost, since).toMatchObject({ usd: 1.3, retries_usd: 0.3 });
  expect((await ada.call("repo_digest", { since: "2999-01-01T00:00:00Z" })).cost.runs).toBe(0);
  for (const since of ["12", "-1h", "yesterday"])
    await refused(ada.call("repo_digest", { since }), 400, "invalid_input");
});

test("a digest reads only its period's entries, in slices", async () => {
  const world = await createWorld({ files: null });
  const { ada } = world;
  const tasks = Array.from({ length: 600 }, (_, index) => ({ key: `t${index}`, description: "A task" }));
  await ada.call("ask_import", { source: "backlog", tasks });
  world.advance(2 * DAY);
  const { seq } = await ada.call("cost_report", { usd: 1 });
  const pages = vi.spyOn(SqlHistory.prototype, "page");
  /** Where each slice of a digest starts. Other readers of the history take pages of other sizes. */
  async function slicesOf(since) {
    pages.mockClear();
    expect((await ada.call("repo_digest", { since })).cost.usd).toBe(1);
    return pages.mock.calls.filter(([, , { bytes }]) => bytes === SLICE.bytes).map(([, { after }]) => after);
  }
  expect(await slicesOf("1d")).toEqual([seq - 1]);
  expect(await slicesOf("3d")).toEqual([0, 250, 500]);
});

test("the latest entries come newest first, a page at a time, for a Lane or a period", async () => {
  const world = await createWorld({ files: null });
  const { ada } = world;
  await ada.call("lane_create", { id: "docs", name: "Docs", objective: "" });
  const old = await ada.post("Old", { lane: "docs" });
  world.advance(2 * DAY);
  const ids = [await ada.post("One", { lane: "docs" }), await ada.post("Two")];
  const first = await ada.call("history_latest", { limit: 2 });
  const rest = await ada.call("history_latest", { cursor: first.next_cursor });
  expect([...first.items, ...rest.items]).toEqual((await ada.history()).reverse());
  const asksIn = async (input) =>
    (await ada.call("history_latest", input)).items.flatMap(({ type, id }) => (type === "ASK" ? id : []));
  expect(await asksIn({ lane: "docs" })).toEqual([ids[0], old]);
  expect(await asksIn({ since: "1d" })).toEqual([ids[1], ids[0]]);
  expect((await ada.call("history_latest", { since: "1d", limit: 3 })).next_cursor).toBeNull();
  await refused(ada.call("history_latest", { lane: "none" }), 404, "lane_not_found");
});
