import type { CommitDiff, FileDiff, LineChange } from "../../engine/ports/git-log.ts";
import { exitOf, GitError, spawnGit } from "../../git/run.ts";
import { checkOid } from "../../git-objects/ids.ts";
import { textOf } from "../../git-objects/tree.ts";
import type { FileChange } from "../../protocol/nouns/changeset.ts";
import { HEADER, recordsIn } from "./log.ts";

const LARGEST_LOG_BYTES = 8 * 1024 * 1024;
// Git treats a file over the threshold as binary, and so never compares its lines.
const DIFF_LOG = ["-c", "core.bigFileThreshold=1m", "log", "--no-walk=unsorted", "--stdin", HEADER];
const DIFF_FLAGS = ["--root", "--diff-merges=first-parent", "-M", "-l200", "--raw", "--patch", "--unified=0"];
const STATUSES: Record<string, FileChange["status"]> = { A: "added", D: "deleted", R: "renamed" };
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

export function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  const bytes = name
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
  return textOf(bytes);
}

function filesIn(diff: string): FileDiff[] {
  const files: FileDiff[] = [];
  let [index, heading, isSampleAdded] = [-1, "", false];
  let hunk: LineChange | undefined;
  for (const line of diff.split("\n")) {
    if (line.startsWith(":")) {
      const [facts = "", ...names] = line.split("\t");
      const status = STATUSES[facts.split(" ")[4]?.[0] ?? ""] ?? "modified";
      const [from = "", path = from] = names.map(unquote);
      files.push({ path, status, ...(status === "renamed" && { from }), hunks: [] });
    } else if (line.startsWith("diff --git ")) {
      // Patches come in the order of the files. A file that changes its type has two patches.
      if (line !== heading) index++;
      [heading, hunk] = [line, undefined];
    } else if (line.startsWith("@@ ")) {
      const [, removed = 1, start, added = 1, within = ""] =
        /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@ ?(.*)/.exec(line) ?? [];
      hunk = { line: Number(start), added: Number(added), removed: Number(removed), within, sample: "" };
      isSampleAdded = false;
      files[index]?.hunks.push(hunk);
    } else if (hunk && !isSampleAdded && /^[+-]\s*\S/.test(line) && (line[0] === "+" || !hunk.sample)) {
      hunk.sample = line.slice(1).trim();
      isSampleAdded = line[0] === "+";
    }
  }
  return files;
}

/**
 * What each commit changed from its first parent. If the diffs are huge, returns only the first few, but at least one.
 */
export async function diffsOf(dir: string, commits: readonly string[]): Promise<CommitDiff[]> {
  if (commits.length === 0) return [];
  const input = `${commits.map(checkOid).join("\n")}\n`;
  const args = [...DIFF_LOG, ...DIFF_FLAGS];
  const child = spawnGit(args, { cwd: dir, gitDir: "." });
  const exit = exitOf(child, dir);
  const chunks: Buffer[] = [];
  let bytes = 0;
  child.stdout?.on("data", (chunk: Buffer) => {
    if (bytes > LARGEST_LOG_BYTES) return;
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > LARGEST_LOG_BYTES) child.kill();
  });
  child.stdin?.end(input);
  const { code, stderr } = await exit;
  const overflowed = bytes > LARGEST_LOG_BYTES;
  if (code !== 0 && !overflowed) throw new GitError(args, code, stderr);
  const records = recordsIn(Buffer.concat(chunks).toString());
  const isCut = overflowed && records.length === 1;
  return (overflowed && !isCut ? records.slice(0, -1) : records).map(([commit, diff]) => ({
    ...commit,
    files: filesIn(isCut ? diff.slice(0, diff.lastIndexOf("\n") + 1) : diff),
    isCut,
  }));
}
