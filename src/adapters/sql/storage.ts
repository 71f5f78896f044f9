import type { Accounts, Repos, SignIns, Tokens } from "../../engine/ports/directory.ts";
import type {
  Change,
  SearchIndex,
  Session,
  Storage,
  StoredHistory,
  StoredReplies,
  StoredRows,
  WritingSession,
} from "../../engine/ports/storage.ts";
import { SqlAccounts } from "./accounts.ts";
import type { Database, Dialect, Sql, WritingSql } from "./database.ts";
import { readAtLength } from "./database.ts";
import { SqlHistory } from "./history.ts";
import { SqlReplies } from "./replies.ts";
import { newDirectoryVersion, SqlRepos } from "./repos.ts";
import { SqlRows } from "./rows.ts";
import { readDocument, searchIndex } from "./search-ranking.ts";
import { clearIndex, storedWords, writeDocuments } from "./search-writing.ts";
import { SqlSignIns } from "./sign-ins.ts";
import { SqlTokens } from "./tokens.ts";

function searchIndexOver(sql: Sql): SearchIndex {
  return {
    find: (query) => searchIndex(sql, query),
    shown: async (repoId, id) => (await readDocument(sql, repoId, id))?.shown,
    words: (repoId, id) => storedWords(sql, repoId, id),
    write: (repoId, documents, goneIds) => writeDocuments(sql, repoId, documents, goneIds),
    clear: (repoId) => clearIndex(sql, repoId),
  };
}

/** Answers the engine's questions within one transaction of SQLite or PostgreSQL. */
export class SqlSession<Statements extends Sql = Sql> implements Session {
  readonly sql: Statements;
  readonly rows: StoredRows;
  readonly dialect: Dialect;

  constructor(sql: Statements, dialect: Dialect) {
    this.sql = sql;
    this.rows = new SqlRows(sql);
    this.dialect = dialect;
  }

  get history(): StoredHistory {
    return new SqlHistory(this.sql);
  }

  get search(): SearchIndex {
    return searchIndexOver(this.sql);
  }

  get replies(): StoredReplies {
    return new SqlReplies(this.sql);
  }

  get repos(): Repos {
    return new SqlRepos(this.sql, this.dialect);
  }

  get accounts(): Accounts {
    return new SqlAccounts(this.sql);
  }

  get tokens(): Tokens {
    return new SqlTokens(this.sql);
  }

  get signIns(): SignIns {
    return new SqlSignIns(this.sql);
  }
}

class SqlWritingSession extends SqlSession<WritingSql> implements WritingSession {
  announce(change: Change): void {
    this.sql.announce(change);
  }
}

export class SqlStorage implements Storage {
  readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  read<T>(work: (db: Session) => Promise<T>): Promise<T> {
    return this.database.read((sql) => work(new SqlSession(sql, this.database.dialect)));
  }

  readLatest<T>(work: (db: Session) => Promise<T>): Promise<T> {
    return this.database.readLatest((sql) => work(new SqlSession(sql, this.database.dialect)));
  }

  readAtLength<T>(work: (db: Session) => Promise<T>): Promise<T> {
    return readAtLength(this.database, (sql) => work(new SqlSession(sql, this.database.dialect)));
  }

  write<T>(work: (db: WritingSession) => Promise<T>, options?: { locksItsRows: boolean }): Promise<T> {
    return this.database.write((sql) => {
      if (!options?.locksItsRows) newDirectoryVersion(sql);
      return work(new SqlWritingSession(sql, this.database.dialect));
    }, options);
  }

  listen(onChange: (change?: Change) => void): Promise<void> {
    return this.database.listen(onChange);
  }
}

export function sqlSessionOf(db: Session): SqlSession {
  if (db instanceof SqlSession) return db;
  throw new Error("This storage is not a SQL database.");
}

/** Returns a session's underlying SQL transaction, for maintenance that works directly on the tables. */
export function sqlOf({ db }: { db: Session }): Sql {
  return sqlSessionOf(db).sql;
}
