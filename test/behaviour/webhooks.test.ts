import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { tracesIn } from "../support/traces.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";

const PATH = "/hooks/made-up-secret-path";

/** A receiver that answers with `status`, and keeps each request. */
async function startReceiver() {
  const receiver = { status: 200, requests: [], url: "" };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    receiver.requests.push({
      path: request.url,
      headers: request.headers,
      body,
      status: receiver.status,
      ...JSON.parse(body),
    });
    response.writeHead(receiver.status, { location: "/elsewhere" }).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(receiver, { url: `http://127.0.0.1:${server.address().port}${PATH}` });
}

test("a webhook is told, once and with a signature, of what needs a person and of each landing", async () => {
  const { ada, land, head, sandbox, database } = await createWorld();
  const receiver = await startReceiver();
  await ada.submit({ old: "from before the webhook\n" });
  const { secret } = await ada.call("webhook_add", { url: receiver.url });
  const change = await ada.submit({ a: "a\n" }, { message: "Tell <!channel> and @here" });
  await eventually(() => receiver.requests.length).toBe(1);
  await land(change);
  await eventually(() => receiver.requests.length).toBe(2);

  const [needed, landed] = receiver.requests.map(({ body, headers }) => new Webhook(secret).verify(body, headers));
  expect(needed).toMatchObject({ type: "needs_person", data: { repo: REPO, kind: "review", ask: change.review_ask } });
  expect(landed).toMatchObject({
    type: "landed",
    data: { target: "main", commit: await head(), changeset: change.id },
  });
  expect(landed.text).toContain("Tell &lt;!channel&gt; and @\u2060here");
  expect(JSON.stringify(await ada.call("webhook_list"))).not.toMatch(/secret|whsec/);
  for (const kept of [PATH, secret]) expect(await tracesIn({ sandbox, database }, kept)).toEqual([]);
});

test("a message that fails is tried again under its id, before any later one, and no redirect is followed", async () => {
  const world = await createWorld();
  const { ada } = world;
  const receiver = Object.assign(await startReceiver(), { status: 307 });
  const { id } = await ada.call("webhook_add", { url: receiver.url, events: ["landed"] });
  const webhook = async () => (await ada.call("webhook_list")).items[0];
  const [first, second] = [await ada.submit({ a: "a\n" }), await ada.submit({ b: "b\n" })];
  await world.land(first);
  await eventually(webhook).toMatchObject({ failure: { message: "It answered 307." } });
  await world.land(second);

  // Another process takes over, as after a restart.
  await world.stop();
  receiver.status = 204;
  world.advance(3_600);
  const again = world.member(ada, (await world.start()).url);
  const taken = () => receiver.requests.filter(({ status }) => status === 204);
  await eventually(() => taken().map(({ data }) => data.changeset)).toEqual([first.id, second.id]);
  expect(taken()[0].headers["webhook-id"]).toBe(receiver.requests[0].headers["webhook-id"]);
  expect(new Set(receiver.requests.map(({ path }) => path))).toEqual(new Set([PATH]));
  await eventually(async () => (await again.call("webhook_list")).items).toMatchObject([
    { id, failure: null, pending: 0 },
  ]);
});

test("a message is given up after its last try, and the next one goes on", async () => {
  const { ada } = await createWorld();
  const receiver = Object.assign(await startReceiver(), { status: 400 });
  const { id: webhook } = await ada.call("webhook_add", { url: receiver.url });
  await eventually(async () => (await ada.call("webhook_test", { webhook })).given_up).toBe(1);
  const [{ id }] = receiver.requests;
  expect(receiver.requests.filter((request) => request.id === id)).toHaveLength(11);
  expect(receiver.requests.at(-1).id).not.toBe(id);
});

test("only the admin chooses an address, and a bad one is not quoted", async () => {
  const { ada, account } = await createWorld();
  const owner = await account("olga", "owner");
  await refused(owner.call("webhook_add", { url: "http://127.0.0.1/x" }), 403, "admin_required");
  for (const url of ["file:///hidden", "https://user:hidden@example.com/", "hidden"])
    expect((await refused(ada.call("webhook_add", { url }), 400, "bad_webhook_url")).message).not.toContain("hidden");
});
