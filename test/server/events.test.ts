import { once } from "node:events";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { onCloudflare } from "../support/database.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";

function listen(url, { token }, query = `repo=${REPO}`) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const socket = new WebSocket(`${url.replace("http", "ws")}/api/v1/events?${query}`, { headers });
  const entries = [];
  socket.on("message", (message) => entries.push(JSON.parse(message))).on("error", () => {});
  onTestFinished(() => socket.terminate());
  return {
    socket,
    entries,
    closed: new Promise((resolve) => socket.on("close", (code, reason) => resolve([code, String(reason)]))),
  };
}

test("a stream resumes after any entry with no gap and no repeat, while writes go on", async () => {
  const { url, ada } = await createWorld({ files: null });
  const first = listen(url, ada);
  const writes = (async () => {
    for (let index = 0; index < 100; index++) await ada.post(`Task ${index}`);
  })();
  await eventually(() => first.entries.length).toBeGreaterThan(10);
  first.socket.terminate();
  await first.closed;
  const second = listen(url, ada, `repo=${encodeURIComponent(REPO)}&after=${first.entries.at(-1).seq}`);
  await writes;
  await eventually(() => [...first.entries, ...second.entries]).toEqual(await ada.history());
});

test("a listener that may not read is refused with the HTTP status, before any upgrade", async () => {
  const { url, ada, anonymous, account } = await createWorld({ files: null });
  async function refusalOf(who, query) {
    const [, response] = await once(listen(url, who, query).socket, "unexpected-response");
    return [response.statusCode, (await json(response)).error.message.replace("never", "hello")];
  }
  for (const outsider of [anonymous, await account("eve")]) {
    expect((await refusalOf(outsider))[0]).toBe(404);
    expect(await refusalOf(outsider)).toEqual(await refusalOf(outsider, `repo=${REPO.replace("hello", "never")}`));
  }
  expect((await refusalOf({ token: "nonsense" }))[0]).toBe(401);
  for (const query of ["", `repo=${REPO}&after=-1`, `repo=${REPO}&after=soon`])
    expect((await refusalOf(ada, query))[0]).toBe(400);
});

test("a stream ends, with nothing more sent, once its Role or token is gone; and at a shutdown", async () => {
  const { url, ada, account, stop } = await createWorld({ files: null });
  const [bob, eve] = [await account("bob", "viewer"), await account("eve", "viewer")];
  const [bobs, eves, adas] = [bob, eve, ada].map((who) => listen(url, who));
  const before = await ada.history();
  for (const { entries } of [bobs, eves, adas]) await eventually(() => entries).toEqual(before);
  await eve.call("token_revoke");
  await ada.call("role_revoke", { principal: bob.username });
  await ada.post("A secret");
  expect([(await bobs.closed)[0], (await eves.closed)[0]]).toEqual([4404, 4401]);
  expect([bobs.entries, eves.entries]).toEqual([before, before]);
  await stop();
  // Cloudflare ends a Worker without telling it.
  expect((await adas.closed)[0]).toBe(onCloudflare ? 1006 : 1001);
});

test("a listener that stops reading holds back only its own stream, and misses nothing", async () => {
  const { url, ada } = await createWorld({ files: null });
  const [slow, quick] = [listen(url, ada), listen(url, ada)];
  await once(slow.socket, "open");
  slow.socket.pause();
  const send = vi.spyOn(WebSocket.prototype, "send");
  onTestFinished(() => send.mockRestore());
  for (let index = 0; index < 24; index++) await ada.post("x".repeat(1_000_000));
  const { seq } = await ada.call("repo_status");
  await eventually(() => quick.entries.length).toBe(seq);
  expect(Math.max(...send.mock.contexts.map((sender) => sender.bufferedAmount))).toBeLessThan(2_000_000);
  slow.socket.resume();
  await eventually(() => slow.entries.map((entry) => entry.seq)).toEqual(quick.entries.map((entry) => entry.seq));
});

test("a listener is pinged, and dropped if it stops answering", async () => {
  const { url, ada } = await createWorld({ files: null });
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const { socket, closed } = listen(url, ada);
  vi.spyOn(socket, "pong").mockImplementation(() => {});
  await once(socket, "open");
  vi.advanceTimersByTime(30_000);
  await once(socket, "ping");
  vi.advanceTimersByTime(30_000);
  expect((await closed)[0]).toBe(1006);
});
