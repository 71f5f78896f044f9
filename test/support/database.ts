import { randomUUID } from "node:crypto";
import pg from "pg";
import { onTestFinished } from "vitest";
import { createClient } from "../../src/client/client.ts";
import type { RunOptions, Sandbox } from "./cli.ts";

/** A PostgreSQL in which tests may make databases. `node scripts/postgres.js COMMAND` supplies one. */
export const POSTGRES_URL = process.env.ZZ_TEST_DATABASE_URL || undefined;

/** True in the `postgres` project, which runs test/postgres, and test/behaviour and test/server a second time. */
export const onPostgres = ["postgres", "bucket"].includes(process.env.ZZ_TEST_ON);

/**
 * True in the `bucket` project, which runs test/bucket, and those two folders with the repos in a bucket. It skips the
 * tests that write to a home's repos directly, use local mode's git, or need a request to stay on the server it was sent to.
 */
export const inBucket = process.env.ZZ_TEST_ON === "bucket";

/** True in the `cloudflare` project, which runs test/cloudflare, and test/behaviour against the Worker under workerd. */
export const onCloudflare = process.env.ZZ_TEST_ON === "cloudflare";

/** An unused prefix of the bucket that `node scripts/bucket.js COMMAND` supplies. */
export const newStorage = () => `${process.env.ZZ_TEST_STORAGE}/${randomUUID()}`;

/** Runs one statement on a connection of its own, and gives the rows. */
export async function query(url: string, text: string, values?: unknown[]) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** Every table's rows. */
export async function rowsOf(url: string) {
  const rows = {};
  for (const { tablename } of await query(url, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"))
    rows[tablename] = await query(url, `SELECT * FROM ${tablename}`);
  return rows;
}

/** Makes an empty database and gives its URL. It is dropped after whatever the test starts later has ended. */
export async function createDatabase(clauses = "") {
  if (!POSTGRES_URL) throw new Error("This test needs PostgreSQL. Run it through: node scripts/postgres.js");
  const name = `zz_test_${randomUUID().replaceAll("-", "")}`;
  await query(POSTGRES_URL, `CREATE DATABASE ${name} ${clauses}`);
  onTestFinished(() => query(POSTGRES_URL, `DROP DATABASE ${name} WITH (FORCE)`).then(() => {}));
  return Object.assign(new URL(POSTGRES_URL), { pathname: name }).href;
}

/** `ForgeOptions.database` for the project that is running: a new database, or undefined for SQLite. */
export async function databaseOfProject() {
  return onPostgres ? createDatabase() : undefined;
}

/** Starts real `zz serve` processes at once, on one home and database. Each has the admin's `token`, `env` and `client`. */
export async function serveTogether(
  sandbox: Sandbox,
  database: string,
  { count = 2, args = [], ...options }: RunOptions & { count?: number; args?: string[] } = {},
) {
  const servers = await Promise.all(
    Array.from({ length: count }, () =>
      sandbox.serve(args, { ...options, env: { ...options.env, ZZ_DATABASE: database } }),
    ),
  );
  const token = servers.find((server) => server.token)?.token;
  return servers.map(({ url, ...server }) => ({
    ...server,
    url,
    token,
    env: { ZZ_URL: url, ZZ_TOKEN: token },
    client: createClient({ url, token }),
  }));
}
