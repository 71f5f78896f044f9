import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createWorld } from "../support/world.ts";

test.each(["gzip", "identity"])("the web app's script is sent as %s, and then revalidated", async (encoding) => {
  const { url } = await createWorld();
  const get = (headers = {}) =>
    fetch(`${url}/assets/main.js`, { headers: { "accept-encoding": encoding, ...headers } });
  const first = await get();
  expect(await first.text()).toBe(readFileSync("dist/web/main.js", "utf8"));
  expect(first.headers.get("content-encoding") ?? "identity").toBe(encoding);
  expect(Object.fromEntries(first.headers)).toMatchObject({
    "content-type": "text/javascript; charset=utf-8",
    "cache-control": "no-cache",
    "x-content-type-options": "nosniff",
    vary: expect.stringContaining("accept-encoding"),
  });
  expect((await get({ "if-none-match": first.headers.get("etag") })).status).toBe(304);
});

test("a file that the web app lacks is refused, even to a browser", async () => {
  const { url } = await createWorld();
  const response = await fetch(`${url}/assets/absent.js`, { headers: { accept: "text/html" } });
  expect([response.status, (await response.json()).error.code]).toEqual([404, "no_such_route"]);
});
