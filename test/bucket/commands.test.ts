import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { bucketAt } from "../support/bucket.ts";
import { createSandbox } from "../support/cli.ts";
import { createDatabase, newStorage, query } from "../support/database.ts";
import { REPO } from "../support/world.ts";

/** A laptop's home with a landed LFS file, a change in review and a shard. */
async function usedHome() {
  const sandbox = createSandbox();
  const photo = randomBytes(2_000);
  const cwd = await sandbox.checkout("hello", { ".gitattributes": "*.bin filter=lfs -text\n" });
  await sandbox.git(["lfs", "install", "--skip-repo"]);
  await sandbox.commit(cwd, { "photo.bin": photo });
  await sandbox.ok(["init"], { cwd });
  const server = await sandbox.serve();
  const { token } = server;
  const call = (name, input = {}) => server.client.call(name, { repo: REPO, ...input });
  const { id: ask } = await call("ask_post", { kind: "work", payload: { description: "Work" } });
  await call("ask_claim", { ask });
  const shard = await call("shard_create", { ask });
  const { head: base } = await call("repo_get");
  const change = await call("changeset_submit", { base, message: "Add a", files: [{ path: "a", content: "a\n" }] });
  await server.stop();
  let clones = 0;

  /** Serves a home, and checks that it has all of this. */
  async function expectWhole(env) {
    const served = await sandbox.serve([], { env });
    const client = createClient({ url: served.url, token });
    expect((await client.call("changeset_diff", { repo: REPO, changeset: change.id })).diff).toContain("+a");
    const folder = `clone-${++clones}`;
    await sandbox.git([
      "clone",
      "--quiet",
      `${served.url.replace("//", `//git:${token}@`)}/${encodeURI(shard.slug)}.git`,
      folder,
    ]);
    expect(readFileSync(sandbox.path(folder, "photo.bin"))).toEqual(photo);
    expect((await client.call("home_check", { full: true })).findings).toEqual([]);
    return served;
  }
  return { sandbox, cwd, token, expectWhole, at: (name, more = {}) => ({ ZZ_HOME: sandbox.path(name), ...more }) };
}

test("a laptop's home moves into a bucket and back, and is backed up and restored from there", async () => {
  const { sandbox, expectWhole, at } = await usedHome();
  const [ZZ_DATABASE, storage] = [await createDatabase(), newStorage()];
  const refusal = async (args, env = {}) => (await sandbox.zz(args, { env })).stderr;
  expect(await refusal(["serve", "--storage", storage])).toContain(`zz storage move ${storage} --database URL`);
  expect(await refusal(["storage", "move", storage])).toContain("needs PostgreSQL");
  expect(await refusal(["storage", "move", "s3://no-such-bucket"], { ZZ_DATABASE })).toContain("Make the bucket");
  expect(existsSync(join(sandbox.home, "state/zz.db"))).toBe(true);

  const moved = await sandbox.json(["storage", "move", storage], { env: { ZZ_DATABASE } });
  expect(moved).toMatchObject({ repos: 1, shards: 1 });
  rmSync(sandbox.home, { recursive: true });
  const server = await expectWhole(at("second", { ZZ_DATABASE }));
  expect(await refusal(["serve", "--storage", newStorage()], at("third", { ZZ_DATABASE }))).toContain(
    `repos are in ${storage}`,
  );
  expect(await refusal(["storage", "move", "disk"], at("third"))).toContain("Stop every `zz serve`");
  expect(await refusal(["work", "--local", "-R", REPO, "--agent", "true"], at("third"))).toContain("zz login");

  const backup = sandbox.path("backup");
  expect(await sandbox.json(["backup", backup], { env: at("fourth", { ZZ_DATABASE }) })).toMatchObject({
    repos: 1,
    shards: 1,
    lfs_objects: 1,
  });
  expect(readdirSync(sandbox.path("fourth/cache"))).toEqual([]);
  await server.stop();
  await sandbox.ok(["backup", "restore", backup], { env: at("laptop") });
  await (await expectWhole(at("laptop"))).stop();
  const elsewhere = { ZZ_DATABASE: await createDatabase(), ZZ_STORAGE: newStorage() };
  await sandbox.ok(["backup", "restore", backup], { env: at("restoring", elsewhere) });
  await (await expectWhole(at("restored", elsewhere))).stop();

  expect(await sandbox.json(["storage", "move", "disk"], { env: at("third") })).toEqual({
    repos: 1,
    shards: 1,
    kept: storage,
  });
  const bucket = bucketAt(storage);
  for (const key of await bucket.keys()) await bucket.remove(key);
  await expectWhole(at("third"));
});

test("servers that start together agree on a bucket, and one that restarts keeps what is intact in its cache", async () => {
  const sandbox = createSandbox();
  const shared = { ZZ_DATABASE: await createDatabase(), ZZ_STORAGE: newStorage() };
  const serve = (name) => sandbox.serve([], { env: { ...shared, ZZ_HOME: sandbox.path(name) } });
  const servers = await Promise.all(["one", "two"].map(serve));
  const bucket = bucketAt(shared.ZZ_STORAGE);
  expect(await bucket.keys()).toHaveLength(1);
  const { token } = servers.find((server) => server.token);
  const cwd = await sandbox.checkout("hello");
  await sandbox.ok(["init"], { cwd, env: { ZZ_URL: servers[0].url, ZZ_TOKEN: token } });
  const clone = ({ url }, name) =>
    sandbox.git(["clone", "--quiet", "--mirror", `${url.replace("//", `//git:${token}@`)}/${REPO}.git`, name]);
  await servers[1].stop();
  await createClient({ url: servers[0].url, token }).call("repo_export", { repo: REPO });
  await clone(servers[0], "before");
  await servers[0].stop("SIGKILL");

  // The bucket now has only the pack that the disk has spoilt.
  const [spoilt, ...intact] = await query(shared.ZZ_DATABASE, "SELECT key, name FROM git_files ORDER BY bytes DESC");
  const cache = sandbox.path("one/cache");
  const packs = join(cache, readdirSync(cache)[0], "repos", REPO, "objects/pack");
  rmSync(join(packs, `pack-${spoilt.name}.pack`));
  writeFileSync(join(packs, `pack-${spoilt.name}.pack`), "spoilt");
  expect(intact).not.toEqual([]);
  for (const { key } of intact) await bucket.remove(key);
  await clone(await serve("one"), "after");
  await sandbox.git(["fsck", "--strict"], { cwd: "after" });
  expect(readdirSync(cache)).toHaveLength(1);
});

test("a checkout from before the move is never pointed at a cache, and is told how to reach a server", async () => {
  const { sandbox, cwd, token } = await usedHome();
  const moved = await sandbox.zz(["storage", "move", newStorage(), "--database", await createDatabase()]);
  const remote = () => sandbox.git(["remote", "get-url", "zz"], { cwd });
  const before = await remote();
  const refusals = [await sandbox.zz(["init"], { cwd }), await sandbox.zz(["repo", "clone", REPO, "other"])];
  for (const text of [moved.stdout, ...refusals.map(({ stderr }) => stderr)])
    expect(text).toContain("git remote remove zz && zz init");
  expect(await remote()).toBe(before);

  const { url } = await sandbox.serve();
  await sandbox.ok(["login", url, "--token", token], { cwd });
  await sandbox.git(["remote", "remove", "zz"], { cwd });
  await sandbox.ok(["init"], { cwd });
  expect(await sandbox.git(["ls-remote", "zz", "main"], { cwd })).toContain("refs/heads/main");
});
