import { mkdirSync, rmdirSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Tree } from "./tree.ts";

/**
 * The lock is an empty folder, which git ignores. It is in the checkout, because the processes that use it may share no
 * other folder.
 */
export const LOCK = ".zz-board.lock";

const HEARTBEAT_MS = 1_000;
const ABANDONED_MS = 15_000;
const RETRY_MS = 15;

function attempt(act: () => void, expected: string): boolean {
  try {
    act();
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === expected) return false;
    throw error;
  }
}

const take = (lock: string): boolean => attempt(() => mkdirSync(lock), "EEXIST");
const release = (lock: string): boolean => attempt(() => rmdirSync(lock), "ENOENT");

function isAbandoned(lock: string): boolean {
  const stats = statSync(lock, { throwIfNoEntry: false });
  return stats !== undefined && Math.abs(Date.now() - stats.mtimeMs) > ABANDONED_MS;
}

/**
 * Removes a stale lock. A second lock guards this, or a slow process could remove the lock that a faster one has just
 * taken.
 */
function clearAbandoned(lock: string): void {
  const turn = `${lock}.clearing`;
  if (isAbandoned(turn)) release(turn);
  if (!isAbandoned(lock) || !take(turn)) return;
  if (isAbandoned(lock)) release(lock);
  release(turn);
}

/** Runs `work` while no other zz writes to this checkout's board files. */
export async function withLock<T>(tree: Tree, work: () => Promise<T> | T): Promise<T> {
  const lock = join(tree.root, LOCK);
  while (!take(lock)) {
    clearAbandoned(lock);
    await sleep(RETRY_MS);
  }
  const heartbeat = setInterval(() => attempt(() => utimesSync(lock, new Date(), new Date()), "ENOENT"), HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    release(lock);
  }
}
