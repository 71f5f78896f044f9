import { assert } from "../../engine/assert.ts";
import type {
  Accounts,
  Repos,
  SignIns,
  Tokens,
  UndoneWork,
  VersionedRepo,
  WorkKind,
} from "../../engine/ports/directory.ts";
import type {
  SearchIndex,
  Session,
  Storage,
  StoredHistory,
  StoredReplies,
  StoredRows,
  WritingSession,
} from "../../engine/ports/storage.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { TABLES, type TableName } from "../../engine/schema/tables.ts";
import { type Database, SQLITE_DIALECT, type Sql } from "../sql/database.ts";
import { SqlRepos } from "../sql/repos.ts";
import { SqlRows } from "../sql/rows.ts";
import { SqlSession } from "../sql/storage.ts";
import { isCopied } from "./copies.ts";

/** One transaction of a repo's object: its own tables, and D1 for all else. */
interface Sides {
  repoId: string;
  own: SqlSession;
  d1: SqlSession;
}

/** Lists come from D1. This repo's own row never does, and no other's can be locked or changed. */
class ObjectRepos extends SqlRepos {
  readonly #sides: Sides;

  constructor(sides: Sides) {
    super(sides.d1.sql, SQLITE_DIALECT);
    this.#sides = sides;
  }

  get #own(): Repos {
    return this.#sides.own.repos;
  }

  override withId(id: string): Promise<RepoRow | undefined> {
    return id === this.#sides.repoId ? this.#own.withId(id) : super.withId(id);
  }

  override async withSlug(slug: string): ReturnType<Repos["withSlug"]> {
    const own = await this.#own.withSlug(slug);
    if (own) return own;
    const copy = await super.withSlug(slug);
    return copy?.repo.id === this.#sides.repoId ? undefined : copy;
  }

  override withVersion(id: string): Promise<VersionedRepo | undefined> {
    return this.#own.withVersion(id);
  }

  override lock(id: string): Promise<VersionedRepo | undefined> {
    return this.#own.lock(id);
  }

  override versions(ids: readonly string[]): ReturnType<Repos["versions"]> {
    return this.#own.versions(ids);
  }

  override undoneWork(kinds: readonly WorkKind[], byMs: number, repoId?: string): Promise<UndoneWork[]> {
    return this.#own.undoneWork(kinds, byMs, repoId);
  }

  override async trustOf(agent: string): ReturnType<Repos["trustOf"]> {
    const statement = "SELECT good, bad FROM trust WHERE key = ? AND repo_id <> ?";
    const elsewhere = await this.#sides.d1.sql.all<{ good: number; bad: number }>(statement, agent, this.#sides.repoId);
    return [...elsewhere, ...(await this.#own.trustOf(agent))];
  }

  override async insert(repo: RepoRow): Promise<boolean> {
    assert(repo.id === this.#sides.repoId, "an object keeps only its own repo");
    return !(await this.withSlug(repo.slug)) && this.#own.insert(repo);
  }

  override update(...change: Parameters<Repos["update"]>): void {
    this.#own.update(...change);
  }

  override delete(id: string): Promise<void> {
    return this.#own.delete(id);
  }
}

/** Of another repo, only the rows that D1 has copies of can be read. */
class ObjectRows extends SqlRows {
  readonly #sides: Sides;

  constructor(sides: Sides) {
    super(sides.own.sql);
    this.#sides = sides;
  }

  #holderOf(repoId: string, table: TableName): StoredRows {
    if (repoId === this.#sides.repoId) return this.#sides.own.rows;
    assert(isCopied(TABLES[table].name), `another repo's ${table} are read by a message`);
    return this.#sides.d1.rows;
  }

  override get(...args: Parameters<StoredRows["get"]>): ReturnType<StoredRows["get"]> {
    return this.#holderOf(args[0], args[1]).get(...args);
  }

  override find(...args: Parameters<StoredRows["find"]>): ReturnType<StoredRows["find"]> {
    return this.#holderOf(args[0], args[1]).find(...args);
  }

  override highestRole(repoId: string, account: string): ReturnType<StoredRows["highestRole"]> {
    return this.#holderOf(repoId, "grants").highestRole(repoId, account);
  }
}

class ObjectSession implements WritingSession {
  readonly rows: StoredRows;
  readonly #sides: Sides;

  constructor(repoId: string, own: Sql, d1: Sql) {
    this.#sides = { repoId, own: new SqlSession(own, SQLITE_DIALECT), d1: new SqlSession(d1, SQLITE_DIALECT) };
    this.rows = new ObjectRows(this.#sides);
  }

  get history(): StoredHistory {
    return this.#sides.own.history;
  }

  get search(): SearchIndex {
    return this.#sides.own.search;
  }

  get replies(): StoredReplies {
    return this.#sides.own.replies;
  }

  get repos(): Repos {
    return new ObjectRepos(this.#sides);
  }

  get accounts(): Accounts {
    return this.#sides.d1.accounts;
  }

  get tokens(): Tokens {
    return this.#sides.d1.tokens;
  }

  get signIns(): SignIns {
    return this.#sides.d1.signIns;
  }

  /** No other process has this repo. */
  announce(): void {}
}

interface ObjectStorageOptions {
  repoId: string;
  database: Database;
  d1: Database;
  /** Runs after a write that may have made the repo. */
  afterCreate(): Promise<void>;
  afterWrite(): void;
}

/** The storage of a repo's Durable Object. It can read the directory, and can't change it. */
export class ObjectStorage implements Storage {
  readonly #options: ObjectStorageOptions;

  constructor(options: ObjectStorageOptions) {
    this.#options = options;
  }

  #inSession<T>(work: (db: WritingSession) => Promise<T>): (own: Sql) => Promise<T> {
    const { repoId, d1 } = this.#options;
    return (own) => d1.read((directory) => work(new ObjectSession(repoId, own, directory)));
  }

  read<T>(work: (db: Session) => Promise<T>): Promise<T> {
    return this.#options.database.read(this.#inSession(work));
  }

  readLatest<T>(work: (db: Session) => Promise<T>): Promise<T> {
    return this.read(work);
  }

  /** There is no second connection, so writes wait for it. */
  readAtLength<T>(work: (db: Session) => Promise<T>): Promise<T> {
    return this.read(work);
  }

  async write<T>(work: (db: WritingSession) => Promise<T>, options?: { locksItsRows: boolean }): Promise<T> {
    const result = await this.#options.database.write(this.#inSession(work));
    this.#options.afterWrite();
    if (!options?.locksItsRows) await this.#options.afterCreate();
    return result;
  }

  async listen(): Promise<void> {}
}
