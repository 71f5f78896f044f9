import { existsSync, lstatSync } from "node:fs";
import { readFile, rename, rm, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "../../engine/ports/storage.ts";
import { syncFolder, unlessMissing, writeSynced } from "../../git/files.ts";
import { hostedFolder, objectPath } from "../../git/lfs/folder.ts";
import { OWNER } from "../../git/liveness.ts";
import { conflict, type Refusal } from "../../protocol/refusal.ts";
import { removeObjects, type Stored } from "../git/erase/storage.ts";
import { removeIfAbandoned, UPKEEP_LOCK } from "../git/locks.ts";

const JOURNAL_FILE = "zz-purge.json";
const PURGE_LOCK = "zz-purge.lock";
const LOCK_PAUSE_MS = 50;

export type PurgeState = "none" | "running" | "cut_off";

/** What a purge needs of the place where a repo and its shards are kept. Only one exists for a repo at a time. */
export interface Eraser {
  /** What an unfinished purge has noted, or null if there is none. */
  readJournal(): Promise<string | null>;
  writeJournal(text: string | null): Promise<void>;
  /** Refuses, inside a transaction, if another purge has taken over. */
  checkTurn(db: Session): Promise<void>;
  /** Durably removes objects from the files in `stored`, unless `isUnused` finds that a ref has come to need one. */
  removeObjects(
    folder: string,
    stored: Stored,
    unwanted: ReadonlySet<string>,
    isUnused: () => Promise<boolean>,
  ): Promise<boolean>;
  removeLargeObjects(oids: readonly string[]): Promise<void>;
  /** Deletes whatever still holds objects that have been removed. */
  removeCopies(): Promise<void>;
}

export function purgeRunning(): Refusal {
  return conflict("purge_running", "Another purge of this repo is under way.", "Try again once it has ended.");
}

export function purgeStateIn(dir: string): PurgeState {
  if (!existsSync(join(dir, JOURNAL_FILE))) return "none";
  const lock = join(dir, PURGE_LOCK);
  removeIfAbandoned(dir, lock);
  return lstatSync(lock, { throwIfNoEntry: false }) ? "running" : "cut_off";
}

function eraserOf(repos: string, dir: string): Eraser {
  const journal = join(dir, JOURNAL_FILE);
  return {
    readJournal: () => unlessMissing(readFile(journal, "utf8")),
    async writeJournal(text) {
      await rm(text === null ? journal : `${journal}.new`, { force: true });
      if (text !== null) {
        await writeSynced(`${journal}.new`, text, 0o600);
        await rename(`${journal}.new`, journal);
      }
      await syncFolder(dir);
    },
    // A live process never loses its lock, and a disk has only the one copy.
    checkTurn: async () => {},
    removeCopies: async () => {},
    removeObjects: (folder, ...rest) => removeObjects(join(repos, folder), ...rest),
    async removeLargeObjects(oids) {
      for (const path of oids.map((oid) => objectPath(hostedFolder(dir), oid))) {
        await rm(path, { force: true });
        await syncFolder(dirname(path));
      }
    },
  };
}

async function tryLock(dir: string, name: string): Promise<boolean> {
  removeIfAbandoned(dir, join(dir, name));
  try {
    await symlink(OWNER, join(dir, name));
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

/**
 * Runs `work` under the purge and upkeep locks. Two purges would remove each other's new commits, and a repack would
 * move objects that the purge has listed.
 */
export async function withDiskEraser<T>(
  repos: string,
  root: string,
  signal: AbortSignal,
  work: (eraser: Eraser) => Promise<T>,
): Promise<T> {
  const dir = join(repos, root);
  if (!(await tryLock(dir, PURGE_LOCK))) throw purgeRunning();
  try {
    while (!(await tryLock(dir, UPKEEP_LOCK))) await sleep(LOCK_PAUSE_MS, undefined, { signal });
    return await work(eraserOf(repos, dir)).finally(() => rm(join(dir, UPKEEP_LOCK), { force: true }));
  } finally {
    await rm(join(dir, PURGE_LOCK), { force: true });
  }
}
