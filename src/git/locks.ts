import { lstatSync, readlinkSync, rmSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { unlessMissing } from "./files.ts";
import { gitThatWrote, type Liveness, ownerIn } from "./liveness.ts";

/** Where its maker's fate can't be known, age decides. Git holds a ref's lock for one write; a push or repack is long. */
const STALE_LOCK_MS = 30_000;
const STALE_WORK_MS = 60 * 60_000;

const REF_LOCK = /^(refs\/.*|HEAD|packed-refs)\.lock$|^packed-refs\.new$/;

/** A link whose target names its holder, so that both appear at once. */
export const UPKEEP_LOCK = "zz-upkeep.lock";

/** What a process that is killed leaves in each of a repo's folders, besides the locks below `refs`. */
const LEFTOVERS: Record<string, RegExp> = {
  ".": /\.lock$|^packed-refs\.new$|^zz-(incoming|merge)-/,
  objects: /^tmp_objdir-/,
  "objects/pack": /^\.?tmp[_-]/,
  "objects/info/commit-graphs": /^tmp_|\.lock$/,
};

function makerOf(dir: string, path: string, isLink: boolean, atMs: number): Liveness {
  // A ref's name says nothing of who locked it, however much it looks like one of zz's own files.
  if (REF_LOCK.test(relative(dir, path))) return gitThatWrote(dir, "ref lock", atMs);
  const name = basename(path);
  if (!isLink) return ownerIn(name) ?? (name.startsWith("zz-") ? "unknown" : gitThatWrote(dir, "other", atMs));
  const owner = ownerIn(readlinkSync(path)) ?? "unknown";
  // A repack outlives the zz that started it.
  return owner === "dead" && gitThatWrote(dir, "other", Date.now()) === "alive" ? "alive" : owner;
}

/** Removes a lock or temporary file of the repo in `dir`, unless a live process may hold it. True if it did. */
export function removeIfAbandoned(dir: string, path: string): boolean {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found) return false;
  const maker = makerOf(dir, path, found.isSymbolicLink(), found.ctimeMs);
  const staleMs = found.isFile() && /\.(lock|new)$/.test(path) ? STALE_LOCK_MS : STALE_WORK_MS;
  if (maker === "alive" || (maker === "unknown" && Date.now() - found.mtimeMs <= staleMs)) return false;
  // Its holder may have finished while we looked, and another have taken the name.
  const now = lstatSync(path, { throwIfNoEntry: false });
  if (now?.ino !== found.ino || now.ctimeMs !== found.ctimeMs) return false;
  rmSync(path, { recursive: true, force: true });
  return true;
}

/** Clears a repo of all that dead processes left in it, and gives the paths. */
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
