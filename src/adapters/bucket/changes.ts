import type { RefMove } from "../../engine/ports/git.ts";
import { foldersAbove } from "../../git/files.ts";
import { type RawName, rawName, textOf } from "../../git-objects/tree.ts";
import { conflict, malformed, quote, type Refusal, unavailable } from "../../protocol/refusal.ts";
import { NOW_MS } from "../postgres/clock.ts";
import { runAhead, type Sql } from "../sql/database.ts";
import { KEEP_MS, type Position, type StoredFile } from "./catalog.ts";

// The statements that change a folder. They run in one transaction, which starts with `lockFolder`.

/** PostgreSQL can't index a much longer key. */
const LONGEST_REF_BYTES = 1_000;

/** A purge whose server has not said for this long that it goes on counts as cut off. */
export const PURGE_SILENCE_MS = 15_000;
export const IS_PURGING = `purge_seen_ms > ${NOW_MS} - ${PURGE_SILENCE_MS}`;

export interface Locked extends Position {
  is_paused: boolean;
  is_purging: boolean;
  /** Names the purge that may change the folder. */
  purger: string | null;
}

export function cacheChanged(): Refusal {
  return unavailable(
    "cache_changed",
    "The repo was purged, or this server's copy of it was deleted, during the write.",
    "Try again.",
  );
}

/** Returns undefined if what the caller has built on may be gone. */
export async function tryToLock(
  sql: Sql,
  { id, erasures }: Pick<Position, "id" | "erasures">,
): Promise<Locked | undefined> {
  const locked = await sql.get<Locked>(
    `SELECT id, version, generation, erasures, purger, paused_ms > ${NOW_MS} AS is_paused, ${IS_PURGING} AS is_purging
     FROM git_folders WHERE id = ? AND removed_ms IS NULL FOR UPDATE`,
    id,
  );
  return locked?.erasures === erasures ? locked : undefined;
}

export async function lockFolder(sql: Sql, position: Pick<Position, "id" | "erasures">): Promise<Locked> {
  const locked = await tryToLock(sql, position);
  if (!locked) throw cacheChanged();
  return locked;
}

const REFS_AT_OR_BELOW = `
  SELECT ref, oid FROM git_refs WHERE folder_id = ? AND ref = ANY(?::text[]) AND oid IS NOT NULL
  UNION ALL SELECT below.* FROM unnest(?::text[]) AS made (name), LATERAL (SELECT ref, oid FROM git_refs
    WHERE folder_id = ? AND ref > made.name || '/' AND ref < made.name || '0' AND oid IS NOT NULL LIMIT 1) AS below`;

/** Whether every ref is at its `from`. As git would, it refuses a new ref that is a folder of another, or inside one. */
export async function areAtFrom(sql: Sql, id: string, moves: readonly RefMove[]): Promise<boolean> {
  if (moves.length === 0) return true;
  const names = moves.map(({ ref }) => rawName(ref));
  const made = names.filter((_, at) => !moves[at]?.from && moves[at]?.to);
  if (names.some(({ length }) => length > LONGEST_REF_BYTES) || new Set(names).size < names.length) {
    const message = `A ref's name may have ${LONGEST_REF_BYTES} bytes, and may come once in an update.`;
    throw malformed("bad_ref", message, "Use another name.");
  }
  const above = foldersAbove(made);
  const rows = await sql.all<{ ref: string; oid: string }>(REFS_AT_OR_BELOW, id, [...names, ...above], made, id);
  const now = new Map(rows.map(({ ref, oid }) => [ref, oid]));
  const taken = new Set([...now.keys(), ...made]);
  const clash = foldersAbove(taken).find((folder) => taken.has(folder));
  if (clash !== undefined) {
    const message = `${quote(textOf(clash))} can't be both a ref and a folder of refs.`;
    throw conflict("ref_exists", message, "Use another name, or delete the other ref first.");
  }
  return moves.every(({ from }, at) => (now.get(names[at] as string) ?? null) === from);
}

export interface FolderChange {
  added?: readonly StoredFile[];
  moves?: readonly RefMove[];
}

/** Returns the new version. */
export function recordChange(sql: Sql, locked: Locked, { added = [], moves = [] }: FolderChange): number {
  return recordRawChange(
    sql,
    locked,
    added,
    moves.map(({ ref, to }) => [rawName(ref), to]),
  );
}

/** A deleted ref stays as a row with no id until the next sweep, so that caches hear of it. */
export function recordRawChange(
  sql: Sql,
  { id, version }: Locked,
  added: readonly StoredFile[],
  refs: readonly [RawName, string | null][],
): number {
  const next = version + 1;
  const folder = `UPDATE git_folders SET version = ?, sweep_ms = COALESCE(sweep_ms, ${NOW_MS} + ${KEEP_MS}) WHERE id = ?`;
  runAhead(sql, folder, next, id);
  if (added.length > 0) {
    const columns = ["key", "kind", "name", "bytes", "index_bytes", "sha256"] as const;
    runAhead(
      sql,
      `INSERT INTO git_files (folder_id, ${columns.join(", ")})
       SELECT ?, * FROM unnest(?::text[], ?::text[], ?::text[], ?::bigint[], ?::bigint[], ?::text[]) ON CONFLICT DO NOTHING`,
      id,
      ...columns.map((column) => added.map((file) => file[column])),
    );
  }
  if (refs.length > 0) {
    runAhead(
      sql,
      `INSERT INTO git_refs (folder_id, version, ref, oid) SELECT ?, ?, * FROM unnest(?::text[], ?::text[])
       ON CONFLICT (folder_id, ref) DO UPDATE SET oid = excluded.oid, version = excluded.version`,
      id,
      next,
      refs.map(([ref]) => ref),
      refs.map(([, oid]) => oid),
    );
  }
  return next;
}

/** Takes files out of use. If one was out of use already, it throws, which undoes the transaction. */
export async function retire(sql: Sql, id: string, kind: StoredFile["kind"], names: readonly string[]): Promise<void> {
  const statement = `UPDATE git_files SET retired_ms = ${NOW_MS}
    WHERE folder_id = ? AND kind = ? AND name = ANY(?::text[]) AND retired_ms IS NULL`;
  if ((await sql.run(statement, id, kind, names)) !== names.length) throw cacheChanged();
}
