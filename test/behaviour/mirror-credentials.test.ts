import { copyFileSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { secretsOf } from "../../src/adapters/home/credentials.ts";
import { openHomeDatabase } from "../../src/adapters/home/database.ts";
import { openHome } from "../../src/adapters/home/home.ts";
import { openSqlite } from "../../src/adapters/sqlite/sqlite.ts";
import { openForge } from "../../src/hosts/forge.ts";
import { restoreBackup } from "../../src/maintenance/backup/restore.ts";
import { takeBackup } from "../../src/maintenance/backup/take.ts";
import { inBucket } from "../support/database.ts";
import { madeUp } from "../support/made-up-keys.ts";
import { createWorld, REPO, refused } from "../support/world.ts";

async function mirrored() {
  const [upstream, world] = [await createWorld(), await createWorld({ files: null })];
  await world.ada.call("mirror_set", { url: upstream.ada.gitUrl() });
  const home = openHome(world.sandbox.home);
  const database = await openHomeDatabase(home);
  onTestFinished(() => database.close());
  const rows = async () => JSON.stringify(await database.read((sql) => sql.all("SELECT doc FROM mirrors")));
  return { ...world, upstream, password: upstream.ada.token, home, database, rows };
}

/** The files below a folder that hold this text. It takes a process of its own: closing a file drops SQLite's locks on it. */
const holding = async (sandbox, folder, text) => (await sandbox.run("grep", ["-rl", text, folder])).stdout;

test.skipIf(inBucket)(
  "credentials are in neither the database nor a backup, and every server of the home can use them",
  async () => {
    const { ada, upstream, password, sandbox, home, rows, start, member } = await mirrored();
    expect(await rows()).not.toContain(password);
    expect(statSync(home.secretKey).mode & 0o777).toBe(0o600);
    const second = member(ada, (await start()).url);
    await second.call("mirror_set", { every_seconds: 600 });
    expect((await second.call("mirror_sync")).head).toBe(await upstream.head());

    const backup = sandbox.path("backup");
    await takeBackup({ home, to: backup });
    for (const text of [password, readFileSync(home.secretKey, "utf8").trim()])
      expect(await holding(sandbox, backup, text)).toBe("");
    const restored = openHome(sandbox.path("restored"));
    await restoreBackup({ home: restored, from: backup });
    const forge = await openForge({ home: restored.path, daemon: false });
    onTestFinished(() => forge.close());
    const actor = await forge.authenticate(ada.token);
    const call = (name, input = {}) => forge.invoke(name, { repo: REPO, ...input }, { actor });
    await refused(call("mirror_sync"), 409, "mirror_credentials_lost");
    expect(await call("mirror_get")).toMatchObject({ failure: { code: "mirror_credentials_lost" } });
    copyFileSync(home.secretKey, restored.secretKey);
    await call("mirror_sync");
  },
);

test.skipIf(inBucket)(
  "credentials that an earlier zz stored are encrypted, and no copy is left in the database's files",
  async () => {
    const { ada, upstream, password, sandbox, home, database, rows, stop, start, member } = await mirrored();
    await stop();
    const removed = madeUp("removed");
    await database.write(async (sql) => {
      const mirror = JSON.parse((await sql.get<{ doc: string }>("SELECT doc FROM mirrors")).doc);
      const plain = (password) => ({ url: mirror.remote.url, credentials: { username: "git", password } });
      await sql.run(
        "UPDATE mirrors SET doc = ?",
        JSON.stringify({ ...mirror, remote: plain(password), lfs: plain(password) }),
      );
      // A mirror that was stopped, whose row took pages of its own.
      const stopped = JSON.stringify({ ...mirror, failure: "x".repeat(20_000), lfs: plain(removed) });
      await sql.run("INSERT INTO mirrors (repo_id, key, due_ms, doc) VALUES ('gone', 'mirror', 0, ?)", stopped);
    });
    await database.write(async (sql) => {
      await sql.run("DELETE FROM mirrors WHERE repo_id = 'gone'");
      await sql.run("INSERT INTO upgrades_due (name) VALUES ('seal_credentials')");
    });
    const state = join(home.path, "state");
    if (database.dialect.name === "sqlite") expect(await holding(sandbox, state, removed)).not.toBe("");
    rmSync(home.secretKey);

    const servers = await Promise.all([start(), start()]);
    expect(await rows()).not.toContain(password);
    for (const text of [password, removed]) expect(await holding(sandbox, state, text)).toBe("");
    expect(readdirSync(state).filter((name) => name.startsWith("secret-key"))).toEqual(["secret-key"]);
    expect(await database.read((sql) => sql.all("SELECT name FROM upgrades_due"))).toEqual([]);
    for (const { url } of servers)
      expect((await member(ada, url).call("mirror_sync")).head).toBe(await upstream.head());
  },
);

test("a home of format 1 has its mirror's credentials encrypted when it is first opened", async () => {
  const { sandbox } = await createWorld({ files: null });
  const home = openHome(sandbox.path("old"));
  await sandbox.run("tar", ["-xzf", join(import.meta.dirname, "../fixtures/format-1/home.tar.gz"), "-C", home.path]);
  const password = madeUp("old");
  const doc = JSON.stringify({
    remote: { url: "https://acme.invalid/a.git", credentials: { username: "a", password } },
  });
  const old = await openSqlite(home.database);
  await old.write((sql) =>
    sql.run("INSERT INTO mirrors (repo_id, key, due_ms, doc) VALUES ('r', 'mirror', 0, ?)", doc),
  );
  await old.close();

  const database = await openHomeDatabase(home);
  const row = await database.read((sql) => sql.get<{ doc: string }>("SELECT doc FROM mirrors WHERE repo_id = 'r'"));
  expect(await holding(sandbox, home.path, password)).toBe("");
  await database.close();
  const { remote } = JSON.parse(row.doc);
  expect((await secretsOf(home).unsealRemote(remote)).credentials).toEqual({ username: "a", password });
  await refused(
    secretsOf(home).unsealRemote({ ...remote, url: "https://other.invalid/a.git" }),
    409,
    "mirror_credentials_lost",
  );
});
