import { createHash } from "node:crypto";
import { lstatSync, mkdirSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { splitSlug } from "../protocol/names.ts";
import { malformed, quote, unavailable } from "../protocol/refusal.ts";
import { type RepoIdentity, repoKey } from "../sandbox/allowances.ts";
import type { Environment } from "../sandbox/environment.ts";
import { realPathOf } from "../sandbox/mounts.ts";

const CHOOSE_ANOTHER = "Set ZZ_WORK to a folder of your own, with no part of its path starting with a dot.";

/** Resolves the symlinks in a path whose last parts may not exist yet. */
function destinationOf(path: string): string {
  return realPathOf(path) ?? join(destinationOf(dirname(path)), basename(path));
}

/** Many tools skip or refuse whatever is below a dot folder, so a project's tests would fail there. */
function dotPartOf(path: string): string | undefined {
  return path.split(sep).find((part) => part.startsWith("."));
}

/** The folder that holds every working folder of a home. */
export function workRootOf(home: string, env: Environment, userHome: string): string {
  if (env.ZZ_WORK) {
    const chosen = destinationOf(resolve(env.ZZ_WORK));
    const part = dotPartOf(chosen);
    if (part === undefined) return chosen;
    const message = `ZZ_WORK leads through ${quote(part)}, and many projects' tests fail below a folder whose name starts with a dot.`;
    throw malformed("bad_work_folder", message, CHOOSE_ANOTHER);
  }
  const usual = [join(home, "work"), join(userHome, "zz-work")].map(destinationOf);
  return usual.find((path) => dotPartOf(path) === undefined) ?? sharedDiskFolder();
}

/** Any user can make a folder in /var/tmp, so one that is there already must be this user's own. */
function sharedDiskFolder(): string {
  const path = join(destinationOf("/var/tmp"), `zz-work-${process.getuid?.()}`);
  makeWorkFolder(path);
  const found = lstatSync(path);
  if (found.isDirectory() && found.uid === process.getuid?.()) return path;
  throw unavailable("bad_work_folder", `${path} belongs to another user.`, CHOOSE_ANOTHER);
}

export function makeWorkFolder(path: string): void {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw unavailable("bad_work_folder", `Can't make the working folder ${path}: ${code}.`, CHOOSE_ANOTHER);
  }
}

/**
 * Returns the folder that holds one repo's working folders. Its name includes a hash, since two servers or two owners
 * may each have a repo of the same name.
 */
export function repoFolderOf(workRoot: string, repo: RepoIdentity): string {
  const digest = createHash("sha256").update(repoKey(repo)).digest("hex").slice(0, 8);
  return join(workRoot, `${splitSlug(repo.slug).name}-${digest}`);
}
