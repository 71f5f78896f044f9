import { expect, test } from "vitest";
import { createWorld, refused } from "../support/world.ts";

test("a repeated Idempotency-Key gives the first result: at once, later, and after a restart", async () => {
  const { ada, account, start, stop, member, head } = await createWorld();
  const post = (who, description = "Once") =>
    who.call("ask_post", { kind: "work", payload: { description } }, { idempotencyKey: "post" });
  const change = { base: await head(), message: "Once", files: [{ path: "a.txt", content: "a\n" }] };
  const submit = (who) => who.call("changeset_submit", change, { idempotencyKey: "submit" });
  const [posted, postedAgain, submitted, submittedAgain] = await Promise.all([
    post(ada),
    post(ada),
    submit(ada),
    submit(ada),
  ]);
  expect([postedAgain, submittedAgain]).toEqual([posted, submitted]);
  await refused(post(ada, "Something else"), 409, "idempotency_key_reused");
  expect((await post(await account("bob", "contributor"))).id).not.toBe(posted.id);

  await stop();
  const again = member(ada, (await start()).url);
  expect([await post(again), await submit(again)]).toEqual([posted, submitted]);
  expect((await again.call("changeset_list")).items).toHaveLength(1);
  expect((await again.call("task_list")).items).toHaveLength(2);
});

test("a ladder_edit that two servers both get is posted once", async () => {
  const { ada, start, member } = await createWorld();
  const edit = (who) =>
    who.call("ladder_edit", { path: "README.md", summary: "A greeting" }, { idempotencyKey: "edit" });
  const [first, second] = await Promise.all([ada, member(ada, (await start()).url)].map(edit));
  expect(second.ask.id).toBe(first.ask.id);
  expect((await ada.call("ask_list", { kind: "rung_update_request" })).items).toHaveLength(1);
});

test("a repeated claim of the next Ask takes no second one", async () => {
  const { ada } = await createWorld({ files: null });
  const [first, second] = [await ada.post("First"), await ada.post("Second")];
  const next = () => ada.call("ask_claim_next", {}, { idempotencyKey: "next" });
  expect([(await next()).ask.id, (await next()).ask.id]).toEqual([first, first]);
  expect((await ada.ask(second)).state).toBe("ready");
});

test("long waits that end together are each remembered", async () => {
  const { ada } = await createWorld({ files: null });
  const waitAll = () =>
    Promise.all(
      ["a", "b", "c"].map((key) => ada.call("ask_claim_next", { wait_seconds: 10 }, { idempotencyKey: key })),
    );
  const first = await waitAll();
  const ask = await ada.post("Too late");
  expect(await waitAll()).toEqual(first);
  expect((await ada.ask(ask)).state).toBe("ready");
});

test("a wait that took nothing is remembered for an hour, and one that took an Ask for a day", async () => {
  const { ada, advance } = await createWorld({ files: null });
  const wait = async (key) =>
    (await ada.call("ask_claim_next", { wait_seconds: 0.05 }, { idempotencyKey: key })).ask?.id;
  const pass = async (seconds) => {
    advance(seconds);
    await ada.call("insight_post", { kind: "norm", text: `After ${seconds}` }, { idempotencyKey: `${seconds}` });
  };
  expect(await wait("empty")).toBeUndefined();
  const [first, second] = [await ada.post("First"), await ada.post("Second")];
  expect(await wait("lucky")).toBe(first);
  await pass(3_000);
  expect(await wait("empty")).toBeUndefined();
  await pass(1_000);
  expect([await wait("lucky"), await wait("empty")]).toEqual([first, second]);
});

test("lists come in pages that neither skip nor repeat while the repo changes, and seq has no gaps", async () => {
  const { ada } = await createWorld({ files: null });
  await Promise.all(Array.from({ length: 60 }, (_, index) => ada.post(`Task ${index}`)));
  const first = await ada.call("ask_list", { state: "ready" });
  expect(first.items).toHaveLength(50);
  await ada.answer(first.items[0].id, "complete");
  await ada.post("Newest");
  const second = await ada.call("ask_list", { state: "ready", cursor: first.next_cursor, limit: 11 });
  expect(second.next_cursor).toBeNull();
  const history = await ada.history();
  const posted = history.filter(({ kind }) => kind === "work");
  expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(posted.map(({ id }) => id));
  expect(history.map(({ seq }) => seq)).toEqual(history.map((_, index) => index + 1));
  await refused(ada.call("ask_list", { limit: 1_001 }), 400, "invalid_input");
  await refused(ada.call("ask_list", { cursor: "not a cursor" }), 400, "bad_cursor");
});

test("any unique prefix of an id will do, and an ambiguous one is refused with the candidates", async () => {
  const { ada } = await createWorld();
  const [one, two] = [await ada.post("One"), await ada.post("Two")];
  expect((await ada.ask(one.slice(0, -2))).id).toBe(one);
  expect((await ada.ask(await ada.post("Three", { depends_on: [two.slice(0, -2)] }))).depends_on).toEqual([two]);
  const change = await ada.submit({ "a.txt": "a\n" }, { ask: one.slice(0, -2) });
  for (const id of ["cs-", change.review_ask, one]) expect((await ada.changeset({ id })).id).toBe(change.id);
  const { message, hint } = await refused(ada.ask("ask-"), 400, "ambiguous_id");
  expect(message + hint).toMatch(/ask-[0-9a-f]{10}/);
  await refused(ada.ask("ask-zzz"), 404, "ask_not_found");
});

test("each limit admits its own value, and past it the refusal names the limit", async () => {
  const limits = { text_bytes: 1_000, depends_on: 2, files: 2, wait_seconds: 1, nesting: 2 };
  const { ada } = await createWorld({ limits });
  const over = async (attempt, status, limit) =>
    expect((await refused(attempt, status, "over_limit")).message).toContain(limit);
  const asks = [await ada.post("é".repeat(500)), await ada.post("Two"), await ada.post("Three")];
  await over(ada.post("é".repeat(501)), 413, "text_bytes");
  await ada.post("Fits", { depends_on: asks.slice(1) });
  await over(ada.post("Too many", { depends_on: asks }), 400, "depends_on");
  await ada.submit({ a: "a".repeat(5_000), b: "" });
  await over(ada.submit({ a: "", b: "", c: "" }), 400, "files");
  await ada.call("history_list", { wait_seconds: 1 });
  await over(ada.call("history_list", { wait_seconds: 2 }), 400, "wait_seconds");

  const lane = (id, origin) => ada.call("lane_create", { id, origin, name: id, objective: "" });
  await lane("one");
  await lane("two", "one");
  await over(lane("three", "two"), 400, "nesting");
  const nested = await ada.shard((await ada.shard()).slug);
  await over(ada.shard(nested.slug), 400, "nesting");
});

test("text comes back exactly as it was sent", async () => {
  const { ada } = await createWorld({ files: null });
  const description = "NUL \0, a lone \ud800, 🎉, \u2028, '; DROP TABLE asks; -- $(id) <b>\r\n";
  expect((await ada.task(await ada.post(description))).description).toBe(description);
});

test("a misspelt Policy key is refused with the nearest known one, and a change keeps the other keys", async () => {
  const { ada } = await createWorld({ files: null, policy: { review: { max_conflicts: 4 } } });
  const misspelt = ada.call("policy_set", { policy: { review: { max_atempts: 1 } } });
  expect((await refused(misspelt, 400, "invalid_input")).message).toContain("max_attempts");
  const { review } = await ada.call("policy_set", { policy: { review: { max_attempts: 1 } } });
  expect(review).toMatchObject({ max_attempts: 1, max_conflicts: 4, reviewers_required: 1 });
});
