import type { SqliteConnection } from "./connection.ts";

/** SQLite's `user_version` for a file whose text is stored as text-escape.ts describes. Earlier files have 0. */
const TEXT_IS_ESCAPED = 1;

function isEscaped(connection: SqliteConnection): boolean {
  return connection.get<{ user_version: number }>("PRAGMA user_version")?.user_version === TEXT_IS_ESCAPED;
}

function escapeColumn(connection: SqliteConnection, table: string, column: string): void {
  const bytes = `CAST("${column}" AS BLOB)`;
  const found = connection.all<{ hex: string }>(
    `SELECT DISTINCT hex("${column}") AS hex FROM "${table}" WHERE instr(${bytes}, x'00') OR instr(${bytes}, x'01')`,
  );
  // Escaping makes a value longer. Updating the longest first means that a key never collides with an unescaped one.
  for (const { hex } of found.sort((a, b) => b.hex.length - a.hex.length)) {
    const update = `UPDATE "${table}" SET "${column}" = ? WHERE "${column}" = CAST(unhex(?) AS TEXT)`;
    connection.run(update, Buffer.from(hex, "hex").toString(), hex);
  }
}

/** Escapes the text of a file that an earlier zz wrote with raw NULs, once. */
export function escapeStoredText(connection: SqliteConnection): void {
  if (isEscaped(connection)) return;
  connection.exec("BEGIN IMMEDIATE");
  try {
    // Another process may have done it while this one waited for the lock.
    if (!isEscaped(connection)) {
      const columns = connection.all<{ owner: string; name: string }>(
        `SELECT tables.name AS owner, columns.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
         WHERE tables.type = 'table' AND columns.type = 'TEXT'`,
      );
      for (const { owner, name } of columns) escapeColumn(connection, owner, name);
      connection.exec(`PRAGMA user_version = ${TEXT_IS_ESCAPED}`);
    }
    connection.exec("COMMIT");
  } finally {
    if (connection.isInTransaction) connection.exec("ROLLBACK");
  }
}
