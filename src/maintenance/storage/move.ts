import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { bind, bindingIn, storeKey } from "../../adapters/bucket/binding.ts";
import { needsDatabase } from "../../adapters/bucket/bucket.ts";
import { abandonedPlaces } from "../../adapters/bucket/cache-place.ts";
import { Catalog, removeFolders } from "../../adapters/bucket/catalog.ts";
import { openBucket, openBucketStorage } from "../../adapters/bucket/open.ts";
import { type DiskFolder, uploadFolder } from "../../adapters/bucket/uploading.ts";
import { checkConnected, copyRepository, rawRefsOf } from "../../adapters/git/copy.ts";
import { readKey } from "../../adapters/home/credentials.ts";
import { openHomeDatabase, rememberedUrl } from "../../adapters/home/database.ts";
import type { Home } from "../../adapters/home/home.ts";
import { keptName, moveHome } from "../../adapters/home/move.ts";
import { purgeStateIn } from "../../adapters/home/purging.ts";
import { foldersIn } from "../../adapters/home/recovery.ts";
import { isListenedTo } from "../../adapters/postgres/in-use.ts";
import type { Database, Sql } from "../../adapters/sql/database.ts";
import { BUCKET_TABLE_NAMES } from "../../adapters/sql/table-names.ts";
import { syncFolder, writeSynced } from "../../git/files.ts";
import { conflict, missing, type Refusal } from "../../protocol/refusal.ts";

export interface Move {
  home: Home;
  /** The URL of a PostgreSQL, for a home that has yet to use it. */
  database?: string;
  signal?: AbortSignal;
}

export interface Moved {
  repos: number;
  shards: number;
  /** What is left where the repos were: a folder, or a bucket. */
  kept: string;
}

function inUse(): Refusal {
  return conflict(
    "home_in_use",
    "Something else is using this database.",
    "Stop every `zz serve` and `zz work`, then move it again.",
  );
}

function unfinishedPurge(folder: string): Refusal {
  return conflict(
    "purge_unfinished",
    `A purge of ${folder} was cut off.`,
    "Run the same `zz purge` again, and then move.",
  );
}

function counts(folders: readonly { root: string | null }[]): Pick<Moved, "repos" | "shards"> {
  const shards = folders.filter(({ root }) => root !== null).length;
  return { repos: folders.length - shards, shards };
}

const OWNED_FOLDERS = `
  SELECT folder, NULL AS root, default_branch, version FROM repos
  UNION ALL SELECT shards.folder, repos.folder, default_branch, version FROM shards JOIN repos ON repos.id = repo_id
  ORDER BY root NULLS FIRST, folder`;

/** The repos and their shards, each with all that a write would change. */
async function ownedFolders({ repos }: Home, database: Database): Promise<DiskFolder[]> {
  const rows = await database.read((sql) => sql.all<Omit<DiskFolder, "dir" | "refs">>(OWNED_FOLDERS));
  const folders: DiskFolder[] = [];
  for (const row of rows) {
    const dir = join(repos, row.folder);
    if (purgeStateIn(dir) !== "none") throw unfinishedPurge(row.folder);
    // `zz doctor` names a shard whose folder is lost, there as here.
    if (row.root === null || existsSync(dir)) folders.push({ ...row, dir, refs: [...(await rawRefsOf(dir))] });
  }
  return folders;
}

async function withDatabase<T>({ home, database: url }: Move, work: (database: Database) => Promise<T>): Promise<T> {
  const database = await openHomeDatabase(home, url);
  try {
    if (await database.read(isListenedTo)) throw inUse();
    return await work(database);
  } finally {
    await database.close();
  }
}

export async function checkWritable(url: string): Promise<void> {
  const bucket = await openBucket(url);
  await bucket.put("health", Buffer.alloc(0)).finally(() => bucket.close());
}

/** Moves a home's repos into a bucket, and first its SQLite into PostgreSQL. If it fails, they are on the disk as before. */
export async function moveToBucket(move: Move, url: string): Promise<Moved> {
  const { home, signal } = move;
  if (!move.database && rememberedUrl(home) === undefined) throw needsDatabase();
  await checkWritable(url);
  if (existsSync(home.database) && rememberedUrl(home) === undefined) await moveHome(home, move.database as string);
  return withDatabase(move, async (database) => {
    const bound = await database.read(bindingIn);
    if (bound)
      throw conflict("already_moved", `The repos are in ${bound.url} already.`, "Start each server with: zz serve");
    const folders = await ownedFolders(home, database);
    // A move that was cut off may have left some. They give up their names, and a sweep deletes their files.
    await database.write((sql) =>
      Promise.all([sql.run(removeFolders(database.dialect)), sql.run("UPDATE git_folders SET folder = id")]),
    );
    const bucket = await openBucket(url);
    try {
      for (const folder of folders) {
        signal?.throwIfAborted();
        await uploadFolder({ database, bucket }, folder);
      }
      if (JSON.stringify(await ownedFolders(home, database)) !== JSON.stringify(folders)) throw inUse();
      const binding = await storeKey(bucket, (await readKey(home)) ?? undefined);
      await database.write(async (sql) => {
        if (await isListenedTo(sql)) throw inUse();
        await bind(sql, binding);
      });
    } finally {
      bucket.close();
    }
    const kept = keptName(home.repos);
    await rename(home.repos, kept);
    await rm(home.secretKey, { force: true });
    return { ...counts(folders), kept };
  });
}

async function catalogStamp(sql: Sql): Promise<string> {
  const unfinished = await sql.get<{ folder: string }>(
    "SELECT folder FROM git_folders WHERE journal IS NOT NULL AND removed_ms IS NULL",
  );
  if (unfinished) throw unfinishedPurge(unfinished.folder);
  return JSON.stringify(await sql.all("SELECT id, version, removed_ms FROM git_folders ORDER BY id FOR UPDATE"));
}

/** Brings a bucket's repos onto this home's disk. The database stays where it is, and the bucket's files are left alone. */
export function moveToDisk(move: Move): Promise<Moved> {
  const { home, signal } = move;
  const notInBucket = missing(
    "nothing_to_move",
    "This home's repos are not in a bucket.",
    "Set ZZ_DATABASE to the servers' database.",
  );
  if (!move.database && rememberedUrl(home) === undefined) throw notInBucket;
  return withDatabase(move, async (database) => {
    const binding = await database.read(bindingIn);
    if (!binding) throw notInBucket;
    // A move that was cut off, in either direction, may have left some.
    if ((await foldersIn(home.repos)).length > 0) await rename(home.repos, keptName(home.repos));
    const before = await database.write(catalogStamp);
    const { repositories, key, close } = await openBucketStorage({ home, database, binding });
    try {
      const folders = (await new Catalog(database).list()).filter(({ isMade }) => isMade);
      for (const { folder, root } of folders) {
        signal?.throwIfAborted();
        const [git, to] = [repositories.open(folder), join(home.repos, folder)];
        await git.withLargeObjects(root === null ? "all" : [], () => copyRepository(git.dir, to));
        await checkConnected(to);
      }
      await rm(home.secretKey, { force: true });
      await writeSynced(home.secretKey, key, 0o600);
      await Promise.all([home.path, home.repos, dirname(home.secretKey)].map(syncFolder));
      await database.write(async (sql) => {
        if ((await catalogStamp(sql)) !== before || (await isListenedTo(sql))) throw inUse();
        for (const table of BUCKET_TABLE_NAMES) await sql.run(`DELETE FROM ${table}`);
      });
      for (const place of abandonedPlaces(home.path)) await rm(place, { recursive: true, force: true });
      return { ...counts(folders), kept: binding.url };
    } finally {
      await close();
    }
  });
}
