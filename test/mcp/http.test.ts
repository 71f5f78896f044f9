import { expect, test } from "vitest";
import { createWorld, eventually } from "../support/world.ts";
import { overHttp, waits } from "./support.ts";

const PING = { jsonrpc: "2.0", id: 1, method: "ping" };

async function post({ url, ada }, body, headers = {}, query = "") {
  const response = await fetch(`${url}/mcp${query}`, {
    method: "POST",
    body: typeof body === "string" ? body : JSON.stringify(body),
    headers: {
      authorization: `Bearer ${ada.token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      ...headers,
    },
  });
  return [response.status, (await response.json()).error?.code];
}

test("/mcp has the guards of the other routes", async () => {
  const world = await createWorld({ files: null, limits: { body_bytes: 1_000 } });
  expect(await post(world, PING, { origin: world.url })).toEqual([200, undefined]);
  expect(await post(world, PING, { origin: "https://example.com" })).toEqual([403, "bad_origin"]);
  expect((await post(world, PING, { authorization: "Bearer wrong" }))[0]).toBe(401);
  expect(await post(world, { ...PING, params: { text: "x".repeat(1_000) } })).toEqual([413, "over_limit"]);
  expect(await post(world, "{")).toEqual([400, "invalid_json"]);
  expect(await post(world, [PING], { "mcp-protocol-version": "2025-06-18" })).toEqual([400, "no_batches"]);
  expect(await post(world, PING, {}, "?tools=nonsense")).toEqual([400, "unknown_tool_set"]);
  const asApi = await world.anonymous.call("ask_claim_next").catch(({ code }) => code);
  expect(await (await overHttp(world, {})).refusal("ask_claim_next")).toBe(asApi);
  expect(await (await overHttp(world, await world.account("bob"))).refusal("repo_status")).toBe("repo_not_found");
});

test("/mcp counts against the rate limit", async () => {
  const world = await createWorld({ files: null, server: { rateLimit: 0.2 } });
  const replies = await Promise.all(Array.from({ length: 20 }, () => post(world, PING)));
  expect(replies).toContainEqual([429, "rate_limited"]);
});

test("a claim lapses once its client has vanished, and nobody else can end its session", async () => {
  const world = await createWorld({ files: null });
  const { ada } = world;
  const agent = await overHttp(world, ada);
  const [brief, long] = [await ada.post("One"), await ada.post("Two")];
  await agent.call("ask_claim", { ask: brief, ttl_seconds: 1 });
  await agent.call("ask_claim", { ask: long });
  const bob = await world.account("bob", "maintainer");
  const headers = { authorization: `Bearer ${bob.token}`, "mcp-session-id": agent.transport.sessionId };
  await fetch(`${world.url}/mcp`, { method: "DELETE", headers });
  await agent.client.close();
  await eventually(async () => (await ada.ask(brief)).state).toBe("ready");
  expect((await ada.ask(long)).state).toBe("claimed");
});

test("a stopping server ends its waits and keeps the claims, and another carries the session on", async () => {
  const world = await createWorld({ files: null });
  const second = await world.start();
  let url = second.url;
  const route = (address, init) => fetch(String(address).replace(world.url, url), init);
  const agent = await overHttp(world, world.ada, { fetch: route });
  const ask = await world.ada.post("One");
  const { claim } = await agent.call("ask_claim", { ask });
  const waiting = agent.call("ask_claim_next", { wait_seconds: 50 });
  await eventually(() => waits(second)).toBe(1);
  await second.stop();
  expect(await waiting).toMatchObject({ ask: null, claim: null });

  url = world.url;
  expect((await agent.call("ask_renew", { ask })).id).toBe(claim.id);
  await agent.end();
  expect((await world.ada.ask(ask)).state).toBe("ready");
});

test("a lease is renewed as the token is now, so a revoked one keeps no claim", async () => {
  const world = await createWorld({ files: null });
  const bob = await world.account("bob", "contributor");
  const agent = await overHttp(world, bob);
  const ask = await world.ada.post("One");
  await agent.call("ask_claim", { ask, ttl_seconds: 1 });
  await bob.call("token_revoke");
  await eventually(async () => (await world.ada.ask(ask)).state).toBe("ready");
});
