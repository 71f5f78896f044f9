import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { exitOf, GitError, gitText, spawnGit } from "../../../git/run.ts";
import { checkOid } from "../../../git-objects/ids.ts";

const MOST_TRACED = 500;

/** Calls `each` for every object that `tips` reach and `without` don't, with one of its paths if it has any. */
export async function eachObjectIn(
  dir: string,
  { tips, without }: { tips: readonly string[]; without: readonly string[] },
  each: (oid: string, path: string) => void,
): Promise<void> {
  const args = ["rev-list", "--objects", "--stdin"];
  const child = spawnGit(args, { cwd: dir, gitDir: "." });
  const exit = exitOf(child, dir);
  child.stdin?.end([...tips, ...without.map((oid) => `^${oid}`)].map((line) => `${line}\n`).join(""));
  const lines = createInterface({ input: child.stdout as Readable });
  lines.on("line", (line) => each(line.slice(0, 40), line.slice(41)));
  const { code, stderr } = await exit;
  if (code !== 0) throw new GitError(args, code, stderr);
}

/** Maps each commit below `tip` that added any of these blobs to the blobs' paths in it, newest first. */
export async function commitsThatAdded(
  dir: string,
  tip: string,
  blobs: readonly string[],
): Promise<Map<string, string[]>> {
  const commits = new Map<string, string[]>();
  if (blobs.length === 0) return commits;
  const wanted = blobs.slice(0, MOST_TRACED).map(checkOid);
  const shape = ["--format=%H", "--raw", "-z", "--root", "--no-abbrev", "--no-renames", "--diff-merges=first-parent"];
  const args = ["log", ...shape, ...wanted.map((oid) => `--find-object=${oid}`), checkOid(tip), "--"];
  const fields = (await gitText(args, { cwd: dir, gitDir: "." })).split("\0");
  let commit = "";
  for (let at = 0; at < fields.length; at++) {
    // A change is ":MODE MODE BEFORE AFTER STATUS" and then its path. Any other field starts a commit.
    const field = (fields[at] as string).trim();
    if (!field.startsWith(":")) commit = field;
    else {
      const path = fields[++at] as string;
      if (wanted.includes(field.split(" ")[3] as string)) commits.set(commit, [...(commits.get(commit) ?? []), path]);
    }
  }
  return commits;
}
