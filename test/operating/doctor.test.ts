import { chmodSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { createWorld, REPO } from "../support/world.ts";
import { dirOf, gitIn, keepBusy, sql } from "./support.ts";

const codes = (findings) => findings.map(({ code }) => code).sort();

test("a busy server raises no false alarm", async () => {
  const world = await createWorld();
  const rest = keepBusy(world);
  for (let round = 0; round < 8; round++)
    expect((await world.ada.call("home_check", { full: round % 4 === 0 })).findings).toEqual([]);
  await rest();
});

test("--rebuild repairs what is safe to, over HTTP, and leaves a stray folder alone", async () => {
  const world = await createWorld();
  const { sandbox } = world;
  const change = await world.ada.submit({ a: "a\n" });
  await world.land(change);
  const shard = await world.ada.shard();
  // A server's background work would meet the damage before the doctor does, so this one does none.
  await world.stop();
  const { url } = await world.start({ daemon: false });
  const ada = world.member(world.ada, url);
  await sql(world, "DELETE FROM changesets");
  await gitIn(world, "update-ref", "-d", `refs/zz/changesets/${change.id}`);
  await gitIn(world, "update-ref", "-d", "refs/heads/zz-meta");
  rmSync(dirOf(world, shard.slug.replace("[", "__").replace("]", "")), { recursive: true });
  mkdirSync(dirOf(world, `${REPO}-stray`));

  const env = { ZZ_URL: url, ZZ_TOKEN: ada.token };
  const { code, stdout } = await sandbox.zz(["doctor", "--rebuild", "--json"], { env });
  const { findings, repaired } = JSON.parse(stdout);
  expect([code, codes(findings)]).toEqual([1, ["stray_folder"]]);
  expect(codes(repaired)).toEqual(["changeset_ref", "index_differs", "meta_behind", "shard_lost"]);
  expect((await ada.changeset(change)).state).toBe("merged");
  expect(await sandbox.ok(["doctor", "-R", REPO], { env })).toMatch(/Mode +server\n.*No problems found\./s);
});

test("it finds where git and the history have parted", async () => {
  const world = await createWorld();
  const { ada } = world;
  const found = async (input) => codes((await ada.call("repo_check", input)).findings);
  const change = await ada.submit({ a: "a\n" });
  const { head } = await world.land(change);
  const setBranch = async (branch, message, parent) =>
    gitIn(
      world,
      "branch",
      "-f",
      branch,
      await gitIn(world, "commit-tree", "-p", parent, "-m", message, `${head}^{tree}`),
    );

  await setBranch("main", "Again\n\nZz-Changeset: cs-0000000000", head);
  expect(await found()).toEqual(["landing_unknown"]);
  await setBranch("main", `Again\n\nZz-Changeset: ${change.id}`, head);
  expect(await found()).toEqual(["landed_twice"]);
  await setBranch("main", "By hand", `${head}^`);
  expect(await found()).toEqual(["branch_ahead", "landing_lost"]);
  await gitIn(world, "update-ref", "refs/heads/main", head);
  await ada.call("repo_export");
  await sql(world, "UPDATE repos SET seq = seq - 1");
  await sql(world, "DELETE FROM entries WHERE seq = 2");
  expect(await found()).toEqual(["history_gap", "meta_ahead"]);

  const packs = join(dirOf(world), "objects/pack");
  writeFileSync(
    join(
      packs,
      readdirSync(packs).find((name) => name.endsWith(".pack")),
    ),
    "spoilt",
    { flag: "a" },
  );
  expect(await found({ full: true })).toContain("git_damaged");
});

test("an intent that nobody can finish is reported", async () => {
  const world = await createWorld();
  const intent = JSON.stringify({
    id: "intent-1",
    ref: "refs/heads/main",
    from: null,
    to: "0".repeat(40),
    entries: [],
  });
  await world.stop();
  await sql(world, "INSERT INTO intents (repo_id, key, doc) SELECT id, 'refs/heads/main', ? FROM repos", intent);
  const { findings, repaired } = await world.sandbox.json(["doctor", "--rebuild"]);
  expect([codes(findings), codes(repaired)]).toEqual([[], ["intent_open"]]);
});

test("it checks the set-up", async () => {
  const sandbox = createSandbox();
  expect(await sandbox.ok(["doctor"])).toMatch(/Mode +local.*No problems found\./s);
  for (const folder of ["", "repos"]) chmodSync(join(sandbox.home, folder), 0o755);
  sandbox.write({ ".gitconfig": "" }, "home");
  const { code, stdout } = await sandbox.zz(["doctor", "--json"]);
  expect([code, codes(JSON.parse(stdout).findings)]).toEqual([1, ["home_exposed", "no_identity"]]);
});
