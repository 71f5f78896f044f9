import { expect, test } from "vitest";
import { conflict, unavailable } from "../../src/protocol/refusal.ts";
import { createClaimPicker } from "../../src/worker/claim-picker.ts";
import { withLongerIdleWaits } from "../../src/worker/idle-waits.ts";

const lost = unavailable("unreachable", "Can't reach the server.", "Check the address.");
const refused = conflict("stopped", "The Lane is stopped.", "Resume it.");

/** What each wait asked for and gave, when the server's answers are `outcomes`. */
async function waitsFor(outcomes) {
  const asked = [];
  const wait = withLongerIdleWaits(async (seconds) => {
    const outcome = outcomes[asked.push(seconds) - 1];
    if (outcome instanceof Error) throw outcome;
    return outcome;
  });
  const gave = [];
  for (const _ of outcomes) gave.push(await wait().catch((error) => error));
  return { asked, gave };
}

test("a worker that found nothing waits longer, until it finds something", async () => {
  const outcomes = [undefined, undefined, "task", "task", undefined, undefined];
  expect(await waitsFor(outcomes)).toEqual({ asked: [55, 285, 285, 55, 55, 285], gave: outcomes });
});

test("a long wait that is cut is no error, and none is tried again", async () => {
  expect(await waitsFor([undefined, lost, undefined, lost, undefined])).toEqual({
    asked: [55, 285, 55, 55, 55],
    gave: [undefined, undefined, undefined, lost, undefined],
  });
});

test("a refusal of a long wait is passed on", async () => {
  expect((await waitsFor([undefined, refused])).gave).toEqual([undefined, refused]);
});

test("a worker that is passing over an Ask comes back for it in time", async () => {
  const asked = [];
  const call = async (_, { wait_seconds }) => ({ ask: null, claim: null, at: asked.push(wait_seconds) });
  const actor = { role: "reviewer", repo: { slug: "demo" }, client: { call } };
  const picker = createClaimPicker({ leaseSeconds: 60 });
  await picker.next(actor, 285);
  picker.skip("ask-123456");
  await picker.next(actor, 285);
  expect(asked).toEqual([285, 55]);
});
