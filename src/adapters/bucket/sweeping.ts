import type { Database } from "../sql/database.ts";
import type { Bucket } from "./bucket.ts";
import { KEEP_MS } from "./folder-state.ts";
import { inTurns } from "./in-turns.ts";
import { generationOf, prefixOf } from "./keys.ts";

/** A bucket, and the database that has its catalog. */
export interface BucketStorage {
  database: Database;
  bucket: Pick<Bucket, "list" | "delete">;
}

/** A sweep that is cut off is made again after this long. */
const RETRY_MS = 10 * 60_000;
const FOLDERS_AT_ONCE = 100;

/**
 * Deletes from the bucket what a folder has not needed for `keepMs`, and uploads that never reached the catalog. It
 * starts a new generation first. From then on the catalog takes no older upload, however long its server has slept, so
 * an older key that the catalog lacks now is one that it will never have.
 */
export async function sweep({ database, bucket }: BucketStorage, id: string, keepMs = KEEP_MS): Promise<void> {
  const { nowMs } = database.dialect;
  const write: typeof database.write = (work) => database.write(work, { locksItsRows: true });
  const started = await write(async (sql) => {
    const folder = await sql.get<{ generation: number; version: number; is_gone: boolean | number | null }>(
      `UPDATE git_folders SET generation = generation + 1, version = version + 1 WHERE id = ?
       RETURNING generation, version, removed_ms <= ${nowMs} - ? AS is_gone`,
      id,
      keepMs,
    );
    if (!folder) return undefined;
    await sql.run(`DELETE FROM git_refs WHERE folder_id = ? ${folder.is_gone ? "" : "AND oid IS NULL"}`, id);
    if (folder.is_gone) await sql.run("DELETE FROM git_files WHERE folder_id = ?", id);
    else await sql.run(`DELETE FROM git_files WHERE folder_id = ? AND retired_ms <= ${nowMs} - ?`, id, keepMs);
    return { ...folder, kept: await sql.all<{ key: string }>("SELECT key FROM git_files WHERE folder_id = ?", id) };
  });
  if (!started) return;
  const kept = new Set(started.kept.map(({ key }) => key));
  const keys = [...(await bucket.list(prefixOf(id))).keys()];
  await inTurns(
    keys.filter((key) => generationOf(key) < started.generation && !kept.has(key)),
    bucket.delete,
  );
  await write(async (sql) => {
    if (started.is_gone) return sql.run("DELETE FROM git_folders WHERE id = ?", id);
    return sql.run(
      `UPDATE git_folders SET sweep_ms = CASE WHEN version <> ? OR removed_ms IS NOT NULL
         OR EXISTS (SELECT 1 FROM git_files WHERE folder_id = id AND retired_ms IS NOT NULL) THEN ${nowMs} + ${KEEP_MS} END
       WHERE id = ?`,
      started.version,
      id,
    );
  });
}

/** Sweeps some of the folders that are due. Servers that do so together take different ones. */
export async function sweepDue(storage: BucketStorage, closing: AbortSignal): Promise<void> {
  const { nowMs, forUpdate } = storage.database.dialect;
  const statement = `UPDATE git_folders SET sweep_ms = ${nowMs} + ${RETRY_MS} WHERE id IN (SELECT id FROM git_folders
    WHERE sweep_ms <= (SELECT ${nowMs}) LIMIT ${FOLDERS_AT_ONCE} ${forUpdate && `${forUpdate} SKIP LOCKED`}) RETURNING id`;
  for (const { id } of await storage.database.write((sql) => sql.all<{ id: string }>(statement), {
    locksItsRows: true,
  }))
    if (!closing.aborted) await sweep(storage, id);
}
