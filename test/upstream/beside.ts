import { expect, onTestFinished } from "vitest";
import { openForge } from "../../src/hosts/forge.ts";
import { operations } from "../../src/protocol/operations/registry.ts";
import { createWorld, lines, REPO } from "../support/world.ts";

export const FILES = { a: lines(30), b: lines(30) };

/**
 * A repo in local mode, which syncs only when told to. `publish` is given the checkout that it was seeded from, and returns
 * the mirror's settings.
 */
export async function besideHost(publish, { policy = undefined, files = FILES, ...settings } = {}) {
  const world = await createWorld({ files, policy });
  const { sandbox, database } = world;
  await world.agent(world.ada, "worker");
  await world.stop();
  let skewMs = 0;
  const faults = [];
  const options = { home: sandbox.home, database, daemon: false, clock: () => Date.now() + skewMs };
  const forge = await openForge({ ...options, onError: (error) => faults.push(error) });
  onTestFinished(() => forge.close().then(() => expect(faults).toEqual([])));
  const owner = await forge.localActor(world.ada.username);
  const worker = await forge.actAs(owner, "worker");

  async function callAs(actor, name, input = {}) {
    const result = await forge.invoke(name, { repo: REPO, ...input }, { actor });
    return operations[name].output.parse(JSON.parse(JSON.stringify(result)));
  }
  const call = (name, input?) => callAs(owner, name, input);
  const own = (...args) => sandbox.git(["--git-dir", `${sandbox.home}/repos/${REPO}`, ...args]);
  const sync = () => call("mirror_sync");
  const task = (id) => call("task_get", { task: id });
  const changeset = (id) => call("changeset_get", { changeset: id, analyse: false });
  const post = async (description, more?) =>
    (await call("ask_post", { kind: "work", payload: { description }, ...more })).id;

  /** Answers a task's newest Ask as a managed agent. */
  async function submit(id, changes, more = {}) {
    const files = Object.entries(changes).map(([path, content]) => ({ path, content }));
    const { ask, description } = await task(id);
    return callAs(worker, "changeset_submit", {
      ask,
      base: await own("rev-parse", "main"),
      message: description,
      files,
      ...more,
    });
  }

  /** Submits, approves and syncs. Returns the task. */
  async function propose(id, changes, more?) {
    await call("ask_answer", { ask: (await submit(id, changes, more)).review_ask, action: "grant" });
    await sync();
    return task(id);
  }

  const mirror = { ...(await publish(sandbox, world.seed)), pull_requests: true, ...settings };
  await call("mirror_set", mirror);
  return {
    ...{ sandbox, forge, faults, mirror, worker, call, callAs, own, sync, task, changeset, post, submit, propose },
    /** Posts a task, and takes it as far as its pull request. */
    open: async (description, changes) => propose(await post(description), changes),
    brief: async (id) => call("ask_brief", { ask: (await task(id)).ask }),
    advance(seconds) {
      skewMs += seconds * 1_000;
    },
    /** zz's own checks find nothing wrong, and a replay of the history gives the same indexes. */
    async expectSound() {
      await call("repo_export");
      expect((await call("repo_check", { full: true })).findings).toEqual([]);
    },
  };
}
