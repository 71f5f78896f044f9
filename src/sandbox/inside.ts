import type { Stats } from "node:fs";
import { lstat, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";

// A sandboxed command may replace a folder with a symlink. zz runs outside the sandbox, so it must never read, write or
// delete through such a link. These functions take a root that zz created, and a path relative to it.

function parentsOf(root: string, path: string): string[] {
  const names = path.split("/").slice(0, -1);
  return names.map((_, index) => join(root, ...names.slice(0, index + 1)));
}

/** Like `lstat`, but returns undefined if the path is missing, or if any of its parents is not a real directory. */
export async function statInside(root: string, path: string): Promise<Stats | undefined> {
  const look = (full: string): Promise<Stats | undefined> => lstat(full).catch(() => undefined);
  for (const parent of [root, ...parentsOf(root, path)]) if (!(await look(parent))?.isDirectory()) return undefined;
  return look(join(root, path));
}

/** Deletes whatever is at the path, turns each of its parents into a real directory, and returns the absolute path. */
export async function clearInside(root: string, path: string): Promise<string> {
  for (const parent of parentsOf(root, path)) {
    if ((await lstat(parent).catch(() => undefined))?.isDirectory()) continue;
    await rm(parent, { force: true });
    await mkdir(parent);
  }
  await rm(join(root, path), { recursive: true, force: true });
  return join(root, path);
}
