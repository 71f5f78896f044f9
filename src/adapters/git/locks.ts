import { lstatSync, readlinkSync, rmSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { unlessMissing } from "../../git/files.ts";
import { gitThatWrote, type Liveness, ownerIn } from "../../git/liveness.ts";

/**
 * When zz can't tell whether a file's creator is alive, it goes by the file's age. Git holds a ref's lock for one
 * write, but a push or a repack can take a long time.
 */
const STALE_LOCK_MS = 30_000;
const STALE_WORK_MS = 60 * 60_000;

const REF_LOCK = /^(refs\/.*|HEAD|packed-refs)\.lock$|^packed-refs\.new$/;

/** A symbolic link whose target names the holder, so that the lock and its holder's name are created atomically. */
export const UPKEEP_LOCK = "zz-upkeep.lock";

/** The files that a killed process may leave in each folder of a repo, apart from the locks under `refs`. */
const LEFTOVERS: Record<string, RegExp> = {
  ".": /\.lock$|^packed-refs\.new$|^zz-(incoming|merge)-/,
  objects: /^tmp_objdir-/,
  "lfs/objects": /^incoming-/,
  "objects/pack": /^\.?tmp[_-]/,
  "objects/info/commit-graphs": /^tmp_|\.lock$/,
};

function livenessOfCreator(dir: string, path: string, isLink: boolean, atMs: number): Liveness {
  // A ref's lock is named after the ref, not its holder, even if the name looks like one of zz's own files.
  if (REF_LOCK.test(relative(dir, path))) return gitThatWrote(dir, "ref lock", atMs);
  const name = basename(path);
  if (!isLink) return ownerIn(name) ?? (name.startsWith("zz-") ? "unknown" : gitThatWrote(dir, "other", atMs));
  const owner = ownerIn(readlinkSync(path)) ?? "unknown";
  // A repack keeps running after the zz process that started it has died.
  return owner === "dead" && gitThatWrote(dir, "other", Date.now()) === "alive" ? "alive" : owner;
}

/** Removes a lock or temporary file of the repo in `dir`, unless a live process may hold it. Returns true if it did. */
export function removeIfAbandoned(dir: string, path: string): boolean {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found) return false;
  const creator = livenessOfCreator(dir, path, found.isSymbolicLink(), found.ctimeMs);
  const staleMs = found.isFile() && /\.(lock|new)$/.test(path) ? STALE_LOCK_MS : STALE_WORK_MS;
  if (creator === "alive" || (creator === "unknown" && Date.now() - found.mtimeMs <= staleMs)) return false;
  // The holder may have released the file during the check, and another process may have created it again.
  const now = lstatSync(path, { throwIfNoEntry: false });
  if (now?.ino !== found.ino || now.ctimeMs !== found.ctimeMs) return false;
  rmSync(path, { recursive: true, force: true });
  return true;
}

/** Removes everything that dead processes left in a repo, and returns the paths. */
export async function clearAbandoned(dir: string): Promise<string[]> {
  const named = async (folder: string, pattern: RegExp, recursive = false): Promise<string[]> =>
    ((await unlessMissing(readdir(join(dir, folder), { recursive }))) ?? [])
      .filter((name) => pattern.test(name))
      .map((name) => join(dir, folder, name));
  const found = await Promise.all([
    named("refs", /\.lock$/, true),
    ...Object.entries(LEFTOVERS).map(([folder, pattern]) => named(folder, pattern)),
  ]);
  return found.flat().filter((path) => removeIfAbandoned(dir, path));
}
