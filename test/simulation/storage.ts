import { randomUUID } from "node:crypto";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import type { Database } from "../../src/adapters/sql/database.ts";
import { openForge } from "../../src/hosts/forge.ts";

async function run(url: string, statement: string) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  await client.query(statement).finally(() => client.end());
}

/** An empty home. Given a PostgreSQL server, it gets a new database there, and touches no other. */
export async function createStorage(server?: string) {
  const name = `zz_test_${randomUUID().replaceAll("-", "")}`;
  if (server) await run(server, `CREATE DATABASE ${name}`);
  const home = realpathSync(mkdtempSync(join(tmpdir(), "zz-test-")));
  const options = { home, database: server && Object.assign(new URL(server), { pathname: name }).href };
  return {
    home,
    options,
    /** Lends out the database. The forge that opens it runs no command, and so repairs nothing. */
    async inspect<T>(work: (database: Database) => Promise<T>): Promise<T> {
      let opened: Database;
      const database = (real: Database) => (opened = real);
      const forge = await openForge({ ...options, daemon: false, intercept: { database } });
      return work(opened).finally(() => forge.close());
    },
    async remove() {
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
      if (server) await run(server, `DROP DATABASE ${name} WITH (FORCE)`);
    },
  };
}
