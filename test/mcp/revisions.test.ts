import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { ZZ } from "../support/cli.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";
import { cancel, initialize, ping, toolCall, waits } from "./support.ts";

const NOTICE = { jsonrpc: "2.0", method: "notifications/initialized" };

function send({ url, ada }, method, headers = {}, body = undefined) {
  return fetch(`${url}/mcp?repo=${REPO}`, {
    method,
    body: body && JSON.stringify(body),
    headers: {
      authorization: `Bearer ${ada.token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      ...headers,
    },
  });
}

/** Starts a session, and gives the header that names it. */
async function open(world, revision) {
  const response = await send(world, "POST", {}, initialize(revision));
  expect((await response.json()).result.protocolVersion).toBe(revision);
  return { "mcp-session-id": response.headers.get("mcp-session-id") };
}

async function outcome(sending) {
  const response = await sending;
  return [response.status, (await response.json()).error?.code];
}

test("a batch is answered in a session of 2025-03-26, and refused in a later one", async () => {
  const world = await createWorld({ files: null });
  const session = await open(world, "2025-03-26");
  const post = (body, headers = session) => send(world, "POST", headers, body);
  const replies = await (await post([ping(1), NOTICE, toolCall(2, "repo_status"), toolCall(3, "nonsense")])).json();
  expect(replies).toMatchObject([
    { id: 1, result: {} },
    { id: 2, result: {} },
    { id: 3, error: { code: -32602 } },
  ]);
  expect(await (await post([ping(4)])).json()).toEqual([{ jsonrpc: "2.0", id: 4, result: {} }]);
  expect((await post([NOTICE])).status).toBe(202);
  expect((await post([ping(5)], { ...session, accept: "text/plain" })).status).toBe(406);
  for (const body of [[], [1], [initialize("2025-03-26")], Array.from({ length: 101 }, (_, id) => ping(id))])
    expect((await post(body)).status).toBe(400);
  expect(await outcome(post([ping(1)], await open(world, "2025-06-18")))).toEqual([400, "no_batches"]);
});

test("a call in a batch can be cancelled, and the others are still answered", async () => {
  const world = await createWorld({ files: null });
  const session = await open(world, "2025-03-26");
  const batch = send(world, "POST", session, [toolCall(1, "ask_claim_next", { wait_seconds: 300 }), ping(2)]);
  await eventually(() => waits(world)).toBe(1);
  await send(world, "POST", session, cancel(1));
  expect(await (await batch).json()).toEqual([{ jsonrpc: "2.0", id: 2, result: {} }]);
});

test("each message of a batch counts against the rate limit, and a batch over it runs nothing", async () => {
  const world = await createWorld({ files: null, server: { rateLimit: 1 } });
  const post = (id) => toolCall(id, "ask_post", { kind: "work", payload: { description: "A task" } });
  const bob = await world.account("bob", "contributor");
  const batch = Array.from({ length: 100 }, (_, id) => post(id));
  expect(await outcome(send({ ...world, ada: bob }, "POST", {}, batch))).toEqual([429, "rate_limited"]);
  expect((await world.ada.call("task_list")).items).toEqual([]);
});

test("a deleted session is not found by any method, and its client can start another", async () => {
  const world = await createWorld({ files: null });
  const [session, other] = [await open(world, "2025-11-25"), await open(world, "2025-11-25")];
  expect((await send(world, "DELETE", session)).status).toBe(204);
  for (const [method, body] of [["POST", ping(1)], ["POST", NOTICE], ["GET"], ["DELETE"]])
    expect(await outcome(send(world, method, session, body)), method).toEqual([404, "session_ended"]);
  expect((await send(world, "POST", other, ping(1))).status).toBe(200);
  expect((await send(world, "POST", session, initialize("2025-11-25"))).status).toBe(200);
});

test("an unknown revision is refused by every method, and 2026-07-28 has no GET or DELETE", async () => {
  const world = await createWorld({ files: null });
  const session = await open(world, "2025-03-26");
  const statusWith = async (revision, method, body) =>
    (await send(world, method, { ...session, "mcp-protocol-version": revision }, body)).status;
  for (const revision of ["1999-01-01", "2999-01-01", "nonsense"])
    for (const [method, body] of [["POST", ping(1)], ["POST", [ping(1)]], ["GET"], ["DELETE"]])
      expect(await statusWith(revision, method, body), `${method} ${revision}`).toBe(400);
  for (const method of ["GET", "DELETE"]) expect(await statusWith("2026-07-28", method)).toBe(405);
  expect(await statusWith("2025-03-26", "POST", ping(1))).toBe(200);
});

async function connectSessionless(transport) {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const call = async (name, input, options) =>
    JSON.parse((await client.callTool({ name, arguments: input }, options)).content[0].text);
  return { client, call };
}

test("over HTTP, a client of 2026-07-28 gets a long lease, is told to renew it, and cancels by leaving", async () => {
  const world = await createWorld({ files: null });
  const requestInit = { headers: { authorization: `Bearer ${world.ada.token}` } };
  const address = new URL(`${world.url}/mcp?repo=${REPO}`);
  const { client, call } = await connectSessionless(new StreamableHTTPClientTransport(address, { requestInit }));
  expect(client.getInstructions()).toContain("call ask_renew");
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("ask_renew");
  const ask = await world.ada.post("One");
  const { claim } = await call("ask_claim", { ask });
  expect(claim.ttl_seconds).toBe(3_600);
  expect((await call("ask_renew", { ask })).id).toBe(claim.id);

  const leaving = new AbortController();
  const waiting = call("ask_claim_next", { wait_seconds: 300 }, { signal: leaving.signal });
  await eventually(() => waits(world)).toBe(1);
  leaving.abort();
  await expect(waiting).rejects.toThrow("aborted");
  await eventually(() => waits(world)).toBe(0);
});

test("on standard input, a client of 2026-07-28 still has its claims renewed for it", async () => {
  const { ada, sandbox, url } = await createWorld({ files: null });
  const env = { ...sandbox.env, ZZ_URL: url, ZZ_TOKEN: ada.token };
  const transport = new StdioClientTransport({ command: process.execPath, args: [ZZ, "mcp", "-R", REPO], env });
  const { client, call } = await connectSessionless(transport);
  expect(client.getInstructions()).toContain("Your claims are renewed");
  const ask = await ada.post("One");
  expect((await call("ask_claim", { ask })).claim.ttl_seconds).toBe(120);
});
