import { describe, expect, test, vi } from "vitest";
import { TurnQueue } from "../../src/engine/runtime/turn-queue.ts";
import { RepoSleeper } from "../../src/engine/runtime/waiting.ts";
import { createTurns } from "../../src/hosts/node/turns.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";

const wait_seconds = 300;

/**
 * Has three agents of each of two accounts wait: for an Ask anywhere, for one in the Lane `side`, and on a claim in
 * that Lane. `heard` fills with the code that ends each wait.
 */
async function crowd(where) {
  const world = await createWorld({ files: null });
  const { ada } = world;
  const { id: lane } = await ada.call("lane_create", { name: "side", objective: "" });
  const agents = {};
  for (const person of ["bob", "eve"]) {
    const account = await world.account(person, "contributor");
    for (const job of ["any", "side", "holder"]) agents[`${person} ${job}`] = await world.agent(account, job);
  }
  const waits = [];
  for (const [name, agent] of Object.entries(agents)) {
    const ask = name.endsWith("holder") && (await agent.claim(await ada.post("Work", { lane }))).ask.id;
    // Nobody waits for plain work, or they would take the task of a holder who is removed.
    const next = { kinds: ["resolve_conflict"], lane: name.endsWith("side") ? lane : undefined };
    waits.push([name, agent, ask ? "ask_renew" : "ask_claim_next", ask ? { ask } : next]);
  }
  const sleeps = vi.spyOn(RepoSleeper.prototype, "sleep");
  const heard = {};
  for (const [name, agent, operation, input] of waits)
    agent.call(operation, { ...input, wait_seconds }).catch(({ code }) => Object.assign(heard, { [name]: code }));
  await eventually(() => new Set(sleeps.mock.contexts).size).toBe(waits.length);
  const owner = where === "here" ? ada : world.member(ada, (await world.start()).url);
  /** Expects exactly these waits to have ended, and no others. */
  async function expectHeard(code, ...names) {
    await eventually(() => heard).toEqual(Object.fromEntries(names.map((name) => [name, code])));
    await ada.call("whoami");
    expect(Object.keys(heard)).toHaveLength(names.length);
  }
  return { world, owner, agents, lane, expectHeard };
}

const BOBS = ["bob any", "bob side", "bob holder"];
const EVES = ["eve any", "eve side", "eve holder"];

describe.each(["here", "in another server"])("waiters hear at once of what is done %s", (where) => {
  test("a STOP on an Agent, an account and a Lane", async () => {
    const { owner, agents, lane, expectHeard } = await crowd(where);
    const stop = (target) => owner.call("stop", { ...target, reason: "A drill" });
    await stop({ agent: agents["eve any"].username });
    await expectHeard("stopped", "eve any");
    await stop({ agent: "eve@example.com" });
    await expectHeard("stopped", ...EVES);
    await stop({ lane });
    await expectHeard("stopped", ...EVES, "bob side", "bob holder");
    await stop({ lane: "_repo" });
    await expectHeard("stopped", ...EVES, ...BOBS);
  });

  test("the loss of a Role, and of the repo", async () => {
    const { owner, expectHeard } = await crowd(where);
    await owner.call("role_revoke", { principal: "eve@example.com" });
    await expectHeard("repo_not_found", ...EVES);
    await owner.call("repo_delete");
    await expectHeard("repo_not_found", ...EVES, ...BOBS);
  });

  test("the end of a token", async () => {
    const { world, owner, agents, expectHeard } = await crowd(where);
    const { id } = (await world.forge.authenticate(agents["eve any"].token)).token;
    await owner.call("token_revoke", { id });
    await expectHeard("token_revoked", "eve any");
    await owner.call("agent_delete", { agent: agents["eve side"].username });
    await expectHeard("token_revoked", "eve any", "eve side");
  });
});

test("a change that concerns one waiter leaves the others asleep, and their line whole", async () => {
  const { ada, agent, forge } = await createWorld({ files: null });
  const bots = await Promise.all([0, 1, 2, 3, 4, 5].map((number) => agent(ada, `bot-${number}`)));
  const sleeps = vi.spyOn(RepoSleeper.prototype, "sleep");
  const waits = [];
  for (const bot of bots) {
    waits.push(bot.call("ask_claim_next", { wait_seconds }).catch((error) => error));
    await eventually(() => sleeps.mock.calls).toHaveLength(waits.length);
  }
  const woken = vi.spyOn(RepoSleeper.prototype, "wake");
  await ada.call("stop", { agent: bots[2].username, reason: "A drill" });
  await ada.call("role_grant", { principal: bots[3].username, role: "maintainer" });
  await ada.call("token_revoke", { id: (await forge.authenticate(bots[5].token)).token.id });
  expect(await Promise.all([waits[2], waits[5]])).toMatchObject([{ code: "stopped" }, { code: "token_revoked" }]);
  // The first in line looks for work after any change of the rules.
  expect(new Set(woken.mock.contexts.map(({ call }) => call.actor.username))).toEqual(
    new Set([0, 2, 3, 5].map((number) => bots[number].username)),
  );
  for (const number of [0, 1, 3, 4]) {
    const ask = await ada.post("Work");
    expect((await waits[number]).ask.id).toBe(ask);
  }
});

test("a wait that begins in a stopped Lane is refused, and a look that doesn't wait finds nothing", async () => {
  const { ada } = await createWorld({ files: null });
  await ada.call("stop", { lane: "_repo", reason: "A drill" });
  await expect(ada.call("ask_claim_next", { wait_seconds })).rejects.toMatchObject({ code: "stopped" });
  expect(await ada.client.call("ask_claim_next", { repo: REPO })).toEqual({ ask: null, claim: null });
});

test("a burst of wakes keeps its order, and leaves turns for other work", async () => {
  const wakes = new TurnQueue(128);
  const woken = [];
  for (let number = 0; number < 300; number++) wakes.run(() => woken.push(number));
  const counts = [];
  for (; woken.length < 300; await new Promise((resolve) => setImmediate(resolve))) counts.push(woken.length);
  expect(counts).toEqual([128, 256]);
  expect(woken).toEqual([...Array(300).keys()]);
});

test("a turn starts only some of a swarm's operations, and a person's does not wait behind them", async () => {
  const turnOf = createTurns();
  const started = [];
  const start = (username) => turnOf({ username, admin: false }).then(() => started.push(username));
  const agents = Array.from({ length: 200 }, (_, number) => `ada@example.com[agent-${number}]`);
  const all = Promise.all(agents.map(start));
  await start("ada@example.com");
  expect(started).toEqual([...agents.slice(0, 64), "ada@example.com"]);
  await all;
  expect(started.slice(65)).toEqual(agents.slice(64));
});
