import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { runQueue } from "../support/runner.ts";
import { serveHere } from "../support/server.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";

/** The outage is a missing file outside the repo, which a confined check could never see come back. */
const ENV = { ZZ_SANDBOX: "off", ZZ_LIMIT_RED_HEAD_PAUSE_SECONDS: "1" };

/** A project with one approved change, whose check fails until `endOutage` is called. */
async function inOutage(more = {}, ...settings) {
  const sandbox = createSandbox();
  const at = { cwd: await sandbox.checkout(), env: { ...ENV, ...more } };
  await sandbox.ok(["init"], at);
  const checks = `checks=[{name: test, run: "test -e ${sandbox.path("up")}"}]`;
  await sandbox.ok(["repo", "policy", "set", checks, "require_changeset_review=false", ...settings], at);
  await sandbox.commit(at.cwd, { "a.txt": "a\n" });
  const { id } = await sandbox.json(["repo", "submit"], at);
  const state = async () => (await sandbox.json(["review", id], at)).state;
  return { sandbox, at, id, state, endOutage: () => sandbox.write({ up: "" }) };
}

test("a server that runs the checks lands the change by itself once an outage is over", async () => {
  const server = await createSandbox().serve(["--run-checks"], { env: ENV });
  const { sandbox, at, state, endOutage } = await inOutage(server.env);
  await eventually(() => sandbox.ok(["status"], at)).toMatch(/The head is tried again in \d+ s/);
  endOutage();
  await eventually(state).toBe("merged");
});

test.each([
  ["as they are approved", []],
  ["that wait for a coordinator", ["auto_merge.on_approval=false"]],
])("zz repo merge --watch outlasts an outage, and lands changes %s", async (_, settings) => {
  const server = await serveHere(createSandbox(), { red_head_pause_seconds: 1 });
  const { sandbox, at, id, endOutage } = await inOutage(server.env, ...settings);
  const watcher = sandbox.start(["repo", "merge", "--watch"], at);
  await watcher.waitFor(/The head is red/);
  endOutage();
  await watcher.waitFor(new RegExp(`Landed ${id}`));
});

test("a local zz work --until-idle waits out an outage", async () => {
  const { sandbox, at, state, endOutage } = await inOutage();
  const worker = sandbox.start(["work", "--agent", "true", "--until-idle"], at);
  await worker.waitFor(/The head is tried again in/);
  endOutage();
  expect((await worker.exited).code).toBe(0);
  expect(await state()).toBe("merged");
});

test("zz work --until-idle ends, and says why, once the head has stayed red through four tries", async () => {
  const policy = { checks: [{ name: "test", run: "true" }] };
  const world = await createWorld({ policy, limits: { red_head_pause_seconds: 50 } });
  await world.land(await world.ada.submit({ "a.txt": "a\n" }));
  for (let tries = 0; tries <= 4; tries++) {
    world.advance(900);
    await runQueue(world, () => true);
  }
  const env = { ...ENV, ZZ_URL: world.url, ZZ_TOKEN: world.ada.token };
  const said = await world.sandbox.ok(["work", "-R", REPO, "--agent", "true", "--until-idle"], { env });
  expect(said).toContain("1 approved change waiting for one that makes the head pass test");
  expect((await world.ada.call("repo_status")).queue.red_head.retries).toBe(4);
});
