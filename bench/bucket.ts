import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { databaseOf, POSTGRES_URL } from "./database.ts";
import { type Server, withServer } from "./server.ts";

export function storeUrl(): string {
  const { ZZ_TEST_STORAGE, AWS_ENDPOINT_URL } = process.env;
  const command = "node scripts/postgres.js --durable node scripts/bucket.js npm run bench";
  assert(
    POSTGRES_URL && ZZ_TEST_STORAGE && AWS_ENDPOINT_URL,
    `This scenario needs PostgreSQL and a store: ${command} NAME`,
  );
  return AWS_ENDPOINT_URL;
}

/** Runs servers with a home each, on the database and the prefix of `dir`. They reach the store at `endpoint`. */
export function withBucketServers<T>(
  dir: string,
  count: number,
  work: (servers: [Server, ...Server[]]) => Promise<T>,
  endpoint = storeUrl(),
): Promise<T> {
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("AWS_"))),
    AWS_ENDPOINT_URL: endpoint,
    ZZ_STORAGE: `${process.env.ZZ_TEST_STORAGE}/${hash("sha1", dir)}`,
  };
  function start(started: Server[]): Promise<T> {
    if (started.length === count) return work(started as [Server, ...Server[]]);
    const own = join(dir, `server-${started.length}`);
    mkdirSync(own, { recursive: true });
    return withServer(own, [], (server) => start([...started, server]), databaseOf(dir), env);
  }
  return start([]);
}
