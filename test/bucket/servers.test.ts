import { once } from "node:events";
import { connect } from "node:tls";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, test } from "vitest";
import { eventually, REPO, refused } from "../support/world.ts";
import { createBucketWorld } from "./support.ts";

const metrics = async ({ url }) => (await fetch(`${url}/metrics`)).text();

test("a repo's writes, pushes and jobs go to one server, whichever is asked", async () => {
  const world = await createBucketWorld();
  const other = await world.another();
  await world.sandbox.commit(world.seed, { pushed: "pushed\n" });
  expect((await other.ada.push(world.seed, "main")).code).toBe(0);
  await other.ada.approve(await other.ada.submit({ a: "a\n" }));
  await other.ada.call("queue_drain");
  await refused(other.ada.call("ask_get", { ask: "ask-0000000000" }), 404, "ask_not_found");
  expect([await metrics(world), await metrics(other)]).toEqual([
    expect.stringContaining("zz_landings_total 1"),
    expect.stringContaining("zz_landings_total 0"),
  ]);
  expect([other.requests.filter((request) => !request.startsWith("get keys/")), other.cache.bytes]).toEqual([[], 0]);
});

test("repos are shared out evenly, and again when a server comes or goes", async () => {
  const world = await createBucketWorld({ files: null });
  const repos = [REPO];
  for (let count = 1; count < 6; count++)
    repos.push((await world.ada.call("repo_create", { name: `repo-${count}` })).slug);
  const use = (ada) => Promise.all(repos.map((repo) => ada.post("Work", { repo })));
  await use(world.ada);
  const [second, third] = [await world.another(), await world.another()];
  const shares = (...servers) => servers.map(({ forge }) => forge.fleet.repos);
  await eventually(() => shares(world, second, third)).toEqual([2, 2, 2]);
  await world.stop();
  await use(second.ada);
  await eventually(() => use(third.ada).then(() => shares(second, third))).toEqual([3, 3]);
});

test("a wait that was passed on is woken by work, and ended by revoking its token", async () => {
  const world = await createBucketWorld();
  const { ada } = world;
  const other = await world.another();
  const bot = world.member(await world.agent(ada, "bot", "contributor"), other.url);
  const wait = () => bot.call("ask_claim_next", { wait_seconds: 60 });
  const woken = wait();
  await eventually(() => metrics(other)).toContain("zz_waits 1");
  const task = await ada.post("Work");
  expect((await woken).ask.id).toBe(task);
  const ended = wait().catch((error) => error);
  await eventually(() => metrics(other)).toContain("zz_waits 1");
  for (const { id, agent } of (await ada.call("token_list")).items)
    if (agent === bot.username) await ada.call("token_revoke", { id });
  expect(await ended).toMatchObject({ status: 401 });
});

test("an MCP session may use any server for each request", async () => {
  const world = await createBucketWorld();
  const urls = [world.url, (await world.another()).url, (await world.another()).url];
  const task = await world.ada.post("Work");
  let requests = 0;
  const transport = new StreamableHTTPClientTransport(new URL(`${world.url}/mcp?repo=${REPO}`), {
    requestInit: { headers: { authorization: `Bearer ${world.ada.token}` } },
    fetch: (url, init) => fetch(String(url).replace(world.url, urls[requests++ % urls.length]), init),
  });
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  await client.callTool({ name: "ask_claim", arguments: { ask: task } });
  expect((await world.ada.ask(task)).state).toBe("claimed");
  await transport.terminateSession();
  expect((await world.ada.ask(task)).state).toBe("ready");
  await client.close();
});

test("a server that runs checks does so for another's repo, and all can read a credential that one stored", async () => {
  const world = await createBucketWorld({ policy: { checks: [{ name: "test", run: "test -e a" }] } });
  const runner = await world.another({ checks: "always" });
  const change = await world.ada.submit({ a: "a\n" });
  await world.ada.approve(change);
  await eventually(async () => (await world.ada.changeset(change)).state).toBe("merged");

  const { slug } = await world.ada.call("repo_create", { name: "upstream" });
  await world.ada.call("mirror_set", { url: runner.ada.gitUrl(slug) });
  await runner.here("mirror_sync");
  expect((await world.ada.call("repo_get", { repo: slug })).head).toBe(await world.head());
});

test("the port for other servers answers nobody who lacks their key", async () => {
  const world = await createBucketWorld({ files: null });
  const [host, port] = (await world.rows("SELECT address FROM servers"))[0].address.split(":");
  expect(host).toBe("127.0.0.1");
  const guess = {
    ciphers: "ECDHE-PSK-CHACHA20-POLY1305",
    pskCallback: () => ({ psk: Buffer.alloc(32), identity: "zz" }),
  };
  for (const options of [guess, { rejectUnauthorized: false }])
    await expect(once(connect({ host, port, maxVersion: "TLSv1.2", ...options }), "secureConnect")).rejects.toThrow();
  expect((await fetch(`${world.url}/peer/invoke`, { method: "POST", body: "{}" })).status).toBe(404);
});

test("a server whose peer can't be reached answers by itself", async () => {
  const world = await createBucketWorld();
  await world.rows("UPDATE servers SET address = $1", new URL(world.url).host);
  const other = await world.another();
  await other.ada.approve(await other.ada.submit({ a: "a\n" }));
  expect((await other.ada.call("queue_drain")).head).toBe(await world.head());
  expect(await world.read("a")).toBe("a\n");
});
