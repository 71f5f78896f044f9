import { createHash } from "node:crypto";
import { accessSync } from "node:fs";
import type { Value } from "../../engine/schema/table.ts";
import { conflict } from "../../protocol/refusal.ts";
import type { Database, Sql } from "../sql/database.ts";
import { migrate } from "../sql/migrations.ts";
import { isBusy, SqliteConnection } from "../sqlite/connection.ts";
import { encodeValue } from "./connection.ts";

const BATCH_ROWS = 100;
const BATCH_CHARACTERS = 4 * 1024 * 1024;
/** Long enough for a local command to end. */
const LOCK_WAIT_MS = 2_000;

type Row = Record<string, Value>;

/** A checksum of rows that does not depend on their order. */
class Fingerprint {
  rows = 0;
  sum = 0n;

  /** Returns the length of the row's text. */
  add(row: Row): number {
    const text = JSON.stringify(Object.values(row).map(encodeValue));
    this.rows++;
    this.sum += BigInt(`0x${createHash("sha256").update(text).digest("hex")}`);
    return text.length;
  }
}

/** Every open connection to a WAL database holds a shared lock, so this fails while any process has the file open. */
function openExclusively(file: string): SqliteConnection {
  // Opening a missing file would create it, and an empty database would then be moved.
  accessSync(file);
  const source = new SqliteConnection(file, { lockWaitMs: LOCK_WAIT_MS });
  try {
    // Leaving WAL mode also checkpoints the WAL, so the main file is complete by itself.
    source.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE");
    return source;
  } catch (error) {
    source.close();
    if (!isBusy(error)) throw error;
    throw conflict(
      "home_in_use",
      `Another process has ${file} open.`,
      "Stop `zz serve` and `zz work` on this home, then move it again.",
    );
  }
}

async function copyTable(source: SqliteConnection, sql: Sql, table: string): Promise<number> {
  const columns = source
    .all<{ name: string }>("SELECT name FROM pragma_table_info(?)", table)
    .map(({ name }) => `"${name}"`);
  const places = `(${columns.map(() => "?").join(", ")})`;
  const insert = (rows: Row[]): Promise<number> =>
    sql.run(
      `INSERT INTO "${table}" (${columns}) VALUES ${rows.map(() => places)}`,
      ...rows.flatMap((row) => Object.values(row)),
    );
  const [sent, stored] = [new Fingerprint(), new Fingerprint()];
  const batch: Row[] = [];
  const counts: number[] = [];
  let characters = 0;
  for (const row of source.iterate<Row>(`SELECT ${columns} FROM "${table}"`)) {
    characters += sent.add(row);
    if (batch.push(row) < BATCH_ROWS && characters < BATCH_CHARACTERS) continue;
    counts.push(batch.length);
    await insert(batch.splice(0));
    characters = 0;
  }
  if (batch.length > 0) await insert(batch);

  await sql.run(`DECLARE "${table}" NO SCROLL CURSOR FOR SELECT ${columns} FROM "${table}"`);
  // The rows come back in about the order that they went in, so the same counts keep each batch small.
  for (let [index, more] = [0, true]; more; index++) {
    const count = counts[index] ?? BATCH_ROWS;
    const rows = await sql.all<Row>(`FETCH ${count} FROM "${table}"`);
    for (const row of rows) stored.add(row);
    more = rows.length === count;
  }
  await sql.run(`CLOSE "${table}"`);
  if (stored.rows !== sent.rows || stored.sum !== sent.sum) {
    throw conflict(
      "move_differs",
      `The table ${table} read back differently from PostgreSQL, so nothing was moved.`,
      "Move into a new database, with no triggers or rules: createdb zz",
    );
  }
  return sent.rows;
}

export interface Move {
  /** A SQLite database in the current format. */
  file: string;
  target: Database;
  /** Runs once the copy is durable, while no other process can yet open the file. */
  onCopied(): void;
}

/** Copies every table in one transaction, and verifies each by reading it back. Returns the row counts by table. */
export async function moveTables(move: Move): Promise<Record<string, number>> {
  const { file, target, onCopied } = move;
  const source = openExclusively(file);
  try {
    const tables = source
      .all<{ name: string }>("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
      .map(({ name }) => name)
      .filter((table) => table !== "migrations");
    await migrate(target);
    const counts = await target.write(async (sql) => {
      for (const table of tables) {
        if (!(await sql.get(`SELECT 1 FROM "${table}" LIMIT 1`))) continue;
        throw conflict(
          "database_not_empty",
          `That database already holds data, in its table ${table}.`,
          "Move into a new one: createdb zz",
        );
      }
      const copied: Record<string, number> = {};
      for (const table of tables) copied[table] = await copyTable(source, sql, table);
      return copied;
    });
    onCopied();
    return counts;
  } finally {
    source.close();
  }
}
