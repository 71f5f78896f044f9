import { existsSync } from "node:fs";
import { lstat, mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { SqliteConnection } from "../../adapters/sqlite/connection.ts";
import type { OpenLane } from "../../engine/features/checkpoints/history-files.ts";
import { conflict, tooLarge } from "../../protocol/refusal.ts";

/** "zzln" in ASCII, which marks a database as an export. */
const APPLICATION_ID = 0x7a7a6c6e;

function isExport(file: string): boolean {
  // Someone has it open, or has made changes to it.
  if (existsSync(`${file}-wal`) || existsSync(`${file}-journal`)) return false;
  let database: SqliteConnection | undefined;
  try {
    database = new SqliteConnection(file, { readOnly: true });
    return (
      database.get<{ application_id: number }>("PRAGMA application_id")?.application_id === APPLICATION_ID &&
      database.get("SELECT 1 FROM sqlite_master WHERE name NOT IN ('lanes', 'sqlite_autoindex_lanes_1')") === undefined
    );
  } catch {
    return false;
  } finally {
    database?.close();
  }
}

/** Only an empty file, or an earlier export to which nothing was added, is ever replaced. */
export async function checkFileIsFree(file: string): Promise<void> {
  const found = await lstat(file).catch(() => undefined);
  if (!found || (found.isFile() && (found.size === 0 || isExport(file)))) return;
  throw conflict(
    "not_an_export",
    `${file} is there already, and is not an earlier export as zz wrote it.`,
    "It was left alone. Name another file: zz repo export --sqlite NEW.db",
  );
}

/** SQLite joins the entries, since a history may be too long for a JavaScript string. */
async function insertLane(database: SqliteConnection, { lane, history }: OpenLane): Promise<void> {
  const { sealed_files: _inHistory, ...fields } = lane;
  for await (const entry of history) database.run("INSERT INTO history (json) VALUES (?)", JSON.stringify(entry));
  try {
    database.run(
      "INSERT INTO lanes (id, json) SELECT ?, concat(?, group_concat(json, ',' ORDER BY rowid), ']}') FROM history",
      lane.id,
      `${JSON.stringify(fields).slice(0, -1)},"history":[`,
    );
  } catch (error) {
    if ((error as { code?: string }).code !== "SQLITE_TOOBIG") throw error;
    throw tooLarge(
      "lane_too_long",
      `The history of the Lane ${lane.id} is over 1 GB, which is the most that a row of SQLite holds.`,
      "Export it as files: zz repo export --dir DIR",
    );
  }
  database.exec("DELETE FROM history");
}

/** Atomically writes a database with one row per Lane. */
export async function exportLanes(lanes: AsyncIterable<OpenLane>, file: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  const staging = await mkdtemp(join(dirname(file), ".zz-export-"));
  const draft = join(staging, "lanes.db");
  try {
    const database = new SqliteConnection(draft);
    try {
      database.exec(`PRAGMA application_id = ${APPLICATION_ID}`);
      database.exec("BEGIN; CREATE TABLE lanes (id TEXT PRIMARY KEY, json TEXT NOT NULL)");
      database.exec("CREATE TEMP TABLE history (json TEXT NOT NULL)");
      for await (const lane of lanes) await insertLane(database, lane);
      database.exec("COMMIT");
    } finally {
      database.close();
    }
    await checkFileIsFree(file);
    await rename(draft, file);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
