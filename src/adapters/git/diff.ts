import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { launchGit } from "../../git/launcher.ts";
import { checkOid, EMPTY_TREE } from "../../git-objects/ids.ts";
import { pathProblem } from "../../protocol/names.ts";
import type { FileChange } from "../../protocol/nouns/changeset.ts";
import { malformed, quote } from "../../protocol/refusal.ts";

export const MAX_DIFF_BYTES = 32 * 1024 * 1024;

/** Limits how many git processes run at once when many reviewers ask for diffs. */
const limitConcurrency = pLimit(8);

/** A diff of this many characters may take many pages to read, and is slow to make. */
const LONG_DIFF = 256 * 1024;

/** The long diffs that are being read. Without this, each page would make the whole diff again. */
const longDiffs = new LRUCache<string, string>({
  maxSize: 2 * MAX_DIFF_BYTES,
  sizeCalculation: ({ length }) => length,
  ttl: 30_000,
  ttlAutopurge: true,
  updateAgeOnGet: true,
});
let timesForgotten = 0;

const STATUS_OF_LETTER: Record<string, FileChange["status"]> = { A: "added", D: "deleted" };

function diffArgs(base: string | null, head: string, format: string[]): string[] {
  const options = ["-r", "--find-renames", "--no-ext-diff", "--no-textconv", ...format];
  return ["-c", "core.quotePath=false", "diff-tree", ...options, checkOid(base ?? EMPTY_TREE), checkOid(head), "--"];
}

export async function changesBetween(dir: string, base: string | null, head: string): Promise<FileChange[]> {
  const output = (await launchGit(diffArgs(base, head, ["--name-status", "-z"]), { cwd: dir })).stdout.toString();
  const fields = output.split("\0").values();
  const next = (): string => fields.next().value ?? "";
  const changes: FileChange[] = [];
  for (let letter = next(); letter !== ""; letter = next()) {
    const path = next();
    if (letter.startsWith("R")) changes.push({ path: next(), status: "renamed", from: path });
    else changes.push({ path, status: STATUS_OF_LETTER[letter] ?? "modified" });
  }
  return changes;
}

/** Returns the path, and the other name of each file renamed into or out of it. Git needs both to detect the rename. */
async function withOtherNames(dir: string, base: string | null, head: string, given: string): Promise<string[]> {
  const path = given.replace(/\/$/, "");
  const problem = pathProblem(path);
  if (problem) throw malformed("bad_path", `The path ${quote(given)} ${problem}.`, "Give a path such as src/a.ts.");
  const inside = (name: string): boolean => name === path || name.startsWith(`${path}/`);
  const others = (await changesBetween(dir, base, head)).flatMap(({ path: to, from }) => {
    if (from === undefined || inside(from) === inside(to)) return [];
    return [inside(from) ? to : from];
  });
  return [path, ...others];
}

async function makeDiff(dir: string, base: string | null, head: string, path?: string): Promise<string> {
  const paths = path === undefined ? [] : await withOtherNames(dir, base, head, path);
  const args = [...diffArgs(base, head, ["--patch"]), ...paths];
  const { stdout: output } = await limitConcurrency(() => launchGit(args, { cwd: dir, maxBytes: MAX_DIFF_BYTES }));
  if (output.length > MAX_DIFF_BYTES) {
    const kept = output.toString("utf8", 0, output.lastIndexOf("\n", MAX_DIFF_BYTES) + 1);
    return `${kept}\\ The diff is over ${MAX_DIFF_BYTES} bytes, and the rest is left out. Ask for one path at a time.\n`;
  }
  return output.toString();
}

/** A unified diff. One that is too long ends at a whole line, followed by a line that says so. */
export async function unifiedDiff(dir: string, base: string | null, head: string, path?: string): Promise<string> {
  const key = JSON.stringify([dir, base, head, path]);
  const kept = longDiffs.get(key);
  if (kept !== undefined) return kept;
  const forgottenAtStart = timesForgotten;
  const diff = await makeDiff(dir, base, head, path);
  // A diff that was begun before a purge may hold what the purge removed.
  if (diff.length >= LONG_DIFF && timesForgotten === forgottenAtStart) longDiffs.set(key, diff);
  return diff;
}

export function forgetDiffs(): void {
  timesForgotten++;
  longDiffs.clear();
}
