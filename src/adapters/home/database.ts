import { randomUUID } from "node:crypto";
import {
  closeSync,
  existsSync,
  fsyncSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { conflict, unavailable } from "../../protocol/refusal.ts";
import type { Database } from "../sql/database.ts";
import { migrate } from "../sql/migrations.ts";
import { selectRepos } from "../sql/repos.ts";
import { openSqlite } from "../sqlite/sqlite.ts";
import { sealStoredCredentials } from "./credentials.ts";
import type { Home } from "./home.ts";
import { openHome } from "./home.ts";

const SAMPLED_REPOS = 20;

/** The URL of the PostgreSQL that this home uses, if it uses one. It may hold a password. */
export function rememberedUrl(home: Home): string | undefined {
  try {
    return readFileSync(home.databaseUrl, "utf8").trim();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    throw unavailable("bad_home", `Can't read ${home.databaseUrl}: ${code}.`, "Run zz as the user who owns this home.");
  }
}

export function saveUrl({ databaseUrl }: Home, url: string): void {
  // Use a random name, since servers on other machines share this folder and may have the same process id.
  const draft = `${databaseUrl}.${randomUUID()}`;
  writeFileSync(draft, `${url}\n`, { mode: 0o600, flush: true });
  renameSync(draft, databaseUrl);
  const folder = openSync(dirname(databaseUrl), "r");
  fsyncSync(folder);
  closeSync(folder);
}

/** Loads the driver on demand, so that a home on SQLite never has to load it. */
export async function openPostgres(url: string): Promise<Database> {
  return (await import("../postgres/postgres.ts")).openPostgres(url);
}

export async function migrated(home: Home, database: Database, then?: () => Promise<void>): Promise<Database> {
  try {
    await migrate(database);
    await then?.();
    await sealStoredCredentials(home, database);
    return database;
  } catch (error) {
    await database.close();
    throw error;
  }
}

/** Refuses a database whose repos are not the ones in this home's folder. */
async function checkBelongsHere(home: Home, database: Database): Promise<void> {
  if (await database.read((sql) => sql.get("SELECT url FROM bucket"))) return;
  const hasFolders = readdirSync(home.repos, { withFileTypes: true }).some(
    (owner) => owner.isDirectory() && owner.name.includes("@") && readdirSync(join(home.repos, owner.name)).length > 0,
  );
  const repos = await database.read((sql) => selectRepos(sql, "ORDER BY id LIMIT ?", SAMPLED_REPOS));
  if (repos.length === 0 ? !hasFolders : repos.some(({ folder }) => existsSync(join(home.repos, folder)))) return;
  throw conflict(
    "wrong_database",
    repos.length === 0
      ? `That database knows none of the repos in ${home.repos}.`
      : `That database's repos are not in ${home.repos}.`,
    "Check the URL, and that ZZ_HOME is the folder that every server of that database shares.",
  );
}

/** Opens the PostgreSQL at `url`, and saves that URL in the home. With no `url`, uses the saved one, or else SQLite. */
export async function openHomeDatabase(home: Home, url?: string): Promise<Database> {
  const known = rememberedUrl(home);
  if (url !== undefined && url !== known) {
    if (known === undefined && existsSync(home.database)) {
      throw conflict(
        "home_uses_sqlite",
        `The home ${home.path} keeps its data in SQLite.`,
        "Move it into PostgreSQL first, with: zz database move URL",
      );
    }
    const database = await openPostgres(url);
    return migrated(home, database, async () => {
      await checkBelongsHere(home, database);
      saveUrl(home, url);
    });
  }
  if (known !== undefined) return migrated(home, await openPostgres(known));
  const database = await openSqlite(home.database);
  if (rememberedUrl(home) === undefined) return migrated(home, database);
  // The home was moved to PostgreSQL while this process waited for the SQLite file.
  await database.close();
  return openHomeDatabase(home);
}

/** ZZ_DATABASE, unless the home has a SQLite file. The variable may then be set for a move that is yet to come. */
export function databaseForLocalUse(home: string): string | undefined {
  const url = process.env.ZZ_DATABASE || undefined;
  return url && !existsSync(openHome(home).database) ? url : undefined;
}
