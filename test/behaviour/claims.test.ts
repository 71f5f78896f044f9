import { expect, test } from "vitest";
import { sized } from "../support/size.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

test("of many local processes that claim one Ask, one wins and the rest learn who", async () => {
  const { ada, sandbox } = await createWorld();
  const ask = await ada.post("Contested");
  const input = JSON.stringify({ repo: REPO, ask });
  const racers = sized(8, 32);
  const runs = await times(
    racers,
    (index) => sandbox.start(["api", "ask_claim", input, "--local", "--as", `racer-${index}`]).exited,
  );
  const { claim } = await ada.ask(ask);
  expect(runs.filter(({ code }) => code === 0)).toHaveLength(1);
  expect(runs.filter(({ code, stderr }) => code === 1 && stderr.includes(claim.holder))).toHaveLength(racers - 1);
});

test.each(["their own tokens", "one shared token"])(
  "32 clients with %s get one winner for each Ask",
  async (tokens) => {
    const { ada, agent } = await createWorld();
    const racers = await times(32, (index) => (tokens === "one shared token" ? ada : agent(ada, `racer-${index}`)));
    const contested = await ada.post("Contested");
    const outcomes = await Promise.allSettled(racers.map((racer) => racer.claim(contested)));
    expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
    expect(outcomes.filter(({ reason }) => reason?.status === 409)).toHaveLength(31);

    const asks = await times(10, (index) => ada.post(`Task ${index}`));
    const taken = await Promise.all(racers.map((racer) => racer.call("ask_claim_next")));
    expect(taken.flatMap(({ ask }) => ask?.id ?? []).sort()).toEqual(asks.sort());
    expect(taken.filter(({ ask, claim }) => ask === null && claim === null)).toHaveLength(22);
  },
);

test("the next Ask is the highest in priority, then the oldest, among those the caller may answer", async () => {
  const { ada, account } = await createWorld();
  const bob = await account("bob", "contributor");
  await ada.submit({ "a.txt": "a\n" });
  const low = await ada.post("Low", { priority: -1 });
  const older = await ada.post("Older");
  const newer = await ada.post("Newer");
  const urgent = await ada.post("Urgent", { priority: 5 });
  for (const expected of [urgent, older, newer, low, undefined])
    expect((await bob.call("ask_claim_next")).ask?.id).toBe(expected);
  expect((await ada.call("ask_claim_next")).ask.kind).toBe("changeset_review");
});

test("when a lease ends and another worker takes over, the first is refused and keeps its shard", async () => {
  const { ada, agent, sandbox, head, advance } = await createWorld();
  const [first, second] = [await agent(ada, "first"), await agent(ada, "second")];
  const ask = await ada.post("Slow work");
  const { claim } = await first.claim(ask, { ttl_seconds: 600 });
  const shard = await first.call("shard_create", { ask });
  const folder = await first.clone(shard.slug);
  const commit = await sandbox.commit(folder, { "late.txt": "late\n" });
  await sandbox.git(["push"], { cwd: folder });

  advance(601);
  expect((await second.call("ask_claim_next")).ask).toMatchObject({ id: ask, claim: { holder: second.username } });
  const late = { ask, base: await head(), message: "Late", shard: shard.slug, head: commit };
  expect((await refused(first.call("changeset_submit", late), 409, "already_claimed")).message).toContain(
    second.username,
  );
  await refused(first.call("ask_renew", { ask, claim: claim.id }), 409, "claim_lost");
  expect((await first.call("repo_get", { repo: shard.slug })).head).toBe(commit);
  expect(await ada.history()).toContainEqual(expect.objectContaining({ kind: "claim_release", automatic: true }));
});

test("a lease's end wakes a waiting worker with no other request", async () => {
  const { ada, agent } = await createWorld();
  const next = await agent(ada, "next");
  const ask = await ada.post("Abandoned");
  await ada.claim(ask, { ttl_seconds: 0.3 });
  expect((await next.call("ask_claim_next", { wait_seconds: 60 })).ask.id).toBe(ask);
});

test("a renewed lease and a claim without one both outlast the clock", async () => {
  const { ada, agent, advance } = await createWorld();
  const rival = await agent(ada, "rival");
  const [leased, byHand] = [await ada.post("Leased"), await ada.post("By hand")];
  await ada.claim(leased, { ttl_seconds: 600 });
  expect((await ada.claim(byHand)).claim.expires_at).toBeNull();
  advance(400);
  await ada.call("ask_renew", { ask: leased });
  advance(400);
  expect((await rival.call("ask_claim_next")).ask).toBeNull();
  advance(1e6);
  expect((await rival.call("ask_claim_next")).ask.id).toBe(leased);
  expect((await rival.call("ask_claim_next")).ask).toBeNull();
});

test("a stale claim id is refused, even from the holder's own token", async () => {
  const { ada } = await createWorld();
  const ask = await ada.post("Shared token");
  const stale = (await ada.claim(ask)).claim;
  await ada.call("ask_release", { ask });
  const current = (await ada.claim(ask)).claim;
  await refused(ada.call("ask_release", { ask, claim: stale.id }), 409, "claim_lost");
  await refused(ada.call("ask_answer", { ask, action: "complete", claim: stale }), 409, "claim_lost");
  await refused(ada.submit({ "a.txt": "a\n" }, { ask, claim: stale.id }), 409, "claim_lost");
  expect((await ada.call("ask_answer", { ask, action: "complete", claim: current })).state).toBe("completed");
});

test("only the holder answers, and only the holder or a coordinator releases", async () => {
  const { ada, account } = await createWorld();
  const [bob, eve] = [await account("bob", "contributor"), await account("eve", "contributor")];
  const ask = await ada.post("Mine");
  await bob.claim(ask);
  await refused(eve.answer(ask, "complete"), 409, "already_claimed");
  await refused(eve.call("ask_release", { ask }), 409, "already_claimed");
  expect(await ada.call("ask_release", { ask })).toMatchObject({ state: "ready", claim: null });
  await refused(eve.answer(ask, "grant"), 400, "action_not_for_kind");
  await eve.answer(ask, "complete");
  await refused(bob.claim(ask), 409, "already_answered");
});

test("when complete races deny there is one Answer, and a repeat of the winner gives the first result", async () => {
  const { ada } = await createWorld();
  const ask = await ada.post("Raced");
  const answer = (action) =>
    ada.call("ask_answer", { ask, action, payload: { reason: "Why" } }, { idempotencyKey: action });
  const outcomes = await Promise.allSettled([answer("complete"), answer("deny")]);
  expect(outcomes.map(({ reason }) => reason?.status ?? 200).sort()).toEqual([200, 409]);
  const { value } = outcomes.find(({ status }) => status === "fulfilled");
  expect(await answer(value.answer.action)).toEqual(value);
  expect((await ada.history()).filter((entry) => entry.type === "ANSWER" && entry.ask === ask)).toHaveLength(1);
});

test("a viewer holds at most three claims, each for at most a day, and its failures cost the task nothing", async () => {
  const { ada, account } = await createWorld();
  const viewer = await account("vic", "viewer");
  const [a, b, c, d] = await times(4, (index) => ada.post(`Task ${index}`));
  expect((await viewer.claim(a)).claim.ttl_seconds).toBe(86_400);
  expect((await viewer.claim(b, { ttl_seconds: 1e7 })).claim.ttl_seconds).toBe(86_400);
  await viewer.claim(c);
  await refused(viewer.claim(d), 409, "too_many_claims");
  await refused(viewer.answer(a, "complete"), 403, "role_required");
  await viewer.call("ask_release", { ask: a, failed: true, reason: "Crashed" });
  await ada.deny(await viewer.submit({ "b.txt": "b\n" }, { ask: b }), { follow_up: true });
  for (const task of [a, b]) expect(await ada.task(task)).toMatchObject({ state: "open", attempts: 0 });
  await viewer.claim(d);
});

test("a wait on one server is woken by a write on another that shares its data", async () => {
  const { ada, start, member } = await createWorld();
  const there = member(ada, (await start()).url);
  const after = (await ada.call("repo_status")).seq;
  const waits = [
    there.call("ask_claim_next", { wait_seconds: 60 }),
    there.call("history_list", { after, wait_seconds: 60 }),
  ];
  await there.call("whoami");
  const ask = await ada.post("Across");
  const [claimed, entries] = await Promise.all(waits);
  expect(claimed.ask.id).toBe(ask);
  expect(entries.items[0]).toMatchObject({ seq: after + 1, id: ask });
  await eventually(async () => (await ada.ask(ask)).state).toBe("claimed");
});

test("beside others who wait in vain, a newcomer still gets an Ask that they passed over or have yet to hear of", async () => {
  const { ada, start, member } = await createWorld({ files: null });
  const there = member(ada, (await start()).url);
  const done = new AbortController();
  const wait = (more, options) => ada.call("ask_claim_next", { wait_seconds: 0.05, ...more }, options);
  const unwanted = await ada.post("Unwanted");
  const patient = wait({ except: [unwanted], wait_seconds: 60 }, { signal: done.signal }).catch(() => "left");
  expect((await wait({ except: [unwanted] })).ask).toBeNull();
  expect((await wait()).ask.id).toBe(unwanted);
  expect([(await wait()).ask, (await wait()).ask]).toEqual([null, null]);
  await there.call("ask_release", { ask: unwanted });
  expect((await wait()).ask.id).toBe(unwanted);
  done.abort();
  expect(await patient).toBe("left");
});

test("a lease keeps its renewal when the indexes are rebuilt", async () => {
  const { ada, advance } = await createWorld();
  const ask = await ada.post("Work");
  await ada.claim(ask, { ttl_seconds: 100 });
  await ada.call("ask_renew", { ask, ttl_seconds: 1_000 });
  await ada.call("repo_repair");
  advance(500);
  await ada.post("Any write settles what is due");
  expect((await ada.ask(ask)).state).toBe("claimed");
});
