import type { RefMove } from "../../engine/ports/git.ts";
import { foldersAbove } from "../../git-objects/folders-above.ts";
import { type RawName, rawName, textOf } from "../../git-objects/tree.ts";
import { conflict, malformed, quote, type Refusal, unavailable } from "../../protocol/refusal.ts";
import { ByKeys, Insertion } from "../sql/bulk.ts";
import { type Dialect, runAhead, type Sql } from "../sql/database.ts";
import { FILE_COLUMNS, KEEP_MS, type Position, type StoredFile } from "./folder-state.ts";

// The statements that change a folder. They run in one transaction, which starts with `lockFolder`.

/** PostgreSQL can't index a much longer key. */
const LONGEST_REF_BYTES = 1_000;

/** A purge whose server has not said for this long that it goes on counts as cut off. */
export const PURGE_SILENCE_MS = 15_000;

export interface Locked extends Position {
  /** The time by the database's clock. */
  now_ms: number;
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
  { nowMs, forUpdate }: Dialect,
  { id, erasures }: Pick<Position, "id" | "erasures">,
): Promise<Locked | undefined> {
  const row = await sql.get<Omit<Locked, "is_paused" | "is_purging"> & { paused_ms: number; purge_seen_ms: number }>(
    `SELECT id, version, generation, erasures, purger, paused_ms, purge_seen_ms, ${nowMs} AS now_ms
     FROM git_folders WHERE id = ? AND removed_ms IS NULL ${forUpdate}`,
    id,
  );
  if (row?.erasures !== erasures) return undefined;
  const { paused_ms, purge_seen_ms, now_ms } = row;
  return { ...row, is_paused: paused_ms > now_ms, is_purging: purge_seen_ms > now_ms - PURGE_SILENCE_MS };
}

export async function lockFolder(...args: Parameters<typeof tryToLock>): Promise<Locked> {
  const locked = await tryToLock(...args);
  if (!locked) throw cacheChanged();
  return locked;
}

type Ref = { ref: string; oid: string };

const LIVE_REFS = "SELECT ref, oid FROM git_refs WHERE folder_id = ? AND oid IS NOT NULL";
const NAMED_REFS = new ByKeys(`${LIVE_REFS} AND ref`);
const firstRefBelow = (name: string): string =>
  `${LIVE_REFS} AND ref > ${name} || '/' AND ref < ${name} || '0' LIMIT 1`;

/** For each of these names that is a folder of refs, one ref in it. */
async function refsBelow(sql: Sql, id: string, names: readonly string[]): Promise<Ref[]> {
  if (!sql.takesArrays || names.length === 0)
    return (await Promise.all(names.map((name) => sql.all<Ref>(firstRefBelow("?"), id, name, name)))).flat();
  const statement = `SELECT below.* FROM unnest(?::text[]) AS made (name), LATERAL (${firstRefBelow("made.name")}) AS below`;
  return sql.all(statement, names, id);
}

/** Whether every ref is at its `from`. As git would, it refuses a new ref that is a folder of another, or inside one. */
export async function areAtFrom(sql: Sql, id: string, moves: readonly RefMove[]): Promise<boolean> {
  if (moves.length === 0) return true;
  const names = moves.map(({ ref }) => rawName(ref));
  const made = names.filter((_, at) => !moves[at]?.from && moves[at]?.to);
  if (names.some(({ length }) => length > LONGEST_REF_BYTES) || new Set(names).size < names.length) {
    const message = `A ref's name may have ${LONGEST_REF_BYTES} bytes, and may come once in an update.`;
    throw malformed("bad_ref", message, "Use another name.");
  }
  const rows = await Promise.all([
    NAMED_REFS.all<Ref>(sql, [id], [...names, ...foldersAbove(made)]),
    refsBelow(sql, id, made),
  ]);
  const now = new Map(rows.flat().map(({ ref, oid }) => [ref, oid]));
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

const NEW_FILES = new Insertion("git_files", ["folder_id", ...FILE_COLUMNS], "ON CONFLICT DO NOTHING");
const MOVED_REFS = new Insertion(
  "git_refs",
  ["folder_id", "version", "ref", "oid"],
  "ON CONFLICT (folder_id, ref) DO UPDATE SET oid = excluded.oid, version = excluded.version",
);

/** A deleted ref stays as a row with no id until the next sweep, so that caches hear of it. */
export function recordRawChange(
  sql: Sql,
  { id, version, now_ms }: Locked,
  added: readonly StoredFile[],
  refs: readonly [RawName, string | null][],
): number {
  const next = version + 1;
  const folder = "UPDATE git_folders SET version = ?, sweep_ms = COALESCE(sweep_ms, ?) WHERE id = ?";
  runAhead(sql, folder, next, now_ms + KEEP_MS, id);
  NEW_FILES.send(
    sql,
    added.map((file) => [id, ...FILE_COLUMNS.map((column) => file[column])]),
  );
  MOVED_REFS.send(
    sql,
    refs.map((ref) => [id, next, ...ref]),
  );
  return next;
}

const NAMED_IN_USE = "WHERE folder_id = ? AND kind = ? AND retired_ms IS NULL AND name";
const FILES_IN_USE = new ByKeys(`SELECT name FROM git_files ${NAMED_IN_USE}`);
const RETIRING = new ByKeys(`UPDATE git_files SET retired_ms = ? ${NAMED_IN_USE}`);

/** Takes files out of use. If one was out of use already, it throws, which undoes the transaction. */
export async function retire(
  sql: Sql,
  { id, now_ms }: Locked,
  kind: StoredFile["kind"],
  names: readonly string[],
): Promise<void> {
  if ((await FILES_IN_USE.all(sql, [id, kind], names)).length !== names.length) throw cacheChanged();
  RETIRING.send(sql, [now_ms, id, kind], names);
}
