import { expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../src/protocol/limits.ts";
import { operations } from "../../src/protocol/operations/registry.ts";
import { inBucket } from "../support/database.ts";
import { IN_REPO, OUTSIDE } from "../support/every-operation.ts";
import { startForge } from "../support/server.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";

class Outage extends Error {}

/** These do their work in many writes, and each goes on from where it failed when it is repeated. */
const MANY_STEPS = [
  "batch",
  "purge",
  "repo_export",
  "mirror_sync",
  "ladder_build",
  "ladder_reindex",
  "repo_repair",
  "home_repair",
  "login_answer",
];

/** A second forge on a world's data, which runs no job unasked. Its database and git can be made to fail. */
async function openFragile({ sandbox, database: url }, options = {}) {
  const faults = [];
  const outage = { writesLeft: Infinity, database: true, git: true };
  function check(part) {
    if (outage.writesLeft <= 0 && outage[part]) throw new Outage();
  }
  const database = (real) => ({
    ...real,
    async read(work) {
      check("database");
      return real.read(work);
    },
    async write(...args) {
      check("database");
      const result = await real.write(...args);
      outage.writesLeft--;
      return result;
    },
  });
  const repository = (real) =>
    new Proxy(real, {
      get(_, key) {
        if (typeof real[key] !== "function") return real[key];
        if (key !== "close") check("git");
        return real[key].bind(real);
      },
    });
  const intercept = { database, repository, alarm: { set() {} } };
  const started = await startForge(sandbox, faults, { database: url, limits: DEFAULT_LIMITS, intercept, ...options });
  return { ...started, faults, outage };
}

test("no write answers as a failure when the database and git fail just after its commit", async () => {
  const files = { "README.md": "# Hello\n", "package.json": '{"dependencies": {"lib": "1"}}' };
  const world = await createWorld({ files });
  const { ada } = world;
  await world.account("other");
  const judge = await world.forge.authenticate((await world.account("judge", "maintainer")).token);
  const scene = { ...world, change: await ada.submit({ "a.txt": "a\n" }) };
  const { forge, faults, outage } = await openFragile(world);
  const { repo_delete, ...inRepo } = IN_REPO;
  const { token_revoke, ...outside } = OUTSIDE;
  const reported = [];

  for (const [name, [, inputFor = () => ({})]] of Object.entries({
    ...inRepo,
    ...outside,
    repo_delete,
    token_revoke,
  })) {
    if (!operations[name].writes || MANY_STEPS.includes(name)) continue;
    const input = { ...("repo" in operations[name].input.shape && { repo: REPO }), ...(await inputFor(scene, ada)) };
    // This leaves the Ladder with nothing to write before the operation does.
    if (name.startsWith("ladder_")) await ada.call("ladder_read");
    if (name === "repo_restore") {
      await ada.call("repo_export");
      input.accept = (await ada.call("repo_restore_preview", input)).digest;
    }
    // As for any request, checking the token is what tells this forge of the other's writes.
    const actor = await forge.authenticate(ada.token);
    const caller = { actor: name === "report_judge" ? judge : actor, baseUrl: world.url };
    outage.writesLeft = 1;
    const outcome = await forge.invoke(name, input, caller).catch((error) => error);
    outage.writesLeft = Infinity;
    expect.soft(operations[name].output.safeParse(outcome).success, `${name}: ${outcome.stack}`).toBe(true);
    if (faults.splice(0).some((fault) => fault instanceof Outage)) reported.push(name);
  }
  expect(reported).toEqual(
    expect.arrayContaining(["policy_set", "check_report", "repo_restore", "repo_create", "agent_delete"]),
  );
});

test.skipIf(inBucket).each([true, false])(
  "a job writes the settings that git failed to, with daemon: %s",
  async (daemon) => {
    const world = await createWorld({ files: null });
    await world.stop();
    let skewMs = 0;
    const clock = () => Date.now() + skewMs;
    const { forge, faults, outage } = await openFragile(world, { daemon, clock });
    const actor = await forge.authenticate(world.ada.token);
    const filed = () =>
      world.sandbox.git(["--git-dir", `${world.sandbox.home}/repos/${REPO}`, "show", "zz-meta:meta.json"]);
    await forge.invoke("repo_get", { repo: REPO }, { actor });

    Object.assign(outage, { writesLeft: 1, database: false });
    const updated = await forge.invoke("repo_update", { repo: REPO, description: "Changed" }, { actor });
    expect(updated.description).toBe("Changed");
    expect(faults[0]).toBeInstanceOf(Outage);
    expect(await filed()).not.toContain("Changed");

    outage.writesLeft = Infinity;
    skewMs = 60_000;
    await (daemon ? forge.runDue(clock()) : forge.invoke("repo_get", { repo: REPO }, { actor }));
    expect(await filed()).toContain("Changed");
  },
);

test.skipIf(inBucket)(
  "a push whose branch has moved succeeds though it can't be recorded, and a job records it",
  async () => {
    const world = await createWorld();
    const { url, faults, outage } = await openFragile(world);
    const commit = await world.sandbox.commit(world.seed, { "new.txt": "new\n" });
    Object.assign(outage, { writesLeft: 1, git: false });
    const pushed = await world.member(world.ada, url).push(world.seed, "main");
    outage.writesLeft = Infinity;
    expect(pushed.code, pushed.stderr).toBe(0);
    expect(faults[0]).toBeInstanceOf(Outage);
    await world.forge.runDue(Date.now() + 60_000);
    await eventually(() => world.ada.call("decision_get", { commit })).toMatchObject({ merged_via: "direct_push" });
  },
);
