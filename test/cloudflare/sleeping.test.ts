import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { eventually, REPO } from "../support/world.ts";
import { createWorkerWorld } from "./support.ts";

/** Cloudflare's runtime lets an object hibernate after ten idle seconds. Any request would start those again. */
const LONGER_THAN_IDLE_MS = 12_000;

test("a repo with idle agents, a runner and a stream hibernates, and wakes for the next task", {
  timeout: 300_000,
}, async () => {
  const world = await createWorkerWorld({ policy: { checks: [{ name: "test", run: "true" }] } });
  const { ada, sandbox, url, inside } = world;
  const [bob, eve] = [await world.account("bob", "contributor"), await world.account("eve", "contributor")];
  const [bobs, eves] = [
    await world.waitOverSocket(bob, "ask_claim_next", { kinds: ["resolve_conflict"] }),
    await world.waitOverSocket(eve),
  ];
  const stream = await world.connect(ada, `events?repo=${REPO}`);
  await world.agent(ada, "coordinator", "maintainer");
  const worker = sandbox.start(
    ["work", "-R", REPO, "--role", "worker,coordinator", "--agent", "echo done > done.txt"],
    {
      env: { ZZ_URL: url, ZZ_TOKEN: ada.token },
    },
  );
  await worker.waitFor(/Waiting|idle/i);

  const starts = await inside("starts");
  const hasHibernated = async () => {
    await sleep(LONGER_THAN_IDLE_MS);
    // Its only alarm is for tomorrow's sweep of R2.
    return (await inside(`alarm/${world.id}`)) > Date.now() + 20 * 3_600_000 && (await inside("starts")) > starts;
  };
  await expect.poll(hasHibernated, { timeout: 200_000, interval: 0 }).toBe(true);

  await eve.call("token_revoke");
  await eves.closed;
  expect(eves.messages).toMatchObject([{ status: 401, body: { error: { code: "token_revoked" } } }]);
  const task = await ada.post("Write done.txt");
  await eventually(async () => (await ada.task(task)).changeset).toBeTruthy();
  await ada.approve(await ada.changeset({ id: (await ada.task(task)).changeset }));
  await eventually(async () => (await ada.task(task)).state).toBe("landed");
  await eventually(() => stream.messages).toEqual(await ada.history());
  expect(bobs.messages).toEqual([]);
});

test("an object that its alarm starts, before any request has named it, does what is due and serves", async () => {
  const { ada, host, inside } = await createWorkerWorld({ files: null });
  const ask = await ada.post("A task");
  await ada.claim(ask, { ttl_seconds: 2 });
  await host.startWorker();
  await eventually(() => inside("starts")).toBeGreaterThan(0);
  await eventually(async () => (await ada.task(ask)).state).toBe("open");
});

test("a wait whose caller has gone claims nothing, over HTTP or a socket", async () => {
  const world = await createWorkerWorld({ files: null });
  const [bob, eve] = [await world.account("bob", "contributor"), await world.account("eve", "contributor")];
  const gone = new AbortController();
  const waiting = bob.call("ask_claim_next", { wait_seconds: 200 }, { signal: gone.signal }).catch(() => {});
  const { socket, closed } = await world.waitOverSocket(eve);
  await eventually(async () => (await world.d1("SELECT * FROM listeners")).length).toBe(2);
  await world.ada.call("repo_status");
  gone.abort();
  socket.close();
  await Promise.all([waiting, closed]);
  // This wait is behind theirs in the line, so it gets the task only if they have left.
  const claiming = world.ada.call("ask_claim_next", { wait_seconds: 20 });
  await world.ada.call("history_list", { after: 1_000, wait_seconds: 1 });
  const task = await world.ada.post("A task");
  expect((await claiming).ask?.id).toBe(task);
});

test("an object may be evicted between any two requests, and its alarm finishes the work", async () => {
  const world = await createWorkerWorld();
  const { ada, evict } = world;
  const after = async (request) => {
    const result = await request;
    await evict();
    return result;
  };
  const ask = await after(ada.post("A task"));
  await after(ada.claim(ask));
  const changeset = await after(ada.submit({ a: "a\n" }, { ask }));
  await after(ada.approve(changeset));
  await eventually(async () => (await ada.task(ask)).state).toBe("landed");

  const lapsing = await ada.post("Another");
  await after(ada.claim(lapsing, { ttl_seconds: 1 }));
  // Reading the table opens no engine, so only the alarm can have ended the lease.
  await eventually(async () => (await world.sql(`SELECT state FROM asks WHERE key = '${lapsing}'`))[0].state).toBe(
    "ready",
  );
  expect(await world.read("a")).toBe("a\n");
});
