import { randomUUID } from "node:crypto";
import type { RawName } from "../../git-objects/tree.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import { quote, type Refusal, unavailable } from "../../protocol/refusal.ts";
import { NOW_MS } from "../postgres/clock.ts";
import type { Database } from "../sql/database.ts";

// The catalog is the part of PostgreSQL that says what each repo or shard has: its refs, and its files in the bucket.

/** What zz no longer needs stays in the bucket for this long, so that the database can be put back to an earlier time. */
export const KEEP_MS = 24 * 60 * 60_000;

/** A pack followed by its index, or an LFS object. */
export interface StoredFile {
  key: string;
  kind: "pack" | "lfs";
  /** A pack's checksum, or an LFS object's id. */
  name: string;
  bytes: number;
  index_bytes: number;
  sha256: string;
}

export const FILE_COLUMNS = "key, kind, name, bytes, index_bytes, sha256";

/** A folder at one moment. A write is refused if it was prepared at a moment that makes it unsafe. */
export interface Position {
  id: string;
  /** Goes up with every change. */
  version: number;
  /** Goes up with every sweep. A file is taken only in the generation in which it was uploaded. */
  generation: number;
  /** Goes up whenever a purge removes objects. What was built on the earlier ones is then not taken. */
  erasures: number;
}

export interface FolderState extends Position {
  /** For a shard, the folder that it borrows objects from. */
  root: string | null;
  default_branch: string;
  /** Whether a purge has asked writers to wait for a moment. */
  is_paused: boolean;
  /** Whether `refs` has them all, and not just those that have changed. */
  is_whole: boolean;
  refs: [ref: RawName, oid: string | null][] | null;
  /** Null if nothing has changed, or there are none. */
  packs: StoredFile[] | null;
}

export function noSuchFolder(folder: string): Refusal {
  return unavailable("no_such_folder", `The storage has no ${quote(folder)}.`, "It may just have been deleted.");
}

/** One statement, so that the refs and the packs are of the same moment. */
const READ_FOLDER = `
  SELECT id, version, generation, erasures, default_branch, is_whole, paused_ms > ${NOW_MS} AS is_paused,
    (SELECT root.folder FROM git_folders AS root WHERE root.id = found.root_id) AS root,
    CASE WHEN is_whole OR version > known THEN (SELECT json_agg(json_build_array(ref, oid)) FROM git_refs
      WHERE folder_id = found.id AND git_refs.version > CASE WHEN is_whole THEN 0 ELSE known END) END AS refs,
    CASE WHEN is_whole OR version > known THEN (SELECT json_agg(pack) FROM (SELECT ${FILE_COLUMNS} FROM git_files
      WHERE folder_id = found.id AND kind = 'pack' AND retired_ms IS NULL) AS pack) END AS packs
  FROM (SELECT git_folders.*, known, id <> ? OR generation <> ? OR version < known AS is_whole
    FROM git_folders, (SELECT ?::bigint AS known) AS given
    WHERE folder = ? AND default_branch IS NOT NULL AND removed_ms IS NULL) AS found`;

/** Reads what has changed since a position, or all of a folder. */
export async function readFolder(database: Database, folder: string, since?: Position): Promise<FolderState> {
  const { id = "", generation = 0, version = 0 } = since ?? {};
  const state = await database.readLatest((sql) => sql.get<FolderState>(READ_FOLDER, id, generation, version, folder));
  if (!state) throw noSuchFolder(folder);
  return state;
}

/** A folder's files that are in use: all of a kind, or those with these names. */
export function filesOf(
  database: Database,
  id: string,
  kind: StoredFile["kind"],
  names?: readonly string[],
): Promise<StoredFile[]> {
  const statement = `SELECT ${FILE_COLUMNS} FROM git_files WHERE folder_id = ? AND kind = ? AND retired_ms IS NULL`;
  return database.readLatest((sql) =>
    names ? sql.all(`${statement} AND name = ANY(?::text[])`, id, kind, names) : sql.all(statement, id, kind),
  );
}

export function largeFileOf(
  database: Database,
  folder: string,
  { oid, size }: LfsObject,
): Promise<StoredFile | undefined> {
  const statement = `SELECT ${FILE_COLUMNS} FROM git_files WHERE folder_id = (SELECT id FROM git_folders WHERE folder = ?)
    AND kind = 'lfs' AND name = ? AND bytes = ? AND retired_ms IS NULL`;
  return database.readLatest((sql) => sql.get(statement, folder, oid, size));
}

/** Runs one statement on folders' rows, and returns how many it changed. */
export function changeFolders(database: Database, statement: string, ...values: (string | null)[]): Promise<number> {
  return database.write((sql) => sql.run(statement, ...values), { locksItsRows: true });
}

/** Takes a name, unless a folder has it. One that was removed keeps its name until it has been swept. */
export async function addFolder(database: Database, folder: string): Promise<boolean> {
  const statement = "INSERT INTO git_folders (id, folder) VALUES (?, ?) ON CONFLICT (folder) DO NOTHING";
  return (await changeFolders(database, statement, randomUUID(), folder)) === 1;
}

/** The first call makes a folder that has only a name into an empty repo, or into a shard of `root`. */
export async function describeFolder(
  database: Database,
  folder: string,
  defaultBranch: string,
  root: string | null = null,
): Promise<void> {
  const statement = `UPDATE git_folders SET default_branch = ?, version = version + 1,
    root_id = COALESCE(root_id, (SELECT id FROM git_folders WHERE folder = ?)) WHERE folder = ? AND removed_ms IS NULL`;
  if ((await changeFolders(database, statement, defaultBranch, root, folder)) === 0) throw noSuchFolder(folder);
}

export function swapNames(database: Database, one: string, other: string): Promise<void> {
  const spare = randomUUID();
  return database.write(
    async (sql) => {
      const rename = (from: string, to: string): Promise<number> =>
        sql.run("UPDATE git_folders SET folder = ? WHERE folder = ?", to, from);
      await Promise.all([rename(one, spare), rename(other, one), rename(spare, other)]);
    },
    { locksItsRows: true },
  );
}

export const REMOVE_FOLDERS = `UPDATE git_folders SET removed_ms = ${NOW_MS}, sweep_ms = ${NOW_MS} + ${KEEP_MS}
  WHERE removed_ms IS NULL`;

/** Every folder, roots first. */
export function listFolders(database: Database): Promise<{ folder: string; root: string | null; isMade: boolean }[]> {
  return database.readLatest((sql) =>
    sql.all(`SELECT folder, default_branch IS NOT NULL AS "isMade",
      (SELECT root.folder FROM git_folders AS root WHERE root.id = git_folders.root_id) AS root
      FROM git_folders WHERE removed_ms IS NULL ORDER BY root_id IS NOT NULL, folder`),
  );
}
