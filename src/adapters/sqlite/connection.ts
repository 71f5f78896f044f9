import { resolve } from "node:path";
import type { DatabaseSyncInstance, StatementSyncInstance } from "@photostructure/sqlite";
import type { Value } from "../../engine/schema/table.ts";
import { decodeText, encodeText } from "../sql/text-escape.ts";
import { loadDriver } from "./binding.ts";

type StoredRow = (Value | bigint)[];

interface Prepared {
  statement: StatementSyncInstance;
  columns: string[];
}

/** Runs a call of the driver. If it fails, the error's `code` is SQLite's own, such as SQLITE_FULL. */
function withErrorCode<T>(call: () => T): T {
  try {
    return call();
  } catch (thrown) {
    const error = thrown as Error & { sqliteCodeName?: string };
    throw error.sqliteCodeName ? Object.assign(error, { code: error.sqliteCodeName }) : error;
  }
}

/** Whether a statement failed because another connection holds a lock. */
export function isBusy(error: unknown): boolean {
  return (error as { code?: string } | undefined)?.code === "SQLITE_BUSY";
}

export function isKeyTaken(error: unknown): boolean {
  return error instanceof Error && error.message.startsWith("UNIQUE constraint failed");
}

function encode(value: Value): Value {
  return typeof value === "string" ? encodeText(value) : value;
}

function decode(value: Value | bigint): Value {
  if (typeof value === "string") return decodeText(value);
  return typeof value === "bigint" ? Number(value) : value;
}

function toRow<Row>(prepared: Prepared, stored: StoredRow): Row {
  // The columns of `SELECT *` change when a migration adds one.
  if (prepared.columns.length !== stored.length) {
    prepared.columns = prepared.statement.columns().map(({ name }) => name);
  }
  const row: Record<string, Value> = {};
  for (const [index, name] of prepared.columns.entries()) row[name] = decode(stored[index] ?? null);
  return row as Row;
}

export interface ConnectionOptions {
  readOnly?: boolean;
  /** How long a statement blocks while another connection holds a lock, before it fails with SQLITE_BUSY. */
  lockWaitMs?: number;
}

/** One synchronous connection to a SQLite file. This is the only code that calls the driver. */
export class SqliteConnection {
  private readonly driver: DatabaseSyncInstance;
  private readonly statements = new Map<string, Prepared>();

  constructor(file: string, { readOnly = false, lockWaitMs = 5_000 }: ConnectionOptions = {}) {
    const { DatabaseSync } = loadDriver();
    // An absolute path can't be mistaken for a "file:" URI.
    this.driver = withErrorCode(() => new DatabaseSync(resolve(file), { readOnly, timeout: lockWaitMs }));
  }

  get isOpen(): boolean {
    return this.driver.isOpen;
  }

  get isInTransaction(): boolean {
    return this.driver.isTransaction;
  }

  /** Runs any number of statements that take no values. */
  exec(text: string): void {
    withErrorCode(() => this.driver.exec(text));
  }

  /** Returns the number of rows changed. */
  run(text: string, ...values: Value[]): number {
    return withErrorCode(() => Number(this.prepare(text).statement.run(...values.map(encode)).changes));
  }

  get<Row>(text: string, ...values: Value[]): Row | undefined {
    const prepared = this.prepare(text);
    const stored: StoredRow | undefined = withErrorCode(() => prepared.statement.get(...values.map(encode)));
    return stored && toRow<Row>(prepared, stored);
  }

  all<Row>(text: string, ...values: Value[]): Row[] {
    const prepared = this.prepare(text);
    const stored: StoredRow[] = withErrorCode(() => prepared.statement.all(...values.map(encode)));
    return stored.map((one) => toRow<Row>(prepared, one));
  }

  /** Reads one row at a time, for a result that may not fit in memory. */
  *iterate<Row>(text: string): Generator<Row> {
    const prepared = this.prepare(text);
    const stored: Iterator<StoredRow> = prepared.statement.iterate();
    const step = (): IteratorResult<StoredRow> => withErrorCode(() => stored.next());
    for (let next = step(); !next.done; next = step()) yield toRow<Row>(prepared, next.value);
  }

  /** Releases the file and its locks at once. Closing twice does nothing. */
  close(): void {
    this.statements.clear();
    if (this.isOpen) this.driver.close();
  }

  private prepare(text: string): Prepared {
    let prepared = this.statements.get(text);
    if (!prepared) {
      const statement = withErrorCode(() => this.driver.prepare(text));
      statement.setReturnArrays(true);
      // Otherwise the driver refuses to read a whole number above 2^53, which a running total can reach.
      statement.setReadBigInts(true);
      prepared = { statement, columns: [] };
      this.statements.set(text, prepared);
    }
    return prepared;
  }
}
