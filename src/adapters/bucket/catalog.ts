import { randomUUID } from "node:crypto";
import type { RefMove } from "../../engine/ports/git.ts";
import type { RawName } from "../../git-objects/tree.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import { ByKeys } from "../sql/bulk.ts";
import type { Database, Dialect, Sql } from "../sql/database.ts";
import { areAtFrom, lockFolder, recordChange, retire } from "./changes.ts";
import {
  FILE_COLUMNS,
  type FolderState,
  KEEP_MS,
  noSuchFolder,
  type Position,
  type StoredFile,
} from "./folder-state.ts";
import { generationOf } from "./keys.ts";

const IS_MADE = "default_branch IS NOT NULL AND removed_ms IS NULL";
const ROOT_FOLDER = "(SELECT root.folder FROM git_folders AS root WHERE root.id = git_folders.root_id)";
const FILES_IN_USE = `SELECT ${FILE_COLUMNS} FROM git_files WHERE folder_id = ? AND kind = ? AND retired_ms IS NULL`;
const NAMED_FILES = new ByKeys(`${FILES_IN_USE} AND name`);
const ERASURES = new ByKeys("SELECT id, erasures FROM git_folders WHERE removed_ms IS NULL AND id");

export type Mark = Pick<Position, "id" | "erasures">;

/** Starts a statement that removes folders. Their files stay until a sweep. */
export function removeFolders({ nowMs }: Dialect): string {
  return `UPDATE git_folders SET removed_ms = ${nowMs}, sweep_ms = ${nowMs} + ${KEEP_MS} WHERE removed_ms IS NULL`;
}

/**
 * The tables that say what each repo or shard has: its refs, and its files in the bucket. Each method is one transaction,
 * and takes and returns plain data, so it can also be called over a network.
 */
export class Catalog {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  #write<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#database.write(work, { locksItsRows: true });
  }

  async #header(sql: Sql, folder: string, since: Position | undefined): Promise<FolderState> {
    const row = await sql.get<Omit<FolderState, "is_whole" | "refs" | "packs">>(
      `SELECT id, version, generation, erasures, default_branch, paused_ms > ${this.#database.dialect.nowMs} AS is_paused,
       ${ROOT_FOLDER} AS root FROM git_folders WHERE folder = ? AND ${IS_MADE}`,
      folder,
    );
    if (!row) throw noSuchFolder(folder);
    const is_whole = since?.id !== row.id || since.generation !== row.generation || since.version > row.version;
    return { ...row, is_paused: Boolean(row.is_paused), is_whole, refs: [], packs: [] };
  }

  /** Reads what has changed since a position, or all of a folder. The refs and the packs are of the same moment. */
  async read(folder: string, since?: Position): Promise<FolderState> {
    // Most readings find no change, and need no snapshot.
    const latest = since && (await this.#database.readLatest((sql) => this.#header(sql, folder, since)));
    if (latest && !latest.is_whole && latest.version === since?.version) return latest;
    return this.#database.read(async (sql) => {
      const state = await this.#header(sql, folder, since);
      const [refs, packs] = await Promise.all([
        sql.all<{ ref: RawName; oid: string | null }>(
          "SELECT ref, oid FROM git_refs WHERE folder_id = ? AND version > ?",
          state.id,
          since && !state.is_whole ? since.version : 0,
        ),
        sql.all<StoredFile>(FILES_IN_USE, state.id, "pack"),
      ]);
      return { ...state, refs: refs.map(({ ref, oid }) => [ref, oid]), packs };
    });
  }

  async readRef(folder: string, ref: RawName): Promise<string | null> {
    const statement = `SELECT (SELECT oid FROM git_refs WHERE folder_id = id AND ref = ?) AS oid
      FROM git_folders WHERE folder = ? AND ${IS_MADE}`;
    const row = await this.#database.readLatest((sql) => sql.get<{ oid: string | null }>(statement, ref, folder));
    if (!row) throw noSuchFolder(folder);
    return row.oid;
  }

  /** A folder's files that are in use: all of a kind, or those with these names. */
  files(id: string, kind: StoredFile["kind"], names?: readonly string[]): Promise<StoredFile[]> {
    return this.#database.readLatest((sql) =>
      names ? NAMED_FILES.all(sql, [id, kind], [...new Set(names)]) : sql.all(FILES_IN_USE, id, kind),
    );
  }

  largeFile(folder: string, { oid, size }: LfsObject): Promise<StoredFile | undefined> {
    const statement = `SELECT ${FILE_COLUMNS} FROM git_files WHERE folder_id = (SELECT id FROM git_folders WHERE folder = ?)
      AND kind = 'lfs' AND name = ? AND bytes = ? AND retired_ms IS NULL`;
    return this.#database.readLatest((sql) => sql.get(statement, folder, oid, size));
  }

  async exists(folder: string): Promise<boolean> {
    const statement = `SELECT 1 FROM git_folders WHERE folder = ? AND ${IS_MADE}`;
    return (await this.#database.readLatest((sql) => sql.get(statement, folder))) !== undefined;
  }

  /** Every folder, roots first. */
  async list(): Promise<{ folder: string; root: string | null; isMade: boolean }[]> {
    const rows = await this.#database.readLatest((sql) =>
      sql.all<{ folder: string; root: string | null; default_branch: string | null }>(
        `SELECT folder, default_branch, ${ROOT_FOLDER} AS root FROM git_folders WHERE removed_ms IS NULL
         ORDER BY root_id IS NOT NULL, folder`,
      ),
    );
    return rows.map(({ folder, root, default_branch }) => ({ folder, root, isMade: default_branch !== null }));
  }

  /** Of the folders that have these ids and have not been removed. */
  marks(ids: readonly string[]): Promise<Mark[]> {
    return this.#database.readLatest((sql) => ERASURES.all(sql, [], ids));
  }

  /** Takes a name, unless a folder has it. One that was removed keeps its name until it has been swept. */
  async add(folder: string, id: string = randomUUID()): Promise<boolean> {
    const statement = "INSERT INTO git_folders (id, folder) VALUES (?, ?) ON CONFLICT (folder) DO NOTHING";
    return (await this.#write((sql) => sql.run(statement, id, folder))) === 1;
  }

  /** The first call makes a folder that has only a name into an empty repo, or into a shard of `root`. */
  async describe(folder: string, defaultBranch: string, root: string | null = null): Promise<void> {
    const statement = `UPDATE git_folders SET default_branch = ?, version = version + 1,
      root_id = COALESCE(root_id, (SELECT id FROM git_folders WHERE folder = ?)) WHERE folder = ? AND removed_ms IS NULL`;
    if ((await this.#write((sql) => sql.run(statement, defaultBranch, root, folder))) === 0) throw noSuchFolder(folder);
  }

  swapNames(one: string, other: string): Promise<void> {
    const spare = randomUUID();
    return this.#write(async (sql) => {
      const rename = (from: string, to: string): Promise<number> =>
        sql.run("UPDATE git_folders SET folder = ? WHERE folder = ?", to, from);
      await Promise.all([rename(one, spare), rename(other, one), rename(spare, other)]);
    });
  }

  async remove(folder: string): Promise<void> {
    await this.#write((sql) => sql.run(`${removeFolders(this.#database.dialect)} AND folder = ?`, folder));
  }

  /**
   * Adds uploaded files and, if all are at their `from`, moves refs. It does nothing, and returns undefined, while a purge
   * has paused writers, or if a sweep may have deleted the files.
   */
  commit(
    mark: Mark,
    added: readonly StoredFile[],
    moves: readonly RefMove[],
  ): Promise<{ version: number; moved: boolean } | undefined> {
    return this.#write(async (sql) => {
      const locking = lockFolder(sql, this.#database.dialect, mark);
      const [locked, moved] = await Promise.all([locking, areAtFrom(sql, mark.id, moves)]);
      if (locked.is_paused || added.some(({ key }) => generationOf(key) !== locked.generation)) return undefined;
      return { moved, version: recordChange(sql, locked, { added, moves: moved ? moves : [] }) };
    });
  }

  /** Puts one pack in the place of several. Returns the new version, or undefined if that may not be done now. */
  replacePacks(mark: Mark, names: readonly string[], merged: StoredFile): Promise<number | undefined> {
    return this.#write(async (sql) => {
      const locked = await lockFolder(sql, this.#database.dialect, mark);
      // A purge has listed the packs as they are.
      if (locked.is_purging || locked.generation !== generationOf(merged.key)) return undefined;
      await retire(sql, locked, "pack", names);
      return recordChange(sql, locked, { added: [merged] });
    });
  }
}

/** What a cache of repos needs of the catalog. It may lack `marks` where nothing is ever purged. */
export type CatalogAccess = Pick<
  Catalog,
  "read" | "files" | "largeFile" | "exists" | "describe" | "swapNames" | "remove" | "commit" | "replacePacks"
> &
  Partial<Pick<Catalog, "marks">>;
