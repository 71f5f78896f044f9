import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { eventually, REPO, refused } from "../support/world.ts";
import { createWorkerWorld } from "./support.ts";

const slugsOf = async (who, operation = "repo_list") => (await who.call(operation)).items.map(({ slug }) => slug);
const searchAll = async ({ client }) =>
  (await client.call("ladder_search", { query: "slugify" })).items.map(({ repo }) => repo);

test("a revoked Role stops working at once in lists and searches, and what D1 has of a repo can be rebuilt", async () => {
  const world = await createWorkerWorld({ files: { "text.js": "export function slugify() {}\n" } });
  const { ada, d1 } = world;
  const [bob, eve] = [await world.account("bob", "viewer"), await world.account("eve", "viewer")];
  await eventually(() => searchAll(eve)).toContain(REPO);
  await ada.call("role_revoke", { principal: eve.username });
  expect([await slugsOf(eve), await searchAll(eve)]).toEqual([[], []]);

  await d1(`INSERT INTO grants VALUES ('${world.id}', '${eve.username}', '${eve.username}', 0, '{}')`);
  for (const table of ["repos", "watches", "search_postings", "search_sources", "search_documents"])
    await d1(`DELETE FROM ${table}`);
  await d1(`DELETE FROM grants WHERE key = '${bob.username}'`);
  expect(await slugsOf(ada)).toEqual([]);
  expect(await ada.call("home_repair")).toMatchObject({ repos: 1, findings: [] });
  expect([await slugsOf(bob), await slugsOf(eve), await slugsOf(ada, "watch_list")]).toEqual([[REPO], [], [REPO]]);
  expect(await searchAll(bob)).toContain(REPO);
});

test("of rivals for a name one gets it, a repeat gets the same reply, and a deleted repo's name can be used again", async () => {
  const { ada, d1 } = await createWorkerWorld({ files: null });
  const create = (idempotencyKey) => ada.call("repo_create", { name: "rival" }, { idempotencyKey });
  const outcomes = await Promise.allSettled(["a", "b", "c", "d", "e", "f"].map(create));
  const winner = outcomes.findIndex(({ status }) => status === "fulfilled");
  expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(5).fill("repo_exists"));
  const { value: made } = outcomes[winner];
  expect(await create("abcdef"[winner])).toEqual(made);
  await refused(create("abcdef"[(winner + 1) % 6]), 409, "repo_exists");
  await eventually(() => d1("SELECT DISTINCT repo_id FROM grants")).toHaveLength(2);

  const repo = made.slug;
  await ada.call("ask_post", { repo, kind: "work", payload: { description: "Old" } });
  await ada.call("repo_delete", { repo });
  await create("g");
  expect((await ada.call("ask_list", { repo })).items).toEqual([]);
});

test("a text that is too long for a row is kept in R2 while a row needs it, and a deleted repo leaves nothing", async () => {
  const world = await createWorkerWorld();
  const { ada, keys } = world;
  // Each of these characters takes six as JSON.
  const description = `Long ${"\u0007".repeat(500_000)}`;
  const task = await ada.post(description);
  await ada.claim(task);
  await ada.call("repo_export");
  await world.evict();
  const written = await keys("texts/");

  world.advance(2 * 86_400);
  await world.sql("UPDATE git_folders SET sweep_ms = 0");
  await world.inside(`ring/${world.id}`);
  await eventually(async () => (await keys("texts/")).filter((key) => written.includes(key)).length).toBeLessThan(
    written.length,
  );
  expect((await ada.task(task)).description === description).toBe(true);
  expect((await ada.history()).some((entry) => entry.payload?.description === description)).toBe(true);

  await ada.call("repo_delete");
  await world.sql("UPDATE git_folders SET sweep_ms = 0, removed_ms = 0");
  await eventually(() => world.inside(`ring/${world.id}`).then(() => keys(""))).toEqual([]);
  expect(await world.sql("SELECT name FROM sqlite_master WHERE name NOT LIKE '\\_%' ESCAPE '\\'")).toEqual([]);
  for (const table of ["repos", "grants", "search_postings"])
    expect(await world.d1(`SELECT * FROM ${table}`)).toEqual([]);
});

test("a large pack goes to R2 in parts, and what a Worker can't hold is refused by the limit's name", async () => {
  const world = await createWorkerWorld();
  const { ada, sandbox } = world;
  const cwd = await ada.clone();
  const head = await sandbox.commit(cwd, { "large.bin": randomBytes(34 * 1024 * 1024) });
  expect((await ada.push(cwd, "main")).code).toBe(0);
  const checkup = await ada.call("repo_check", { full: true });
  expect([checkup.findings, await world.head()]).toEqual([[], head]);

  const body = await refused(ada.submit({ large: "x".repeat(9 * 1024 * 1024) }), 413, "over_limit");
  expect(body.message).toContain("body_bytes");
  const words = Array.from({ length: 120 }, (_, at) => `w${at}`).join(" ");
  expect((await refused(ada.call("work_search", { query: words }), 413, "platform_limit")).message).toContain(
    "100 values",
  );
  await refused(ada.call("purge", { text: "a leaked key", reason: "Leaked" }), 409, "purge_unavailable");
});
