import { expect, test } from "vitest";
import { lines } from "../support/world.ts";
import { createWorkerWorld } from "./support.ts";

/** docs/cloudflare.md works out its prices from these. */
const FOR_A_TASK = {
  workerRequests: 100,
  objectRequests: 100,
  objectRowsWritten: 600,
  d1RowsWritten: 200,
  r2Writes: 12,
};
const FOR_A_PIECE = { workerRequests: 1, objectRequests: 1, objectRowsWritten: 3, d1RowsWritten: 0, r2Writes: 0 };
const TASKS = 3;
const PIECES = 100;

test("a task that shares no commit with another takes no more than the docs say", async () => {
  const world = await createWorkerWorld();
  const { ada, sandbox, inside } = world;
  const agent = await world.agent(ada, "worker");
  async function settled() {
    await ada.call("repo_export");
    await inside(`ring/${world.id}`);
    return inside("usage");
  }
  const before = await settled();
  for (let task = 0; task < TASKS; task++) {
    const ask = await ada.post(`Add module ${task}`);
    await agent.call("ask_claim_next");
    await agent.call("ask_brief", { ask });
    const shard = await agent.call("shard_create", { ask });
    const cwd = await agent.clone(shard.slug);
    const source = Array.from(
      { length: 20 },
      (_, at) => `/** ${lines(1)} */\nexport function step${task}x${at}(input${at}) {}\n`,
    );
    const head = await sandbox.commit(cwd, { [`src/module-${task}.js`]: source.join("") });
    await agent.push(cwd, "HEAD:main", shard.slug);
    await world.land(
      await agent.call("changeset_submit", { ask, shard: shard.slug, base: shard.base, head, message: "Add it" }),
    );
    await settled();
  }
  const after = await settled();
  for (const [name, most] of Object.entries(FOR_A_TASK)) {
    expect.soft((after[name] - before[name]) / TASKS, name).toBeLessThanOrEqual(most);
    expect.soft(after[name], name).toBeGreaterThan(before[name]);
  }
});

test("nor does a piece of a run's log, or a renewal", async () => {
  const { ada, inside } = await createWorkerWorld({ files: null });
  const ask = await ada.post("Write a log");
  const { claim } = await ada.claim(ask);
  await ada.call("repo_export");
  const before = await inside("usage");
  for (let piece = 0; piece < PIECES; piece += 2) {
    await ada.call("ask_log_append", { ask, claim: claim.id, text: "A line\n" });
    await ada.call("ask_renew", { ask });
  }
  const after = await inside("usage");
  for (const [name, most] of Object.entries(FOR_A_PIECE))
    expect.soft(Math.round((after[name] - before[name]) / PIECES), name).toBeLessThanOrEqual(most);
});
