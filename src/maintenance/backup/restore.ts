import { existsSync } from "node:fs";
import { chmod, copyFile, readdir, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { needsDatabase } from "../../adapters/bucket/bucket.ts";
import { checkConnected, copyRepository } from "../../adapters/git/copy.ts";
import { rememberedUrl } from "../../adapters/home/database.ts";
import type { Home } from "../../adapters/home/home.ts";
import { moveHome } from "../../adapters/home/move.ts";
import { foldersIn } from "../../adapters/home/recovery.ts";
import { syncFolder } from "../../git/files.ts";
import { conflict, malformed } from "../../protocol/refusal.ts";
import { checkWritable, moveToBucket } from "../storage/move.ts";
import { countLfsObjects, DATABASE_FILE, type Manifest, readManifest } from "./manifest.ts";

export interface RestoreOptions {
  home: Home;
  from: string;
  /** The URL of an empty PostgreSQL database. Without it, the home gets SQLite. */
  database?: string;
  /** The URL of a bucket, which needs `database`. */
  storage?: string;
  signal?: AbortSignal;
}

/** If only the last step fails, the repos are on the home's disk, and `zz storage move` can take them from there. */
export async function restoreBackup({ storage, ...options }: RestoreOptions): Promise<Manifest> {
  if (storage === undefined) return restoreToDisk(options);
  if (options.database === undefined) throw needsDatabase();
  await checkWritable(storage);
  const manifest = await restoreToDisk(options);
  await rm((await moveToBucket(options, storage)).kept, { recursive: true });
  return manifest;
}

/** Fills an empty home from a backup, without changing the backup. If it fails, the home is left empty. */
async function restoreToDisk({ home, from, database, signal }: RestoreOptions): Promise<Manifest> {
  const dir = resolve(from);
  const manifest = await readManifest(dir);
  if (existsSync(home.database) || rememberedUrl(home) !== undefined || (await foldersIn(home.repos)).length > 0) {
    throw conflict(
      "home_not_empty",
      `The home ${home.path} has been used, and a restore writes over nothing.`,
      "Move that folder aside, or set ZZ_HOME to a new one.",
    );
  }
  const folders = await foldersIn(join(dir, "repos"));
  if (folders.length !== manifest.repos + manifest.shards) {
    throw malformed(
      "backup_damaged",
      `${dir} should hold ${manifest.repos + manifest.shards} repos and shards, and holds ${folders.length}.`,
      "Copy it again, or use another backup.",
    );
  }
  const lfsObjects = await countLfsObjects(join(dir, "repos"));
  if (lfsObjects < manifest.lfs_objects) {
    throw malformed(
      "backup_damaged",
      `${dir} should hold ${manifest.lfs_objects} LFS objects, and holds ${lfsObjects}.`,
      "Copy it again, or use another backup.",
    );
  }
  const draft = `${home.database}.restoring`;
  try {
    for (const folder of folders) {
      signal?.throwIfAborted();
      await copyRepository(join(dir, "repos", folder), join(home.repos, folder));
    }
    for (const folder of folders) await checkConnected(join(home.repos, folder));
    await copyFile(join(dir, DATABASE_FILE), draft);
    await chmod(draft, 0o600);
    await Promise.all([syncFolder(draft), syncFolder(home.repos)]);
    // Add the database last, so that an interrupted restore never lists a repo that is missing.
    await rename(draft, home.database);
    await syncFolder(dirname(home.database));
    if (database !== undefined) await rm((await moveHome(home, database)).kept);
    return manifest;
  } catch (error) {
    if (rememberedUrl(home) !== undefined) throw error;
    const state = (await readdir(dirname(home.database))).map((name) => join(dirname(home.database), name));
    const made = [
      ...folders.map((folder) => join(home.repos, folder)),
      ...state.filter((path) => path.startsWith(home.database)),
    ];
    for (const path of made) await rm(path, { recursive: true, force: true });
    throw error;
  }
}
