import { existsSync, renameSync } from "node:fs";
import { conflict, missing } from "../../protocol/refusal.ts";
import { openSqlite } from "../sqlite/sqlite.ts";
import { migrated, openPostgres, rememberedUrl, saveUrl } from "./database.ts";
import type { Home } from "./home.ts";

export interface Moved {
  /** How many rows each table has. */
  tables: Record<string, number>;
  /** Where the SQLite file now is. */
  kept: string;
}

/** The name under which a move leaves what it has copied. */
export function keptName(path: string): string {
  return `${path}.moved-${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}`;
}

/** Moves a home from SQLite into an empty PostgreSQL database. If it fails, the home is as it was. */
export async function moveHome(home: Home, url: string): Promise<Moved> {
  if (rememberedUrl(home) !== undefined) {
    throw conflict("already_moved", `The home ${home.path} already uses PostgreSQL.`, "Start it with: zz serve");
  }
  if (!existsSync(home.database)) {
    throw missing(
      "nothing_to_move",
      `The home ${home.path} has no SQLite database.`,
      "Start a new home on PostgreSQL with: zz serve --database URL",
    );
  }
  const { moveTables } = await import("../postgres/move.ts");
  const target = await openPostgres(url);
  try {
    await (await migrated(home, await openSqlite(home.database))).close();
    const kept = keptName(home.database);
    const onCopied = (): void => {
      saveUrl(home, url);
      renameSync(home.database, kept);
    };
    return { tables: await moveTables({ file: home.database, target, onCopied }), kept };
  } finally {
    await target.close();
  }
}
