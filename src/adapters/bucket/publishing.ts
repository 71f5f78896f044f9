import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { RefMove } from "../../engine/ports/git.ts";
import { runGit } from "../../git/run.ts";
import { listStored, packAgain } from "../git/erase/storage.ts";
import { type CachedFolder, type Copy, type Holding, positionOf } from "./cached-folder.ts";
import { isInPack, packFolderOf, packPaths, packsIn } from "./cached-packs.ts";
import { cacheChanged } from "./changes.ts";
import type { StoredFile } from "./folder-state.ts";
import { inTurns } from "./in-turns.ts";
import { upload } from "./transfer.ts";

const PAUSE_MS = 25;

/** Git leaves a commit that it signs as a loose object, and only packs are published. */
async function packLooseObjects(dir: string): Promise<void> {
  if (!readdirSync(join(dir, "objects")).some((name) => name.length === 2)) return;
  const loose = [...(await listStored(dir))].flatMap(([path, oids]) => (path.endsWith(".idx") ? [] : oids));
  if (loose.length > 0) await packAgain(dir, new Set(loose));
  await runGit(["prune-packed"], { cwd: dir, gitDir: "." });
}

/** Callers who want the same pack share its upload. */
function uploadOnce({ origin, dir }: CachedFolder, copy: Copy, name: string): Promise<StoredFile> {
  const known = copy.uploads.get(name);
  if (known) return known;
  const uploading = upload(origin.bucket, copy, { kind: "pack", name }, packPaths(packFolderOf(dir), name));
  copy.uploads.set(name, uploading);
  uploading.catch(() => copy.uploads.delete(name));
  return uploading;
}

async function whilePaused(cached: CachedFolder, copy: Copy): Promise<void> {
  while (copy.isPaused) {
    await sleep(PAUSE_MS);
    if ((await cached.refresh()) !== copy) throw cacheChanged();
  }
}

/**
 * Adds uploaded files to the catalog and, in the same transaction, moves refs if all are at their `from`. `uploadAll` is
 * called again if a sweep may have deleted its files.
 */
export async function commitUploads(
  cached: CachedFolder,
  copy: Copy,
  uploadAll: () => Promise<StoredFile[]>,
  moves: readonly RefMove[] = [],
): Promise<{ added: StoredFile[]; version: number; moved: boolean }> {
  for (;;) {
    await whilePaused(cached, copy);
    const added = await uploadAll();
    if (added.length + moves.length === 0) return { added, version: copy.version, moved: true };
    const done = await cached.origin.catalog.commit(positionOf(copy), added, moves);
    if (done) return { added, ...done };
    if ((await cached.refresh()) !== copy) throw cacheChanged();
  }
}

/**
 * Refuses unless each object is in a published pack, or in one of `more`. Git has just said that they exist, but someone may
 * have begun to empty the cache since, and nothing may be acknowledged that went with it.
 */
export function checkHas(holding: Holding, oids: readonly string[], more: readonly string[] = []): void {
  const [own] = holding.at(-1) as Holding[number];
  const newestFirst = holding
    .flatMap(([{ dir }, { packs }]) => [...packs.keys()].map((name) => ({ dir, name })))
    .reverse();
  const packs = [...more.map((name) => ({ dir: own.dir, name })), ...newestFirst];
  if (oids.every((oid) => packs.some(({ dir, name }) => isInPack(dir, name, oid)))) return;
  // The next refresh builds them anew, from whatever is intact.
  for (const [cached] of holding) cached.copy = undefined;
  throw cacheChanged();
}

/**
 * Makes every object of a copy durable, and moves refs. It takes them all, whoever wrote them, since git lets a new
 * object refer to any that is on disk. Returns false if a ref was not at its `from`.
 */
export async function publish(holding: Holding, moves: readonly RefMove[]): Promise<boolean> {
  const [cached, copy] = holding.at(-1) as Holding[number];
  await packLooseObjects(cached.dir);
  async function uploadAll(): Promise<StoredFile[]> {
    if (cached.copy !== copy) throw cacheChanged();
    const names = packsIn(cached.dir).filter((name) => !copy.packs.has(name));
    checkHas(
      holding,
      moves.flatMap(({ to }) => to ?? []),
      names,
    );
    return inTurns(names, (name) => uploadOnce(cached, copy, name));
  }
  const { added, version, moved } = await commitUploads(cached, copy, uploadAll, moves);
  for (const { name, bytes } of added) {
    if (copy.uploads.delete(name) && !copy.packs.has(name)) copy.packs.set(name, { bytes, version });
  }
  return moved;
}
