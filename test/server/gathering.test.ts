import { expect, test, vi } from "vitest";
import { createClient } from "../../src/client/client.ts";

const refusal = (code) => ({ error: { code, message: "No.", hint: "Don't." } });
const ask = (name, more) => ({ repo: "ada/hello", ask: name, ...more });
const echoAll = ({ items }) => Response.json({ items: items.map(({ input }) => ({ status: 200, result: input })) });

/** A client whose requests are recorded. By default an operation's result is its input. */
function clientOf({ onBatch = echoAll, ...options } = {}) {
  const sent = [];
  vi.spyOn(globalThis, "fetch").mockImplementation(async (url, { headers, body, signal }) => {
    const request = { operation: url.split("/").at(-1), headers, input: JSON.parse(body), signal };
    sent.push(request);
    return request.operation === "batch" ? onBatch(request.input) : Response.json(request.input);
  });
  const shapes = () => sent.map(({ operation, input }) => input.items?.length ?? operation);
  return { client: createClient({ url: "http://zz.invalid", ...options }), sent, shapes };
}

const claimAll = (client, names) => Promise.all(names.map((name) => client.call("ask_claim", ask(name))));

test("calls made together share a request, whoever they act as, and a lone one goes before any timer", async () => {
  const { client, sent, shapes } = clientOf();
  const results = await Promise.all([client.call("ask_claim", ask("a")), client.as("bot").call("ask_claim", ask("b"))]);
  expect(results).toEqual([ask("a"), ask("b")]);
  expect(sent[0].input.items.map(({ as }) => as)).toEqual([undefined, "bot"]);
  const nextTurn = new Promise((resolve) => setImmediate(() => resolve(shapes())));
  await client.as("bot").call("ask_claim", ask("c"));
  expect(await nextTurn).toEqual([2, "ask_claim"]);
  expect(sent[1].headers["zz-as"]).toBe("bot");
});

test("waits, long bodies, slow operations and other repos stay out of a batch, which has a bounded size", async () => {
  const { client, sent, shapes } = clientOf();
  await Promise.all([
    claimAll(client, Array(102).fill("a")),
    client.call("ask_renew", ask("b", { wait_seconds: 5 })),
    client.call("ask_release", ask("c", { reason: "x".repeat(20_000) })),
    client.call("queue_drain", { repo: "ada/hello" }),
    client.call("changeset_submit", ask("d", { files: [] })),
    client.call("ask_answer", ask("e", { repo: "ada/other" })),
  ]);
  expect(shapes().sort()).toEqual([
    100,
    2,
    "ask_answer",
    "ask_release",
    "ask_renew",
    "changeset_submit",
    "queue_drain",
  ]);
  sent.length = 0;
  await claimAll(client, Array(20).fill("x".repeat(16_000)));
  expect(shapes()).toEqual([16, 4]);
});

test("an option turns gathering off", async () => {
  const { client, shapes } = clientOf({ batch: false });
  await claimAll(client, ["a", "b"]);
  expect(shapes()).toEqual(["ask_claim", "ask_claim"]);
});

test("a signal ends only its own call, and the request ends when nobody wants it", async () => {
  const { client, sent, shapes } = clientOf({ onBatch: () => new Promise(() => {}) });
  const controllers = [0, 1, 2].map(() => new AbortController());
  const calls = controllers.map(({ signal }) => client.call("ask_claim", ask("a"), { signal }).catch((why) => why));
  controllers[0].abort("before");
  expect([await calls[0], shapes()]).toEqual(["before", [2]]);
  controllers[1].abort("during");
  expect([await calls[1], sent[0].signal.aborted]).toEqual(["during", false]);
  controllers[2].abort("last");
  expect([await calls[2], sent[0].signal.aborted]).toEqual(["last", true]);
});

test("an item's refusal is its own, and a temporary one is retried under the item's key", async () => {
  const items = [
    { status: 200, result: 1 },
    { status: 409, ...refusal("taken") },
    { status: 429, ...refusal("rate_limited") },
  ];
  const { client, sent, shapes } = clientOf({ onBatch: () => Response.json({ items }) });
  const calls = ["a", "b", "c"].map((name) => client.call("ask_claim", ask(name)).catch((error) => error));
  expect(await Promise.all(calls)).toMatchObject([1, { status: 409, code: "taken" }, ask("c")]);
  expect(shapes()).toEqual([3, "ask_claim"]);
  expect(sent[1].headers["idempotency-key"]).toBe(sent[0].input.items[2].idempotency_key);
});

test.each([
  ["is lost", 1, () => Promise.reject(new Error("reset")), 2],
  ["is refused by a proxy", 0, () => new Response("Too large", { status: 413 }), 2],
  ["is unknown to the server", 0, () => Response.json(refusal("unknown_operation"), { status: 404 }), "ask_claim"],
])("when a batch %s, its items go singly under the same keys", async (_how, retries, onBatch, next) => {
  const { client, sent, shapes } = clientOf({ retries, onBatch });
  expect(await claimAll(client, ["a", "b"])).toEqual([ask("a"), ask("b")]);
  const keys = sent[0].input.items.map(({ idempotency_key }) => idempotency_key);
  expect(new Set(keys).size).toBe(2);
  expect(sent.slice(1).map(({ headers }) => headers["idempotency-key"])).toEqual(keys);
  await claimAll(client, ["c", "d"]);
  expect(shapes()[3]).toBe(next);
});
