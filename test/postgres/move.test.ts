import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { moveTables } from "../../src/adapters/postgres/move.ts";
import { openPostgres } from "../../src/adapters/postgres/postgres.ts";
import { migrate } from "../../src/adapters/sql/migrations.ts";
import { SqliteConnection } from "../../src/adapters/sqlite/connection.ts";
import { createClient } from "../../src/client/client.ts";
import { createSandbox } from "../support/cli.ts";
import { createDatabase, query } from "../support/database.ts";
import { REPO, refused } from "../support/world.ts";
import { createProxy } from "./proxy.ts";

async function fails(sandbox, args, pattern) {
  const { code, stdout, stderr } = await sandbox.zz(args);
  expect({ failed: code !== 0, stdout, stderr }).toEqual({
    failed: true,
    stdout: "",
    stderr: expect.stringMatching(pattern),
  });
  return stderr;
}

async function historyOf(client) {
  const entries = [];
  for await (const entry of client.list("history_list", { repo: REPO })) entries.push(entry);
  return entries;
}

const serving = (url) => ["serve", "--port", "0", "--database", url];

test("a home moves whole, and everything that opens it afterwards uses PostgreSQL", async () => {
  const [database, other] = [await createDatabase(), await createDatabase()];
  const sandbox = createSandbox();
  const cwd = await sandbox.checkout();
  const before = await sandbox.serve(["--rate-limit", "0"]);
  await before.client.call("repo_create", { name: "hello" });
  const post = (client) => client.call("ask_post", { repo: REPO, kind: "work", payload: { description: "é\0😀" } });
  await Promise.all(Array.from({ length: 120 }, () => post(before.client)));
  const history = await historyOf(before.client);

  await fails(sandbox, ["database", "move", database], /has .*zz\.db open/);
  await post(before.client);
  await before.stop("SIGKILL");
  await fails(sandbox, serving(database), /SQLite.*\nhint: .*zz database move/);
  const { tables, kept } = await sandbox.json(["database", "move"], { env: { ZZ_DATABASE: database } });
  expect(tables).toMatchObject({ repos: 1, tasks: 121, tokens: 1 });
  expect(new SqliteConnection(kept).get("SELECT COUNT(*) AS count FROM entries")).toEqual({ count: tables.entries });
  expect(statSync(join(sandbox.home, "state/database-url")).mode & 0o777).toBe(0o600);
  await fails(sandbox, ["database", "move", other], /already uses PostgreSQL/);
  await fails(sandbox, serving(other), /knows none of the repos/);
  await fails(createSandbox(), serving(database), /repos are not in/);

  await sandbox.git(["push", join(sandbox.home, "repos", REPO), "main"], { cwd });
  await sandbox.ok(["-R", REPO, "repo", "ask", "Posted locally"]);
  const client = createClient({ url: (await sandbox.serve()).url, token: before.token });
  expect((await historyOf(client)).slice(0, history.length)).toEqual(history);
  expect((await client.call("repo_get", { repo: REPO })).head).toBe(await sandbox.git(["rev-parse", "HEAD"], { cwd }));
  expect(await query(database, "SELECT key FROM tasks")).toHaveLength(122);
  expect(existsSync(join(sandbox.home, "state/zz.db"))).toBe(false);

  const second = createSandbox();
  await second.ok(["whoami"]);
  await fails(second, ["database", "move", database], /already holds data/);
  expect(existsSync(join(second.home, "state/database-url"))).toBe(false);
  await second.ok(["whoami"]);
});

test("tables are found from the schema, and a copy that differs is undone", async () => {
  const url = await createDatabase();
  const file = createSandbox().path("zz.db");
  const source = new SqliteConnection(file);
  source.exec("CREATE TABLE notes (body TEXT); INSERT INTO notes VALUES ('long')");
  source.close();
  const target = await openPostgres(url);
  onTestFinished(() => target.close());
  await migrate(target);
  await query(url, "CREATE TABLE notes (body CHAR(9))");
  await refused(moveTables({ file, target, onCopied: expect.unreachable }), 409, "move_differs");
  expect(await query(url, "SELECT * FROM notes")).toEqual([]);

  await query(url, "ALTER TABLE notes ALTER body TYPE TEXT");
  const again = await openPostgres(url);
  onTestFinished(() => again.close());
  expect(await moveTables({ file, target: again, onCopied() {} })).toEqual({ notes: 1 });
  expect(await query(url, "SELECT * FROM notes")).toEqual([{ body: "long" }]);
});

test("a bad or unreachable address is refused without its password, and SQLite never stands in", async () => {
  const proxy = await createProxy(await createDatabase());
  const sandbox = createSandbox();
  const { host } = new URL(proxy.url);
  for (const url of [`mysql://zz:hunter2@${host}/zz`, `postgres://${host}/hunter2@${host}/zz`]) {
    expect(await fails(sandbox, serving(url), /not a PostgreSQL URL/)).not.toContain("hunter2");
  }
  const wrong = Object.assign(new URL(proxy.url), { username: "nobody", password: "hunter2" }).href;
  expect(await fails(sandbox, serving(wrong), /Can't reach PostgreSQL.*nobody/)).not.toContain("hunter2");
  const absent = Object.assign(new URL(proxy.url), { pathname: "/absent" }).href;
  await fails(sandbox, serving(absent), /absent does not exist.*createdb/s);

  const { code, stderr } = await (await sandbox.serve(["--database", proxy.url])).stop();
  const { database } = JSON.parse(stderr.split("\n")[0]);
  expect([code, database]).toEqual([0, `PostgreSQL at ${host}${new URL(proxy.url).pathname}`]);
  proxy.set("down");
  for (const args of [["whoami"], ["serve", "--port", "0"]]) await fails(sandbox, args, /Can't reach PostgreSQL/);
  expect(existsSync(join(sandbox.home, "state/zz.db"))).toBe(false);
});
