import type { Value } from "../../engine/schema/table.ts";
import { type Database, readAtLength, type Sql } from "../sql/database.ts";
import { migrate } from "../sql/migrations.ts";
import { BUCKET_TABLE_NAMES } from "../sql/table-names.ts";

const PAGE_ROWS = 200;

type Row = Record<string, Value>;

async function copyTable(from: Sql, to: Sql, table: string): Promise<void> {
  const columns = await to.all<{ name: string; pk: number }>("SELECT name, pk FROM pragma_table_info(?)", table);
  const all = columns.map(({ name }) => name);
  const key = columns
    .filter(({ pk }) => pk > 0)
    .sort((a, b) => a.pk - b.pk)
    .map(({ name }) => name);
  const list = (names: string[]): string => names.map((name) => `"${name}"`).join(", ");
  const places = (names: string[]): string => names.map(() => "?").join(", ");
  const valuesOf = (row: Row, names: string[]): Value[] => names.map((name) => row[name] as Value);
  const insert = `INSERT INTO "${table}" (${list(all)}) VALUES (${places(all)})`;
  let last: Row | undefined;
  do {
    const after = last ? `WHERE (${list(key)}) > (${places(key)})` : "";
    const select = `SELECT ${list(all)} FROM "${table}" ${after} ORDER BY ${list(key)} LIMIT ${PAGE_ROWS}`;
    const page: Row[] = await from.all<Row>(select, ...(last ? valuesOf(last, key) : []));
    for (const row of page) await to.run(insert, ...valuesOf(row, all));
    last = page[PAGE_ROWS - 1];
  } while (last);
}

/**
 * Copies a consistent snapshot of a SQLite or PostgreSQL database into an empty SQLite one, without blocking writers.
 * The copy is of a home whose repos are on its disk.
 */
export async function snapshotInto(sqlite: Database, source: Database): Promise<void> {
  await migrate(sqlite);
  await readAtLength(source, (from) =>
    sqlite.write(async (to) => {
      const tables = await to.all<{ name: string }>(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> 'migrations'",
      );
      for (const { name } of tables) if (!BUCKET_TABLE_NAMES.includes(name)) await copyTable(from, to, name);
    }),
  );
}
