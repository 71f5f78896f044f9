import { lstat, realpath } from "node:fs/promises";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { quote } from "../../protocol/refusal.ts";

/** Follows every link in `path`, whose end need not exist yet. Null if a link leads nowhere. */
async function follow(path: string): Promise<string | null> {
  const real = await realpath(path).catch(() => null);
  if (real !== null) return real;
  if (await lstat(path).catch(() => null)) return null;
  const parent = await follow(dirname(path));
  return parent && join(parent, basename(path));
}

/** Returns `path` with its symlinks resolved. Throws unless that is inside `folder`, and outside `.git`. */
export async function confine(folder: string, path: string): Promise<string> {
  if (path.includes("\0")) throw new Error("A path can't hold a NUL.");
  const root = await realpath(folder);
  const real = await follow(resolve(root, path));
  if (real === null) throw new Error(`${quote(path)} goes through a link that leads nowhere.`);
  const steps = relative(root, real).split(sep);
  if (steps[0] === "..") throw new Error(`${quote(path)} is outside the working folder.`);
  if (steps.some((step) => step.toLowerCase() === ".git"))
    throw new Error(`${quote(path)} is one of git's own files. Run git instead.`);
  return real;
}
