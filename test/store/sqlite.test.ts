import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { isBusy, SqliteConnection } from "../../src/adapters/sqlite/connection.ts";
import { openSqlite } from "../../src/adapters/sqlite/sqlite.ts";
import { explainStorage } from "../../src/protocol/storage.ts";
import { createSandbox } from "../support/cli.ts";

/** In bytewise order. Some of them are what others become when they are escaped. */
const KEYS = ["a", "a\0", "a\0b", "a\0c", "a\x01", "a\x01\x02", "a\x01\x03", "a\x02", "é\0😀"];

function connect(file = createSandbox().path("test.db"), options = {}) {
  const connection = new SqliteConnection(file, { lockWaitMs: 1, ...options });
  onTestFinished(() => connection.close());
  return connection;
}

function errorOf(work: () => unknown): unknown {
  try {
    work();
  } catch (error) {
    return error;
  }
  return expect.unreachable();
}

/** Each way of running a statement. */
function everyWay(connection: SqliteConnection, text: string): (() => unknown)[] {
  return [
    () => connection.exec(text),
    () => connection.run(text),
    () => connection.get(text),
    () => connection.all(text),
    () => [...connection.iterate(text)],
  ];
}

test("text with NUL is stored, found and sorted whole", () => {
  const connection = connect();
  connection.exec("CREATE TABLE words (key TEXT PRIMARY KEY)");
  for (const key of KEYS.toReversed()) connection.run("INSERT INTO words VALUES (?)", key);
  expect(connection.all("SELECT key FROM words ORDER BY key")).toEqual(KEYS.map((key) => ({ key })));
  for (const key of KEYS) expect(connection.get("SELECT key FROM words WHERE key = ?", key)).toEqual({ key });
});

test("a file that an earlier zz wrote with raw NULs reads back whole, however often it is opened", async () => {
  const file = createSandbox().path("zz.db");
  const earlier = connect(file);
  earlier.exec("CREATE TABLE words (key TEXT PRIMARY KEY, copy TEXT) WITHOUT ROWID");
  for (const key of KEYS) {
    const raw = `CAST(x'${Buffer.from(key).toString("hex")}' AS TEXT)`;
    earlier.exec(`INSERT INTO words VALUES (${raw}, ${raw})`);
  }
  earlier.close();
  for (let opened = 0; opened < 2; opened++) {
    const database = await openSqlite(file);
    const rows = await database.read((sql) => sql.all("SELECT * FROM words ORDER BY key"));
    await database.close();
    expect(rows).toEqual(KEYS.map((key) => ({ key, copy: key })));
  }
});

test("a whole number above 2^53 reads back as a number", () => {
  expect(connect().get("SELECT CAST(? AS INTEGER) * 4 AS total", 2 ** 53)).toEqual({ total: 2 ** 55 });
});

test("a full or read-only database is a storage refusal, and a locked one is busy, however a statement runs", () => {
  const file = createSandbox().path("test.db");
  const connection = connect(file);
  connection.exec("PRAGMA journal_mode = WAL; CREATE TABLE notes (body TEXT); PRAGMA max_page_count = 3");
  const insert = "INSERT INTO notes VALUES (hex(zeroblob(50000))) RETURNING 1";
  const refusal = (code: string) => ({ code: "storage_unavailable", message: expect.stringContaining(code) });
  for (const run of everyWay(connection, insert)) {
    expect(explainStorage(errorOf(run))).toMatchObject(refusal("SQLITE_FULL"));
  }
  for (const run of everyWay(connect(file, { readOnly: true }), insert)) {
    expect(explainStorage(errorOf(run))).toMatchObject(refusal("SQLITE_READONLY"));
  }
  connection.exec("BEGIN IMMEDIATE");
  for (const run of everyWay(connect(file), insert)) expect(isBusy(errorOf(run))).toBe(true);
});

test("commits are flushed to disk, and closing folds the log into the file at once", async () => {
  const file = createSandbox().path("zz.db");
  const database = await openSqlite(file);
  await database.write((sql) => sql.run("CREATE TABLE notes (body TEXT)"));
  expect(await database.read((sql) => sql.get("PRAGMA synchronous"))).toEqual({ synchronous: 2 });
  expect(existsSync(`${file}-wal`)).toBe(true);
  await database.close();
  expect(existsSync(`${file}-wal`)).toBe(false);
});

test("opening the database a second time, as a server's second thread does, keeps the process's lock on it", async () => {
  const file = createSandbox().path("test.db");
  const first = await openSqlite(file);
  onTestFinished(() => first.close());
  await first.write((sql) => sql.run("CREATE TABLE kept (text)"));
  await (await openSqlite(file)).close();

  // A process that gets this lock believes that it is alone, and deletes the log of recent commits.
  const script = `new (require("@photostructure/sqlite").DatabaseSync)(process.argv[1])
    .exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE")`;
  const { stderr } = spawnSync(process.execPath, ["-e", script, file], { encoding: "utf8" });
  expect(stderr).toContain("database is locked");
});
