import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { Store } from "../../src/engine/store/store.ts";
import { createDepthGauge } from "../../src/hosts/http/json-body.ts";
import { operations } from "../../src/protocol/operations/registry.ts";
import { onCloudflare } from "../support/database.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";

/** Opens a request with Node's own client, which sends just what it is told to. */
function open({ url, ada }, path, { method = "POST", headers } = {}) {
  const outgoing = request(url + path, { method, headers: { authorization: `Bearer ${ada.token}`, ...headers } });
  const reply = once(outgoing, "response").then(async ([incoming]) => ({
    status: incoming.statusCode,
    headers: incoming.headers,
    body: JSON.parse(await text(incoming)),
  }));
  return { outgoing, reply };
}

function send(world, path, { body, ...options } = {}) {
  const { outgoing, reply } = open(world, path, options);
  outgoing.end(body);
  return reply;
}

const refusal = (status, code) => ({
  status,
  body: { error: { code, message: expect.any(String), hint: expect.any(String) } },
});

/** The signals of the operations that have reached the forge from now on. */
function watchCalls(forge) {
  const invoke = vi.spyOn(forge, "invoke");
  return () => invoke.mock.calls.map(([, , { signal }]) => signal);
}

test("an empty body is {}, whatever the Content-Type, and an offer of h2c is ignored", async () => {
  const world = await createWorld({ files: null });
  const whoami = await send(world, "/api/v1/whoami");
  expect(whoami).toMatchObject({ status: 200, body: { username: world.ada.username } });
  expect(whoami.headers["content-type"]).toContain("application/json");
  const headers = { "content-type": "application/x-www-form-urlencoded", connection: "Upgrade", upgrade: "h2c" };
  const body = JSON.stringify({ repo: REPO });
  expect(await send(world, "/api/v1/repo_get", { headers, body })).toMatchObject({ status: 200, body: { slug: REPO } });
});

test("every kind of bad request gets a refusal in the one shape", async () => {
  const world = await createWorld({ files: null });
  const cases = [
    ["/api/v1/whoami", { body: "{" }, 400, "invalid_json"],
    ["/api/v1/whoami", { body: Buffer.from('{"a":"\xff"}', "latin1") }, 400, "invalid_json"],
    ["/api/v1/whoami", { body: "[]" }, 400, "invalid_input"],
    ["/api/v1/whoami", { body: "null" }, 400, "invalid_input"],
    ["/api/v1/whoami", { headers: { "zz-as": "%E0%A4" } }, 400, "invalid_input"],
    // Such a request never reaches a Worker.
    ...(onCloudflare ? [] : [["/api/v1/whoami", { headers: { host: "bad host/" } }, 400, "bad_request"]]),
    ["/api/v1/whoami", { headers: { authorization: "" } }, 401, "sign_in_required"],
    ["/api/v1/whoami", { headers: { authorization: "Digest" } }, 401, "bad_authorization"],
    ["/api/v1/repo_list", { headers: { authorization: "Bearer nonsense" } }, 401, "invalid_token"],
    ["/api/v1/whoami", { method: "GET" }, 405, "wrong_method"],
    ["/api/v1/events", { method: "GET" }, 400, "websocket_required"],
    ["/api/v1/constructor", {}, 404, "unknown_operation"],
    ["/api/v2/whoami", {}, 404, "no_such_route"],
    ["/%zz", { method: "GET" }, 404, "no_such_route"],
  ];
  for (const [path, options, status, code] of cases)
    expect
      .soft(await send(world, path, options), `${path} ${JSON.stringify(options)}`)
      .toMatchObject(refusal(status, code));
});

test("a body over a limit is refused before it has all been sent", async () => {
  const world = await createWorld({ files: null, limits: { body_bytes: 1_000, body_nesting: 4 } });
  for (const [headers, start, status, limit] of [
    [{ "content-length": "1001" }, "{", 413, "body_bytes"],
    [{}, " ".repeat(1_001), 413, "body_bytes"],
    [{}, '{"a":[[[[', 400, "body_nesting"],
  ]) {
    const { outgoing, reply } = open(world, "/api/v1/whoami", { headers });
    outgoing.write(start);
    expect(await reply).toMatchObject(refusal(status, "over_limit"));
    expect((await reply).body.error.message).toContain(limit);
    outgoing.destroy();
  }
  expect((await send(world, "/api/v1/whoami", { body: "{}".padEnd(1_000) })).status).toBe(200);
  await world.ada.post('Brackets in text are no nesting: \\"[[[[[{{{{{');
});

test("the typed client hears why its 33 MiB request was refused", async () => {
  const { ada } = await createWorld({ files: null });
  await refused(ada.post("x".repeat(33 * 2 ** 20)), 413, "over_limit");
});

test("the depth gauge agrees with a parser, wherever the text is cut", () => {
  const depthOf = (value) =>
    value && typeof value === "object" ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;
  const agrees = fc.property(fc.jsonValue(), fc.nat(), (value, place) => {
    const bytes = Buffer.from(JSON.stringify(value));
    const cut = place % bytes.length;
    const gauge = createDepthGauge();
    gauge(bytes.subarray(0, cut));
    expect(gauge(bytes.subarray(cut))).toBe(depthOf(value));
  });
  fc.assert(agrees, { seed: 7, numRuns: 500 });
});

test("a fault in the server is logged, and the caller learns nothing of its insides", async () => {
  const world = await createWorld({ files: null });
  const fault = new Error("SELECT secret FROM /private/place");
  vi.spyOn(world.forge, "invoke").mockRejectedValueOnce(fault);
  const reply = await send(world, "/api/v1/whoami");
  expect(reply).toMatchObject(refusal(500, "internal_error"));
  expect(JSON.stringify(reply)).not.toMatch(/secret|private/);
  expect(world.faults.splice(0)).toEqual([fault]);
});

test("a wait whose connection drops is ended, and claims nothing afterwards", async () => {
  const { ada, forge } = await createWorld({ files: null });
  const calls = watchCalls(forge);
  const leaving = new AbortController();
  const wait = ada.call("ask_claim_next", { wait_seconds: 300 }, { signal: leaving.signal });
  await eventually(calls).toHaveLength(1);
  leaving.abort();
  await expect(wait).rejects.toMatchObject({ name: "AbortError" });
  await eventually(() => calls()[0].aborted).toBe(true);
  const ask = await ada.post("For someone who is still here");
  expect((await ada.call("ask_claim_next")).ask.id).toBe(ask);
});

test("an idle swarm costs no requests and no reads, and one task wakes one worker", async () => {
  const { ada, forge, stop } = await createWorld({ files: null });
  const calls = watchCalls(forge);
  const waits = Array.from({ length: 50 }, () =>
    ada.call("ask_claim_next", { wait_seconds: 300 }).catch((error) => error),
  );
  await eventually(calls).toHaveLength(50);
  // A write queues behind every waiter's first look.
  await ada.call("repo_update", { description: "Quiet" });
  await ada.call("queue_drain");
  // Some jobs follow a write after a short wait. They are the cost of that write, so they run before the count starts.
  await forge.runDue(Date.now() + 5_000);
  const transactions = [vi.spyOn(Store.prototype, "read"), vi.spyOn(Store.prototype, "write")];
  onTestFinished(() => vi.restoreAllMocks());
  await new Promise((resolve) => setTimeout(resolve, 1_500));
  for (const transaction of transactions) expect(transaction).not.toHaveBeenCalled();

  const ask = await ada.post("One task");
  expect((await Promise.race(waits)).ask.id).toBe(ask);
  await stop();
  expect((await Promise.all(waits)).filter(({ claim }) => claim === null)).toHaveLength(49);
  expect(transactions[1]).toHaveBeenCalled();
});

test("clone URLs follow the request's Host, unless there is a public URL", async () => {
  const cloneUrl = async (world, host) =>
    (await send(world, "/api/v1/repo_get", { headers: { host }, body: JSON.stringify({ repo: REPO }) })).body.clone_url;
  const direct = await createWorld({ files: null });
  expect(await cloneUrl(direct, "zz.example.com:8080")).toBe(`http://zz.example.com:8080/${REPO}.git`);
  expect(await cloneUrl(direct, "a$(id).example.com")).toBe(`${direct.url}/${REPO}.git`);
  const proxied = await createWorld({ files: null, server: { publicUrl: "https://example.com/zz/" } });
  expect(await cloneUrl(proxied, "other.example.com")).toBe(`https://example.com/zz/${REPO}.git`);
});

test("the OpenAPI document describes every operation with schemas that fit real calls", async () => {
  const { url, ada } = await createWorld({ files: null });
  const document = await (await fetch(`${url}/api/v1/openapi.json`)).json();
  expect(document).toMatchObject({ openapi: "3.1.0", servers: [{ url }] });
  expect(Object.keys(document.paths)).toEqual(Object.keys(operations).map((name) => `/api/v1/${name}`));
  for (const [, pointer] of JSON.stringify(document).matchAll(/"\$ref":"#\/(.*?)"/g))
    expect(document).toHaveProperty(pointer.split("/"));

  const { requestBody, responses } = document.paths["/api/v1/ask_post"].post;
  const [input, output] = [requestBody, responses[200]].map(({ content }) =>
    z.fromJSONSchema(content["application/json"].schema),
  );
  const call = { repo: REPO, kind: "work", payload: { description: "Hi" } };
  expect([input.safeParse(call).success, input.safeParse({ ...call, kind: "play" }).success]).toEqual([true, false]);
  expect(output.safeParse(await ada.call("ask_post", call)).success).toBe(true);
});

test("the front page says what is served, and /healthz fails once writes would", async () => {
  const { url, forge, faults } = await createWorld({ files: null });
  expect(await (await fetch(url)).text()).toContain(`${url}/api/v1/openapi.json`);
  expect(await (await fetch(`${url}/healthz`)).json()).toEqual({ status: "ok" });
  await forge.close();
  expect((await fetch(`${url}/healthz`)).status).toBe(503);
  expect(faults.splice(0)).toHaveLength(1);
});

test("connections past what the open files allow are told so, and are served once there is room", async () => {
  const warnings = [];
  const log = { error: (line) => warnings.push(line), warn: (_fields, message) => warnings.push(message) };
  const world = await createWorld({ files: null });
  const full = { ...world, ...(await world.start({}, { openFiles: 8, log })) };
  const calls = watchCalls(full.forge);
  const waits = [0, 1, 2, 3].map(() => open(full, "/api/v1/ask_claim_next"));
  for (const { outgoing, reply } of waits) {
    outgoing.end(JSON.stringify({ repo: REPO, wait_seconds: 300 }));
    reply.catch(() => {});
  }
  await eventually(calls).toHaveLength(4);
  expect(await send(full, "/api/v1/whoami")).toMatchObject(refusal(503, "too_many_connections"));
  expect(warnings).toContain("refusing connections: raise the limit on open files");
  waits[0].outgoing.destroy();
  await eventually(() => calls().some(({ aborted }) => aborted)).toBe(true);
  expect((await send(full, "/api/v1/whoami")).status).toBe(200);

  vi.spyOn(world.forge, "invoke").mockRejectedValueOnce(Object.assign(new Error("spawn git"), { code: "EMFILE" }));
  expect(await send(world, "/api/v1/whoami")).toMatchObject(refusal(503, "out_of_files"));
});
