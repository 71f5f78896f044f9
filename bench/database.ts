import { hash } from "node:crypto";
import pg from "pg";

/** A PostgreSQL server to run on, in place of SQLite. Each scenario gets a database of its own there. */
export const POSTGRES_URL = process.env.ZZ_TEST_DATABASE_URL || undefined;

/** The target for the database in use. */
export function targetOn({ sqlite, postgres }: { sqlite: number; postgres: number }): number {
  return POSTGRES_URL ? postgres : sqlite;
}

const nameOf = (dir: string): string => `zz_bench_${hash("sha1", dir).slice(0, 12)}`;

async function run(statement: string): Promise<void> {
  if (!POSTGRES_URL) return;
  const client = new pg.Client(POSTGRES_URL);
  await client.connect();
  await client.query(statement).finally(() => client.end());
}

export function databaseOf(dir: string): string | undefined {
  return POSTGRES_URL && Object.assign(new URL(POSTGRES_URL), { pathname: nameOf(dir) }).href;
}

export async function withDatabase<T>(dir: string, work: () => Promise<T>): Promise<T> {
  await run(`CREATE DATABASE ${nameOf(dir)}`);
  return work().finally(() => run(`DROP DATABASE ${nameOf(dir)} WITH (FORCE)`));
}
