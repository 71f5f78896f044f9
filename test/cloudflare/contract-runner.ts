import { chai, JestChaiExpect, JestExtend } from "@vitest/expect";
import { Catalog } from "../../src/adapters/bucket/catalog.ts";
import { migrateD1, openD1 } from "../../src/adapters/cloudflare/d1.ts";
import { openObjectDatabases } from "../../src/adapters/cloudflare/object-database.ts";
import { r2Bucket } from "../../src/adapters/cloudflare/r2.ts";
import { ServedRepositories } from "../../src/adapters/git-service/repositories.ts";
import { migrate } from "../../src/adapters/sql/migrations.ts";
import { REPO_TABLE_NAMES } from "../../src/adapters/sql/table-names.ts";
import { settingsOf } from "../../src/hosts/workers/env.ts";
import { gitService } from "../../src/hosts/workers/objects.ts";
import { contractTests } from "./contracts.ts";

chai.use(JestExtend);
chai.use(JestChaiExpect);

const DIRECTORY_TABLES = ["repos", "agents", "tokens", "sign_ins", "allow_list", "replies"];

/** Runs one test of a contract inside a new Durable Object. Returns its failure, or null. */
export async function runContractTest(state, env, name) {
  const [repoId, bucket] = [state.id.name, r2Bucket(env.BUCKET)];
  async function objectDatabase() {
    const database = openObjectDatabases(state.storage, bucket, repoId).engine;
    await migrate(database);
    return database;
  }
  async function d1() {
    const database = openD1(env.DATABASE, bucket);
    await migrateD1(env.DATABASE, database);
    await env.DATABASE.batch(
      [...DIRECTORY_TABLES, ...REPO_TABLE_NAMES].map((table) => env.DATABASE.prepare(`DELETE FROM ${table}`)),
    );
    return database;
  }
  const repositories = async () =>
    new ServedRepositories(gitService(env, settingsOf(env)), { repoId, catalog: new Catalog(await objectDatabase()) });
  return contractTests({ expect: chai.expect, objectDatabase, d1, repositories })
    .get(name)()
    .then(
      () => null,
      (error) => error.stack,
    );
}
