import type { PageBounds, StoredPage } from "../../engine/ports/storage.ts";
import type { Value } from "../../engine/schema/table.ts";
import type { Sql } from "./database.ts";

/** Rows in order. `from` is the SQL that follows FROM. It ends in `LIMIT ?`, whose value is not among `values`. */
export interface PagedQuery {
  /** The text column whose size counts. */
  column: string;
  from: string;
  values: readonly Value[];
}

function sizeOf(sql: Sql, column: string): string {
  return sql.sizeOf?.(column) ?? `octet_length(${column})`;
}

/** Returns how many rows fit, which is at least one if there is any. */
function countFitting(rows: readonly { size: number }[], { limit, bytes }: PageBounds): number {
  let total = 0;
  const firstOver = rows.findIndex(({ size }) => {
    total += size;
    return total > bytes;
  });
  return Math.min(limit, firstOver < 0 ? rows.length : Math.max(firstOver, 1));
}

/**
 * Reads a page of one column. Both databases know a text's size without reading it. So the first statement gets every
 * size, with the texts that are within an equal share of the bytes, and only a page with a longer one takes a second.
 */
export async function selectPage(sql: Sql, query: PagedQuery, bounds: PageBounds): Promise<StoredPage> {
  const { column, from, values } = query;
  const size = sizeOf(sql, column);
  const rows = await sql.all<{ size: number; text: string | null }>(
    `SELECT ${size} AS size, CASE WHEN ${size} <= CAST(? AS BIGINT) THEN ${column} END AS text FROM ${from}`,
    Math.floor(bounds.bytes / bounds.limit),
    ...values,
    bounds.limit + 1,
  );
  const count = countFitting(rows, bounds);
  let kept = rows.slice(0, count).map(({ text }) => text);
  if (kept.includes(null)) {
    const whole = await sql.all<{ text: string }>(`SELECT ${column} AS text FROM ${from}`, ...values, count);
    kept = whole.map(({ text }) => text);
  }
  return { texts: kept as string[], more: rows.length > count };
}

/** Returns how many rows the next page has, for a caller that reads other columns too. */
async function sizePage(sql: Sql, { column, from, values }: PagedQuery, bounds: PageBounds): Promise<number> {
  const statement = `SELECT ${sizeOf(sql, column)} AS size FROM ${from}`;
  return countFitting(await sql.all<{ size: number }>(statement, ...values, bounds.limit), bounds);
}

/** The size of the pages in which maintenance reads a whole table. */
const SCAN_BOUNDS: PageBounds = { limit: 1_000, bytes: 4 * 1024 * 1024 };

/** Yields every row that a query finds, holding one page at a time. Its last value is the key to start after. */
export async function* scanRows<Row extends { key: Value }>(
  sql: Sql,
  selected: string,
  query: PagedQuery,
): AsyncGenerator<Row> {
  const values = [...query.values];
  for (;;) {
    const count = await sizePage(sql, { ...query, values }, SCAN_BOUNDS);
    const page = count === 0 ? [] : await sql.all<Row>(`SELECT ${selected} FROM ${query.from}`, ...values, count);
    const last = page.at(-1);
    if (!last) return;
    yield* page;
    values[values.length - 1] = last.key;
  }
}
