import { expect, test } from "vitest";
import { createWorld, REPO, refused } from "../support/world.ts";

test.each([
  ["humans", { account: true, managed: false }],
  ["anyone", { account: true, managed: true }],
  ["never", { account: false, managed: false }],
])("allow_self_review: %s", async (allow_self_review, allowed) => {
  const { ada, agent } = await createWorld({ policy: { review: { allow_self_review } } });
  for (const [kind, author] of Object.entries({ account: ada, managed: await agent(ada, "bot", "maintainer") })) {
    const approval = author.approve(await author.submit({ [kind]: "mine\n" }));
    if (allowed[kind]) expect((await approval).state).toBe("granted");
    else await refused(approval, 403, "self_review");
  }
});

test("reviewers_required counts distinct approvers, and each approval frees the claim", async () => {
  const { ada, account, drain, head } = await createWorld({ policy: { review: { reviewers_required: 2 } } });
  const [max, bob] = [await account("max", "maintainer"), await account("bob", "contributor")];
  const before = await head();
  const change = await bob.submit({ "a.txt": "a\n" });
  await refused(bob.approve(change), 403, "out_of_scope");
  await ada.claim(change.review_ask);
  expect(await ada.approve(change)).toMatchObject({ state: "ready", claim: null, answer: null });
  await refused(ada.approve(change), 409, "already_approved");
  expect((await ada.call("ask_claim_next", { kinds: ["changeset_review"] })).ask).toBeNull();
  expect((await drain()).head).toBe(before);
  expect((await max.approve(change)).state).toBe("granted");
  await drain();
  expect(await ada.changeset(change)).toMatchObject({
    state: "merged",
    reviews: [{ agent: ada.username }, { agent: max.username }],
  });
});

test("with review off, a contributor's change lands by itself; a viewer's, or one on a watched path, waits", async () => {
  const escalation = [{ scope: "auth/**", require: "human_review" }];
  const { ada, account, agent, drain, land } = await createWorld({
    policy: { require_changeset_review: false, escalation },
  });
  const [bob, viewer] = [await account("bob", "contributor"), await account("vic", "viewer")];
  const plain = await bob.submit({ "a.txt": "a\n" });
  const waiting = [await viewer.submit({ "b.txt": "b\n" }), await bob.submit({ "auth/.keys": "k\n" })];
  const { head } = await drain();
  expect(await ada.call("decision_get", { commit: head })).toMatchObject({
    changeset: plain.id,
    merged_via: "no_review_required",
  });

  await (await agent(ada, "reviewer", "maintainer")).approve(waiting[1]);
  await drain();
  for (const change of waiting) expect((await ada.changeset(change)).state).toBe("in_review");
  await land(...waiting);
  for (const change of waiting) expect((await ada.changeset(change)).state).toBe("merged");
});

test("with auto_merge.on_approval off, an approved change waits for a coordinator", async () => {
  const { ada, account, land, head, drain } = await createWorld({ policy: { auto_merge: { on_approval: false } } });
  const bob = await account("bob", "contributor");
  const before = await head();
  const [first, second] = [await bob.submit({ "a.txt": "a\n" }), await bob.submit({ "b.txt": "b\n" })];
  await refused(ada.answer(first.submit_ask, "complete"), 409, "blocked");
  expect(await land(first, second)).toEqual({
    head: before,
    waiting: 2,
    waits_for: "coordinator",
    checking: null,
    runs: [],
    red_head: null,
  });
  await refused(bob.answer(first.submit_ask, "complete"), 403, "out_of_scope");
  expect(await bob.call("queue_drain", { as_coordinator: true })).toMatchObject({ head: before, waiting: 2 });

  await ada.answer(first.submit_ask, "complete");
  expect((await drain()).waiting).toBe(1);
  expect((await ada.changeset(first)).state).toBe("merged");
  expect(await ada.call("queue_drain", { as_coordinator: true })).toMatchObject({ waiting: 0, waits_for: null });
  expect((await ada.changeset(second)).state).toBe("merged");
});

test("a contributor's own Lane can't land code until a repo maintainer approves, or appoints someone", async () => {
  const { ada, account, drain, head } = await createWorld();
  const [bob, eve] = [await account("bob", "contributor"), await account("eve", "contributor")];
  const before = await head();
  const lane = await bob.call("lane_create", { id: "side", name: "Side", objective: "Land my own code" });
  expect(lane).toMatchObject({ coordinators: [bob.username], maintainers: [bob.username], status: "active" });
  await bob.call("lane_update", { lane: "side", maintainers: [bob.username, eve.username] });
  const change = await bob.submit({ "a.txt": "a\n" }, { lane: "side" });
  await Promise.allSettled([bob.approve(change), eve.approve(change)]);
  await Promise.allSettled([bob.answer(change.submit_ask, "complete")]);
  expect((await bob.call("queue_drain", { as_coordinator: true })).head).toBe(before);
  await ada.approve(change);
  await drain();
  expect((await ada.changeset(change)).state).toBe("merged");

  const kim = await account("kim", "contributor");
  await ada.call("lane_update", { lane: "side", maintainers: [kim.username] });
  const delegated = await bob.submit({ "b.txt": "b\n" }, { lane: "side" });
  await refused(kim.approve(await bob.submit({ "c.txt": "c\n" })), 403, "out_of_scope");
  await kim.approve(delegated);
  const landed = await drain();
  expect(await ada.call("decision_get", { commit: landed.head })).toMatchObject({
    changeset: delegated.id,
    lane: "side",
  });
});

test("Lanes nest, keep their own Asks and history, and show a reviewer what is out of scope", async () => {
  const { ada, account } = await createWorld();
  const bob = await account("bob", "contributor");
  const open = (id, more) => ada.call("lane_create", { id, name: id, objective: "", ...more });
  await open("search", { scope: ["search/**"] });
  await open("ranking", { origin: "search" });
  await open("scores", { origin: "ranking" });
  expect((await ada.call("lane_get", { lane: "search" })).related_lanes).toMatchObject([
    { lane: "ranking", origin: { lane: "search" }, status: "active" },
    { lane: "scores", origin: { lane: "ranking" }, status: "active" },
  ]);
  await refused(open("search"), 409, "lane_exists");
  await refused(open("lost", { origin: "nowhere" }), 404, "lane_not_found");
  await refused(bob.call("lane_update", { lane: "search", maintainers: [bob.username] }), 403, "out_of_scope");
  await refused(ada.call("lane_update", { status: "closed" }), 409, "root_lane");

  await ada.post("In the root");
  const ask = await ada.post("In the Lane", { lane: "search" });
  expect((await ada.call("ask_list", { lane: "search" })).items).toMatchObject([{ id: ask }]);
  expect((await ada.call("lane_get", { lane: "search" })).history.at(-1)).toMatchObject({ id: ask });
  expect((await bob.call("ask_claim_next", { lane: "search" })).ask.id).toBe(ask);
  const change = await bob.submit({ "search/a.ts": "a\n", "auth/b.ts": "b\n" }, { ask });
  expect(await ada.changeset(change)).toMatchObject({ lane: "search", out_of_scope: ["auth/b.ts"] });

  await ada.call("lane_update", { lane: "scores", status: "closed" });
  await refused(ada.post("Too late", { lane: "scores" }), 409, "lane_closed");
});

test("a Lane with no origin is below the root, whose HOLD and budget cover it", async () => {
  const { ada, account } = await createWorld({ files: null });
  const bo = await account("bo", "contributor");
  await ada.call("lane_update", { lane: "_repo", budget: { cap_usd: 1 } });
  const { origin } = await bo.call("lane_create", { id: "side", name: "Side", objective: "", origin: null });
  expect(origin).toEqual({ repo: REPO, lane: "_repo" });
  const [spent, next] = [await bo.post("One", { lane: "side" }), await bo.post("Two", { lane: "side" })];
  await bo.claim(spent);
  await bo.call("cost_report", { ask: spent, usd: 2 });
  expect(await ada.call("lane_get")).toMatchObject({ status: "held", budget: { spent_usd: 2 } });
  await refused(bo.claim(next), 409, "held");
});

test("a would-be reviewer who gets nothing is told what it lacks", async () => {
  const { ada, agent } = await createWorld();
  const bot = await agent(ada, "bot");
  const next = () => bot.call("ask_claim_next", { kinds: ["changeset_review"] });
  expect(await next()).toEqual({ ask: null, claim: null });
  await bot.submit({ a: "a" });
  expect((await next()).reason).toContain(`zz repo grant '${bot.username}' maintainer`);
  await ada.call("role_grant", { principal: bot.username, role: "maintainer" });
  expect((await next()).reason).toContain("may not approve it");
});
