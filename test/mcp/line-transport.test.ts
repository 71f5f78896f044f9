import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { LineTransport } from "../../src/mcp/line-transport.ts";
import { cancel, initialize, ping } from "./support.ts";

const reply = (id) => ({ jsonrpc: "2.0", id, result: {} });
const INVALID = { id: null, error: { code: -32600 } };

async function connect(revision, mostBytes = 10_000) {
  const input = new PassThrough();
  const [received, written, errors] = [[], [], []];
  const transport = new LineTransport(input, { write: (line) => written.push(JSON.parse(line)) }, mostBytes);
  transport.onmessage = (message) => received.push(message);
  transport.onerror = ({ message }) => errors.push(message);
  await transport.start();
  const feed = (bytes) => input.emit("data", Buffer.from(bytes));
  const say = (value) => feed(`${JSON.stringify(value)}\n`);
  if (revision) say(initialize(revision));
  received.length = 0;
  return { transport, received, written, errors, feed, say };
}

test("a batch's replies go out together, without a cancelled one, and others do not wait for them", async () => {
  const { transport, received, written, say } = await connect("2025-03-26");
  say([ping(1), "nonsense", ping(2), ping(3)]);
  say(ping(4));
  expect(received.map(({ id }) => id)).toEqual([1, 2, 3, 4]);
  for (const id of [2, 4, 1]) await transport.send(reply(id));
  expect(written).toEqual([reply(4)]);
  say(cancel(3));
  expect(written).toMatchObject([reply(4), [INVALID, reply(2), reply(1)]]);
});

test("a batch of notifications gets no reply", async () => {
  const { received, written, say } = await connect("2025-03-26");
  say([cancel(8), cancel(9)]);
  expect({ received, written }).toEqual({ received: [cancel(8), cancel(9)], written: [] });
});

test.each([
  ["before initialize", undefined, [ping(1)]],
  ["in a revision that has none", "2025-06-18", [ping(1)]],
  ["after asking for an unknown revision", "2020-01-01", [ping(1)]],
  ["that is empty", "2025-03-26", []],
  ["with an initialize", "2025-03-26", [initialize("2025-03-26")]],
])("a batch %s is refused, and none of it runs", async (_, revision, batch) => {
  const { received, written, say } = await connect(revision);
  say(batch);
  expect({ received, written }).toMatchObject({ received: [], written: [INVALID] });
});

test("a line may come in pieces, a bad one is skipped, and one that is too long ends the input", async () => {
  const { transport, received, errors, feed } = await connect(undefined, 100);
  const line = Buffer.from(`${JSON.stringify(ping("é"))}\r\n`);
  for (const byte of line) feed([byte]);
  feed(`not json\n\n${line}${line}`);
  expect(received).toEqual([ping("é"), ping("é"), ping("é")]);
  feed(`${"x".repeat(101)}\n${line}`);
  await transport.inputEnded;
  expect(received).toHaveLength(3);
  expect(errors).toEqual([expect.stringContaining("JSON"), "A message is longer than 100 bytes."]);
});
