import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openPostgres } from "../../src/adapters/postgres/postgres.ts";
import { migrate } from "../../src/adapters/sql/migrations.ts";
import { openSqlite } from "../../src/adapters/sqlite/sqlite.ts";
import { createDatabase, onPostgres } from "../support/database.ts";

import { storageContract } from "./contract.ts";

async function openDatabase() {
  const folder = mkdtempSync(join(tmpdir(), "zz-contract-"));
  const database = await (onPostgres ? openPostgres(await createDatabase()) : openSqlite(join(folder, "zz.db")));
  onTestFinished(async () => {
    await database.close();
    rmSync(folder, { recursive: true });
  });
  await migrate(database);
  return database;
}

storageContract({ test, expect, openDatabase });
