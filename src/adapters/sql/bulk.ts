import type { Value } from "../../engine/schema/table.ts";
import { slicesOf } from "../../protocol/groups.ts";
import type { Sql } from "./database.ts";
import { runAhead } from "./database.ts";

// A statement costs PostgreSQL far more than a row does, so it gets many rows at once, as an array for each column.
// SQLite runs in this process, where a prepared statement for each row is as quick.

/** Bounds the memory that one statement takes, here and in the database. */
const STATEMENT_CHARACTERS = 4 * 1024 * 1024;

/** An INSERT of any number of rows. Its texts are built once, since drivers find prepared statements by their text. */
export class Insertion {
  readonly #ofOne: string;
  readonly #ofMany: (types: string) => string;
  readonly #byTypes = new Map<string, string>();

  /** `ending` may say what to do on a conflict. No two rows of one call may conflict with each other. */
  constructor(table: string, columns: readonly string[], ending = "") {
    const start = `INSERT INTO ${table} (${columns.join(", ")})`;
    this.#ofOne = `${start} VALUES (${columns.map(() => "?").join(", ")}) ${ending}`;
    this.#ofMany = (arrays) => `${start} SELECT ${arrays} ${ending}`;
  }

  /** Pipelines the rows. If one fails, a later statement throws. */
  send(sql: Sql, rows: readonly Value[][]): void {
    if (!sql.takesArrays || rows.length === 1) {
      for (const row of rows) runAhead(sql, this.#ofOne, ...row);
      return;
    }
    for (const slice of slicesOf(rows, STATEMENT_CHARACTERS, charactersIn)) {
      const columns = columnsOf(slice);
      const types = columns.map(unnesting).join(", ");
      if (!this.#byTypes.has(types)) this.#byTypes.set(types, this.#ofMany(types));
      const arrays = columns.filter((column) => unnesting(column) !== "NULL");
      runAhead(sql, this.#byTypes.get(types) as string, ...arrays);
    }
  }
}

/** A DELETE of any number of one repo's rows, each by its whole key. */
export class Deletion {
  readonly #ofOne: string;
  readonly #ofMany: (arrays: string) => string;

  constructor(table: string, columns: readonly string[]) {
    const tests = (value: (column: string) => string): string =>
      columns.map((column) => `AND ${column} = ${value(column)}`).join(" ");
    this.#ofOne = `DELETE FROM ${table} WHERE repo_id = ? ${tests(() => "?")}`;
    // Given a plain join, PostgreSQL may read all of the repo's rows. A subquery makes it look each one up.
    this.#ofMany = (arrays) => `DELETE FROM ${table} WHERE ctid = ANY(ARRAY(
      SELECT (SELECT ctid FROM ${table} WHERE repo_id = ? ${tests((column) => `gone.${column}`)})
      FROM (SELECT ${arrays}) AS gone (${columns.join(", ")})))`;
  }

  send(sql: Sql, repoId: string, keys: readonly Value[][]): void {
    if (!sql.takesArrays || keys.length <= 1) {
      for (const key of keys) runAhead(sql, this.#ofOne, repoId, ...key);
      return;
    }
    const columns = columnsOf(keys);
    runAhead(sql, this.#ofMany(columns.map(unnesting).join(", ")), repoId, ...columns);
  }
}

/** The expression that gives a column's values. Nulls alone don't show a type, so they are not sent as an array. */
function unnesting(column: readonly Value[]): string {
  const sample = column.find((value) => value !== null);
  return sample === undefined ? "NULL" : `unnest(?::${typeof sample === "number" ? "int8" : "text"}[])`;
}

function columnsOf(rows: readonly Value[][]): Value[][] {
  return (rows[0] as Value[]).map((_, at) => rows.map((row) => row[at] as Value));
}

function charactersIn(row: readonly Value[]): number {
  return row.reduce<number>((sum, value) => sum + (typeof value === "string" ? value.length : 8), 0);
}

/** A statement that ends in a test of one column, for any number of values of that column. */
export class ByKeys {
  readonly #ofOne: string;
  readonly #ofMany: string;

  /** `start` ends with the column's name. */
  constructor(start: string) {
    this.#ofOne = `${start} = ?`;
    this.#ofMany = `${start} = ANY(?)`;
  }

  /** Returns the rows in no order. The statements are sent before this returns, so they keep their place in line. */
  async all<Row>(sql: Sql, values: readonly Value[], keys: readonly Value[]): Promise<Row[]> {
    if (sql.takesArrays && keys.length > 1) return sql.all(this.#ofMany, ...values, keys);
    const found = await Promise.all(keys.map((key) => sql.get<Row>(this.#ofOne, ...values, key)));
    return found.filter((row) => row !== undefined);
  }

  /** Like `all`, where one key may have several rows. */
  async every<Row>(sql: Sql, values: readonly Value[], keys: readonly Value[]): Promise<Row[]> {
    if (sql.takesArrays && keys.length > 1) return sql.all(this.#ofMany, ...values, keys);
    return (await Promise.all(keys.map((key) => sql.all<Row>(this.#ofOne, ...values, key)))).flat();
  }

  send(sql: Sql, values: readonly Value[], keys: readonly Value[]): void {
    if (sql.takesArrays && keys.length > 1) runAhead(sql, this.#ofMany, ...values, keys);
    else for (const key of keys) runAhead(sql, this.#ofOne, ...values, key);
  }
}
