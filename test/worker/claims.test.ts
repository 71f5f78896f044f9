import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { openMachine } from "../../src/folders/machine.ts";
import { work } from "../../src/worker/work.ts";
import { isAlive } from "../sandbox/processes.ts";
import { APPEND, APPROVE, createProject, eitherRole, eventually, REPO } from "./project.ts";

const HANG = 'touch half; sleep 600 & echo $! > "$OUT/pid"; wait';

async function startHanging(project, args = []) {
  const id = await project.post("one");
  const worker = project.start(HANG, args);
  await eventually(() => project.out("pid")).toMatch(/\n/);
  const agentEnds = () => eventually(() => isAlive(Number(project.out("pid")))).toBe(false);
  return { id, worker, agentEnds };
}

test("an agent that runs far longer than its lease keeps the claim", async () => {
  const project = await createProject();
  const id = await project.post("one");
  await project.work(`sleep 5; ${APPEND}`, ["--once", "--lease", "2"]);
  expect(await project.task(id)).toMatchObject({ state: "in_flight", attempts: 0 });
  expect((await project.call("ask_list", { kind: "claim_release" })).items).toEqual([]);
});

test.each([
  ["in local mode", true],
  ["over HTTP", false],
])("a killed worker's agent ends, and another takes over its task and folder, %s", async (_, local) => {
  const project = await createProject({ local });
  const { id, worker, agentEnds } = await startHanging(project, ["--lease", "2"]);
  await worker.stop("SIGKILL");
  await agentEnds();
  await project.work(`pwd > "$OUT/folder"; ${APPEND}`);
  expect((await project.task(id)).state).toBe("in_flight");
  expect(project.out("folder")).toMatch(/\/work\/hello-\w+\/task-unconfined-1\/run\/code\/hello\n/);
});

test.each(["SIGINT", "SIGTERM"])("%s ends the agent, keeps its draft and releases the claim", async (signal) => {
  const project = await createProject();
  const { id, worker, agentEnds } = await startHanging(project);
  expect((await worker.stop(signal)).code).toBe(0);
  await agentEnds();
  expect(await project.call("ask_get", { ask: id })).toMatchObject({ state: "ready", claim: null });
  expect(await project.task(id)).toMatchObject({ attempts: 0, draft: expect.any(String) });
});

test("the agent is ended when a coordinator takes the claim away", async () => {
  const project = await createProject();
  const { id, worker, agentEnds } = await startHanging(project, ["--once", "--lease", "2"]);
  await project.call("ask_release", { ask: id });
  await agentEnds();
  expect((await worker.exited).stdout).toContain("lost the claim");
  expect((await project.task(id)).attempts).toBe(0);
});

test("an idle worker makes no request beyond its one wait, and wakes for a task", async () => {
  const project = await createProject();
  const { client, token } = project.server();
  const calls = [];
  const counting = (inner) => ({
    ...inner,
    as: (name) => counting(inner.as(name)),
    call(operation, input, options) {
      calls.push([operation, input.wait_seconds]);
      return inner.call(operation, input, options);
    },
  });
  const events = [];
  const working = work({
    client: counting(client),
    token,
    repo: REPO,
    roles: ["worker"],
    parallel: 4,
    once: true,
    runner: { run: async () => ({ status: "failed", reason: "It only had to wake." }) },
    machine: await openMachine({ home: project.sandbox.home, env: project.sandbox.env }),
    leaseSeconds: 1,
    timeoutSeconds: 60,
    signal: new AbortController().signal,
    onEvent: ({ type }) => events.push(type),
  });
  await eventually(() => events).toContain("idle");
  await eventually(() => calls.at(-1)).toEqual(["ask_claim_next", 55]);
  const asleep = calls.length;
  await sleep(2_000);
  expect(calls.slice(asleep - 1)).toEqual([["ask_claim_next", 55]]);
  await project.post("one");
  expect(await working).toMatchObject({ failed: 1 });
});

test("a worker with both roles waits for either, and takes a task all the way", async () => {
  const project = await createProject();
  const worker = project.start(eitherRole(APPEND, APPROVE), ["--role", "worker,reviewer"]);
  await worker.waitFor(/Waiting for work/);
  const ids = [await project.post("one"), await project.post("two")];
  for (const id of ids) await eventually(async () => (await project.task(id)).state).toBe("landed");
  expect((await worker.stop("SIGINT")).code).toBe(0);
});

test("finished work outlasts a restart of the server", async () => {
  const project = await createProject();
  const id = await project.post("one");
  const worker = project.start(`echo up > "$OUT/up"; until [ -f "$OUT/go" ]; do sleep 0.05; done; ${APPEND}`, [
    "--once",
  ]);
  await eventually(() => project.out("up")).toBe("up\n");
  await project.server().stop();
  project.sandbox.write({ go: "" });
  await worker.waitFor(/Trying again/);
  await project.sandbox.start(["serve", "--port", new URL(project.server().url).port, "--json"]).waitFor(/"url"/);
  expect((await worker.exited).code).toBe(0);
  expect(await project.task(id)).toMatchObject({ state: "in_flight", attempts: 0 });
});

test("--lane, --mine and --ask narrow what is taken", async () => {
  const project = await createProject();
  const { token } = await project.server().client.call("account_create", { username: "bob@example.com" });
  await project.call("role_grant", { principal: "bob@example.com", role: "contributor" });
  await project.call("lane_create", { id: "docs", name: "Docs", objective: "" });
  const ids = [await project.post("a"), await project.post("b"), await project.post("c", { lane: "docs" })];
  const states = async () => (await project.tasks()).map(({ state }) => state);
  await project.work(APPEND, ["--until-idle", "--mine"], { ZZ_TOKEN: token });
  expect(await states()).toEqual(["open", "open", "open"]);
  await project.work(APPEND, ["--until-idle", "--lane", "docs"]);
  expect(await states()).toEqual(["open", "open", "in_flight"]);
  await project.work(APPEND, ["--ask", ids[1], "--as", "bot"]);
  expect(await states()).toEqual(["open", "in_flight", "in_flight"]);
  expect((await project.changeset(ids[1])).author).toBe("ada@example.com[bot]");
  await project.work(APPROVE, ["--ask", ids[1], "--role", "reviewer"]);
  // The other change adds to the same file, so it goes back without having been reviewed.
  await eventually(states).toEqual(["open", "landed", "open"]);
  expect(await project.changeset(ids[2])).toMatchObject({ state: "conflicted", reviews: [] });
});
