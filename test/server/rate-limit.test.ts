import { expect, test } from "vitest";
import { createRateLimiter } from "../../src/hosts/http/rate-limit.ts";
import { createWorld } from "../support/world.ts";

/** How many of `tries` requests in a row get through. */
function admitted(admit, caller, tries) {
  for (let count = 0; count < tries; count++) {
    try {
      admit(caller);
    } catch {
      return count;
    }
  }
  return tries;
}

test("a caller gets a burst, then the steady rate, and saves up no more than one burst", () => {
  let now = 0;
  const admit = createRateLimiter({ perSecond: 200, nowMs: () => now });
  expect([admitted(admit, "a", 9_999), admitted(admit, "b", 9_999)]).toEqual([2_000, 2_000]);
  now += 500;
  expect(admitted(admit, "a", 9_999)).toBe(100);
  now += 3_600_000;
  expect(admitted(admit, "a", 9_999)).toBe(2_000);
  expect(admitted(createRateLimiter({ perSecond: 0 }), "a", 9_999)).toBe(9_999);
});

test("only so many callers are remembered, and the quietest is forgotten first", () => {
  const admit = createRateLimiter({ perSecond: 1, nowMs: () => 0, mostCallers: 2 });
  for (const caller of ["quiet", "loud", "new"]) admitted(admit, caller, 99);
  expect([admitted(admit, "loud", 99), admitted(admit, "quiet", 99)]).toEqual([0, 10]);
});

test("each token has its own allowance; bad tokens and anonymous callers share their address's", async () => {
  const { url, account } = await createWorld({ files: null, server: { rateLimit: 1 } });
  const [bob, eve] = [await account("bob"), await account("eve")];
  const list = (token) =>
    fetch(`${url}/api/v1/repo_list`, { method: "POST", headers: token ? { authorization: `Bearer ${token}` } : {} });
  async function flood(tokenFor) {
    const replies = await Promise.all(Array.from({ length: 60 }, (_, index) => list(tokenFor(index))));
    return replies.filter(({ status }) => status === 429);
  }
  const [turnedAway] = await flood(() => bob.token);
  expect(turnedAway.headers.get("retry-after")).toBe("1");
  expect((await turnedAway.json()).error.code).toBe("rate_limited");
  expect(await flood((index) => (index < 9 ? undefined : `made-up-${index}`))).not.toHaveLength(0);
  expect((await list(eve.token)).status).toBe(200);
});
