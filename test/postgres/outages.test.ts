import { expect, test } from "vitest";
import { openPostgres } from "../../src/adapters/postgres/postgres.ts";
import { createDatabase, query } from "../support/database.ts";
import { createWorld, eventually, refused } from "../support/world.ts";
import { createProxy } from "./proxy.ts";

/** Only the outage itself may be reported as a fault. */
const faultsOf = (world) => (error) => error.kind === "unavailable" || world.faults.push(error);

/** A world, and a second server that reaches its database through a proxy. */
async function behindProxy() {
  const world = await createWorld();
  const proxy = await createProxy(world.database);
  const { url } = await world.start({ database: proxy.url, onError: faultsOf(world) });
  const health = async () => (await fetch(`${url}/healthz`)).status;
  return { ...world, proxy, health, far: world.member(world.ada, url) };
}

/** Starts a wait, and gives it time to fall asleep. */
async function asleep(member) {
  const woken = member.call("ask_claim_next", { wait_seconds: 60 });
  await member.call("ask_claim_next", { wait_seconds: 0.3 });
  return { woken };
}

test("when PostgreSQL ends every connection, requests and waits carry on", async () => {
  const { ada, far, database } = await behindProxy();
  const { woken } = await asleep(far);
  const ended = await query(
    database,
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'zz'",
  );
  expect(ended.length).toBeGreaterThan(3);
  const ask = await ada.post("After");
  expect((await woken).ask.id).toBe(ask);
});

test("a server that is cut off says so and fails its health check, then wakes for what it missed", async () => {
  const { ada, far, proxy, health, database } = await behindProxy();
  const { woken } = await asleep(far);
  proxy.set("down");
  const { message } = await refused(far.post("Refused"), 503, "database_unreachable");
  expect(message).toContain(new URL(proxy.url).host);
  expect(message).not.toContain(`:${new URL(database).password}@`);
  expect(await health()).toBe(503);
  const ask = await ada.post("Missed");
  proxy.set("up");
  expect((await woken).ask.id).toBe(ask);
  expect(await health()).toBe(200);
  expect((await far.call("task_list")).items).toHaveLength(1);
});

test("a purge's rewriting of the tables is refused as any other work is", async () => {
  const proxy = await createProxy(await createDatabase());
  const database = await openPostgres(proxy.url);
  proxy.set("down");
  await refused(database.scrub(["repos"]).finally(database.close), 503, "database_unreachable");
});

test("a silent network fails the health check", async () => {
  const { proxy, health } = await behindProxy();
  proxy.set("silent");
  expect(await health()).toBe(503);
  proxy.set("up");
  await eventually(health).toBe(200);
});

test("a commit whose answer is lost is reported as unknown, wakes waiters, and is not made twice", async () => {
  const { far, proxy } = await behindProxy();
  const { woken } = await asleep(far);
  const post = () => far.call("ask_post", { kind: "work", payload: { description: "Lost" } }, { idempotencyKey: "k" });
  proxy.loseCommit('"Lost"');
  await refused(post(), 503, "outcome_unknown");
  expect((await woken).ask.id).toBe((await post()).id);
  expect((await far.call("task_list")).items).toHaveLength(1);
});

test("a shard whose commit's answer is lost keeps its folder", async () => {
  const { far, proxy } = await behindProxy();
  const ask = await far.post("Work");
  await far.claim(ask);
  proxy.loseCommit('"shard_of"');
  await refused(far.call("shard_create", { ask }), 503, "outcome_unknown");
  const { items } = await far.call("shard_list");
  expect(items).toHaveLength(1);
  await far.clone(items[0].slug);
});
