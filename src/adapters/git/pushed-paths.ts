import { launchGit } from "../../git/launcher.ts";
import { checkOid, EMPTY_TREE } from "../../git-objects/ids.ts";

/**
 * With rename detection off, both names are listed. The last option keeps `.gitmodules` from hiding a moved submodule.
 */
const NAMES = ["-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"];

async function namesFrom(dir: string, args: string[]): Promise<string[]> {
  return (await launchGit([...args, "--"], { cwd: dir })).stdout.toString().split("\0").filter(Boolean);
}

/** Every file that a commit has. */
export function filesAt(dir: string, commit: string): Promise<string[]> {
  return namesFrom(dir, ["ls-tree", "-r", "-z", "--name-only", checkOid(commit)]);
}

/**
 * Returns the paths that differ between `from` and `to`, and the paths that any commit in between changes, even if a
 * later one changes them back. A merge commit counts only for the files that differ from all its parents.
 */
export async function pushedPaths(dir: string, from: string | null, to: string): Promise<string[]> {
  const range = from ? `${checkOid(from)}..${checkOid(to)}` : checkOid(to);
  const [overall, byCommit] = await Promise.all([
    namesFrom(dir, ["diff-tree", ...NAMES, from ?? EMPTY_TREE, to]),
    namesFrom(dir, ["log", "--format=", "--root", "-c", ...NAMES, range]),
  ]);
  return [...new Set([...overall, ...byCommit])].sort();
}
