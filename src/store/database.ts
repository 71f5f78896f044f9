import { Refusal, unavailable } from "../protocol/refusal.ts";

export type Value = string | number | null;

/** Statements in the SQL that SQLite and PostgreSQL share, with `?` for each parameter. */
export interface Sql {
  all<Row>(statement: string, ...values: Value[]): Promise<Row[]>;
  get<Row>(statement: string, ...values: Value[]): Promise<Row | undefined>;
  /** Gives the number of rows changed. */
  run(statement: string, ...values: Value[]): Promise<number>;
  /**
   * For a database across a network: sends a statement without waiting. If it fails, so does the next that is awaited.
   * It gives a promise when the sender is far ahead, and should pause.
   */
  sendAhead?(statement: string, ...values: Value[]): Promise<unknown> | undefined;
}

/** Runs a statement whose result is of no use, and whose failure may as well come from the next. */
export function runAhead(sql: Sql, statement: string, ...values: Value[]): Promise<unknown> {
  return sql.sendAhead ? Promise.resolve(sql.sendAhead(statement, ...values)) : sql.run(statement, ...values);
}

/** The few words on which the two differ. */
export interface Dialect {
  name: "sqlite" | "postgres";
  /** A text column that sorts bytewise. */
  text: string;
  /** Ends a SELECT that locks its rows. */
  forUpdate: string;
}

/** What a commit changed, so that only those who care are woken. */
export interface Change {
  repoId: string;
  topics: ReadonlySet<string>;
}

export interface Writing extends Sql {
  /** Tells other processes of a change, if and when the transaction commits. */
  announce(change: Change): Promise<void>;
}

/** Work given to a database awaits nothing but its `Sql`: never git, and never another transaction. */
export interface Database {
  dialect: Dialect;
  /** Its kind and where it is, for people to read: never a password. */
  description: string;
  /** Runs on one snapshot. */
  read<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  /** The same, on a connection of its own, since a `read` may keep others waiting. */
  readAside?<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  /**
   * Runs in one transaction, which is durable when this returns. The work may be run again. Writes take turns across
   * all processes, except that one which `locksItsRows` may run beside any other.
   */
  write<T>(work: (sql: Writing) => Promise<T>, options?: { locksItsRows: boolean }): Promise<T>;
  /** Reports other processes' commits; with no argument when anything may have changed. */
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

/** Whether a write that failed may have happened all the same, so that nothing it refers to may be removed. */
export function isOutcomeUnknown(error: unknown): boolean {
  return error instanceof Refusal && error.code === "outcome_unknown";
}

/** Runs long work on one snapshot, and holds up nobody. The work may await other things. */
export function readAtLength<T>(database: Database, work: (sql: Sql) => Promise<T>): Promise<T> {
  return database.readAside ? database.readAside(work) : database.read(work);
}
