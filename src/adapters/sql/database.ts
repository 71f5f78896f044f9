import type { Change } from "../../engine/ports/storage.ts";
import type { Value } from "../../engine/schema/table.ts";
import { type Refusal, unavailable } from "../../protocol/refusal.ts";

/** An array is allowed only where `Sql.takesArrays` says so. */
export type Parameter = Value | readonly Value[];

/** Statements in the SQL that SQLite and PostgreSQL share, with `?` for each parameter. */
export interface Sql {
  takesArrays?: true;
  /** Set if a statement may have only so many parameters. A list after `IN` counts as one. */
  mostParameters?: number;
  /** Set if a long text may be stored elsewhere. Returns the SQL for its size in bytes, in place of `octet_length`. */
  sizeOf?(column: string): string;
  all<Row>(statement: string, ...values: Parameter[]): Promise<Row[]>;
  get<Row>(statement: string, ...values: Parameter[]): Promise<Row | undefined>;
  /** Returns the number of rows changed. */
  run(statement: string, ...values: Parameter[]): Promise<number>;
  /**
   * In a write transaction, starts a statement without waiting for it. If it fails, the next awaited statement or the
   * transaction throws. Returns a promise to wait on when too many statements are in flight, which never rejects.
   */
  sendAhead?(statement: string, ...values: Parameter[]): Promise<unknown> | undefined;
}

/** Runs a statement whose result is not needed; see `Sql.sendAhead`. */
export function runAhead(sql: Sql, statement: string, ...values: Parameter[]): Promise<unknown> | undefined {
  if (!sql.sendAhead) throw new Error("A read transaction can't write.");
  return sql.sendAhead(statement, ...values);
}

/** The SQL fragments in which SQLite and PostgreSQL differ. */
export interface Dialect {
  name: "sqlite" | "postgres";
  /** A text column that sorts bytewise. */
  text: string;
  /** Ends a SELECT that locks its rows. */
  forUpdate: string;
  /** The time by the database's clock, in milliseconds. */
  nowMs: string;
}

export const SQLITE_DIALECT: Dialect = {
  name: "sqlite",
  text: "TEXT",
  forUpdate: "",
  nowMs: "CAST((julianday('now') - julianday('1970-01-01')) * 86400000 AS INTEGER)",
};

export interface WritingSql extends Sql {
  /** Tells other processes of a change, if and when the transaction commits. */
  announce(change: Change): void;
}

/** A SQL database. A callback must await only its `Sql`, and never git or another transaction. */
export interface Database {
  dialect: Dialect;
  /** The database's kind and location, for display. It never includes a password. */
  description: string;
  /** Runs on one snapshot. */
  read<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  /** Runs outside any transaction. */
  readLatest<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  /** Like `read`, on a separate connection, since a plain `read` may block other transactions. */
  readAside?<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  /**
   * Runs `work` in one transaction, which is durable when this returns. `work` is run again if it
   * loses a race, such as one for a unique key.
   *
   * Writes run one at a time across all processes, except that a write with `locksItsRows` may run beside any other.
   */
  write<T>(work: (sql: WritingSql) => Promise<T>, options?: { locksItsRows: boolean }): Promise<T>;
  /**
   * Rewrites the files of these tables, so that no deleted or replaced data is left in them. Returns false if another
   * process's read kept it from finishing.
   */
  scrub(tables: readonly string[]): Promise<boolean>;
  /** SQLite's write-ahead log. Once the database is closed, it has no pages and copying does nothing. */
  log?: {
    pagesToCopy(): Promise<number>;
    /** Copies into the database what it can, without waiting for any other connection. */
    copy(): Promise<void>;
  };
  /** Reports other processes' commits. `change` is undefined when it is not known what they changed. */
  listen(onChange: (change?: Change) => void): Promise<void>;
  close(): Promise<void>;
}

export function outcomeUnknown(database: string): Refusal {
  return unavailable(
    "outcome_unknown",
    `The connection to PostgreSQL at ${database} was lost during a commit, which may or may not have happened.`,
    "Repeat the request with the same Idempotency-Key, or look at the result before you try again.",
  );
}

/** Runs slow work on one snapshot without blocking other transactions. The work may await anything. */
export function readAtLength<T>(database: Database, work: (sql: Sql) => Promise<T>): Promise<T> {
  return database.readAside ? database.readAside(work) : database.read(work);
}

/** The parameters for a list of values, as in `IN (?, ?)`. */
export function places(values: readonly unknown[]): string {
  return values.map(() => "?").join(", ");
}
