import { setTimeout as sleep } from "node:timers/promises";
import type { Sql } from "../sql/database.ts";

const PAUSE_MS = 50;
const TRIES = 400;

/** Transactions that began before the one given: any writer on the server, or a reader of this database. */
const OLDER_TRANSACTIONS = `SELECT 1 FROM pg_stat_activity
  WHERE pid <> pg_backend_pid() AND backend_type IS DISTINCT FROM 'autovacuum worker'
    AND (age(backend_xid) > age(?::xid) OR (datname = current_database() AND age(backend_xmin) > age(?::xid)))`;

/** Even VACUUM FULL keeps the rows that an open transaction might still see, so it waits for those to end. */
export async function scrubTables(sql: Sql, tables: readonly string[]): Promise<boolean> {
  const { now } = (await sql.get("SELECT xid(pg_current_xact_id())::text AS now")) as { now: string };
  for (let tries = 1; await sql.get(OLDER_TRANSACTIONS, now, now); tries++) {
    if (tries === TRIES) return false;
    await sleep(PAUSE_MS);
  }
  // VACUUM can't run in a transaction. ANALYZE replaces the sample values that the planner keeps.
  await sql.run(`VACUUM (FULL, ANALYZE) ${tables.join(", ")}`);
  return true;
}
