import { statSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openSqlite } from "../../src/adapters/sqlite/sqlite.ts";
import { copyingLogAside } from "../../src/hosts/log-copying.ts";
import { createSandbox } from "../support/cli.ts";

const MIB = 1024 * 1024;

test("another connection copies the log before SQLite would, and the log then starts again", async () => {
  const file = createSandbox().path("test.db");
  const [serving, second] = [await openSqlite(file), await openSqlite(file)];
  onTestFinished(() => Promise.all([serving.close(), second.close()]));
  const faults = [];
  let copies = 0;
  const copyAside = () => second.log.copy().then(() => copies++);
  const database = copyingLogAside(serving, copyAside, (error) => faults.push(error));

  await database.write((sql) => sql.run("CREATE TABLE kept (bytes)"));
  for (let written = 0; written < 60; written++)
    await database.write((sql) => sql.run("INSERT INTO kept VALUES (zeroblob(?))", MIB));

  // A copy is due at 16 MiB. SQLite's own comes at 40.
  expect([copies, faults]).toEqual([3, []]);
  expect(statSync(`${file}-wal`).size).toBeLessThan(20 * MIB);
  expect(await second.read((sql) => sql.get("SELECT COUNT(*) AS count FROM kept"))).toEqual({ count: 60 });
});
