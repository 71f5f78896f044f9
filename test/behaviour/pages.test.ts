import { expect, test } from "vitest";
import { fullPage } from "../../src/client/full-page.ts";
import { followHistory } from "../../src/hosts/http/follow-history.ts";
import { inBucket } from "../support/database.ts";
import { createWorld, REPO, refused } from "../support/world.ts";

const PAGE_BYTES = 8_000;
const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));
/** Short texts, long ones, and one that is larger than a page. Each character takes two bytes. */
const TEXTS = [10, 1_500, 1_500, 1_500, 6_000, 10, 10, 1_500].map((length, index) => `${index}${"é".repeat(length)}`);

async function pagesOf(member, operation, input) {
  const pages = [];
  let cursor = null;
  do {
    const page = await member.call(operation, { ...input, cursor });
    pages.push(page.items);
    cursor = page.next_cursor;
  } while (cursor !== null);
  return pages;
}

test.skipIf(inBucket)("a list stops at a size, and its cursors lead through every item once", async () => {
  const world = await createWorld({ limits: { page_bytes: PAGE_BYTES } });
  const { ada } = world;
  const [bo, cy] = [await world.account("bo", "contributor"), await world.account("cy", "contributor")];
  const ask = await ada.post("Write a log");
  const { claim } = await bo.claim(ask);
  for (const [index, text] of TEXTS.entries()) {
    await ada.post(text);
    await ada.call("lane_create", { name: `lane ${index}`, objective: text });
    await bo.call("ask_log_append", { ask, claim: claim.id, text });
    await world.land(await bo.submit({ [`${index}.txt`]: "new\n" }, { message: text }));
  }
  const unbounded = world.member(ada, (await world.start({ limits: { ...world.forge.limits, page_bytes: 1e9 } })).url);

  for (const [member, operation, input] of [
    [ada, "history_list", {}],
    [ada, "history_list", { lane: "_repo" }],
    [ada, "ask_list", { kind: "work" }],
    [ada, "task_list", {}],
    [ada, "task_list", { newest_first: true }],
    [ada, "changeset_list", {}],
    [ada, "lane_list", {}],
    [ada, "commit_list", {}],
    [ada, "ask_log", { ask }],
    [bo, "ask_log", { ask }],
  ]) {
    const pages = await pagesOf(member, operation, { ...input, limit: 1_000 });
    expect(pages.length, operation).toBeGreaterThan(2);
    for (const items of pages) {
      expect(items.length, operation).toBeGreaterThan(0);
      // The size is that of the stored rows, to which a view adds a little.
      if (items.length > 1) expect(bytesOf(items), operation).toBeLessThan(PAGE_BYTES * 1.25);
    }
    expect(pages.flat(), operation).toEqual((await unbounded.call(operation, { ...input, limit: 1_000 })).items);
  }
  await refused(cy.call("ask_log", { ask }), 403, "role_required");

  const { history } = await ada.call("lane_get", { lane: "_repo" });
  expect(bytesOf(history)).toBeLessThan(PAGE_BYTES * 1.25);
  expect(history.at(-1)).toEqual((await ada.history()).at(-1));

  const change = await bo.submit({ "long.txt": TEXTS.join("\n") });
  const parts = [];
  for (let offset = 0; offset !== null; ) {
    const page = await ada.call("changeset_diff", { changeset: change.id, offset });
    if (page.diff.split("\n").length > 2) expect(Buffer.byteLength(page.diff)).toBeLessThanOrEqual(PAGE_BYTES);
    parts.push(page.diff);
    offset = page.next_offset;
  }
  expect(parts.length).toBeGreaterThan(2);
  expect(parts.join("")).toBe((await unbounded.call("changeset_diff", { changeset: change.id })).diff);

  await bo.call("report_file", { kind: "defection", agent: cy.username, reason: TEXTS[4] });
  const inbox = (await ada.call("inbox_get")).items;
  expect(inbox.filter(({ kind }) => kind === "report").length).toBeGreaterThan(0);
  expect(bytesOf(inbox.map(({ detail }) => detail))).toBeLessThan(PAGE_BYTES);

  const seven = await fullPage({ limit: 7 }, (page) => ada.call("task_list", page));
  expect(seven).toEqual(await unbounded.call("task_list", { limit: 7 }));
});

test("streams read a little at a time, and share the bytes of a large entry", async () => {
  const { ada, forge } = await createWorld({ files: null });
  const { seq: after } = await ada.call("repo_status");
  const long = await ada.post("x".repeat(200_000));
  await ada.post("Short");
  const actor = await forge.authenticate(ada.token);
  const read = [];
  const counting = {
    ...forge,
    async invoke(...args) {
      const page = await forge.invoke(...args);
      read.push(page.items.length);
      return page;
    },
  };
  const streams = [1, 2].map(() =>
    followHistory(counting, { repo: REPO, after, actor, signal: new AbortController().signal }),
  );
  const [one, other] = await Promise.all(streams.map(async (stream) => (await stream.next()).value));
  expect(JSON.parse(one).id).toBe(long);
  expect(one === other).toBe(true);
  expect(read).toEqual([1, 1]);
  expect(JSON.parse((await streams[0].next()).value).payload.description).toBe("Short");
});
