import type { Sql } from "../sql/database.ts";

/** Every listener shares this lock, which shows that a process stays up on this schema. */
export const LISTENERS_LOCK = "31355, (SELECT oid::int FROM pg_namespace WHERE nspname = current_schema())";

/** Whether a server or worker is running on this schema. If not, none can start until the transaction has ended. */
export async function isListenedTo(sql: Sql): Promise<boolean> {
  return !(await sql.get<{ free: boolean }>(`SELECT pg_try_advisory_xact_lock(${LISTENERS_LOCK}) AS free`))?.free;
}
