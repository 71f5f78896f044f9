import type { BlamedLine } from "../../engine/ports/git-log.ts";
import { GitError, gitText } from "../../git/run.ts";
import { checkOid } from "../../git-objects/ids.ts";
import { unquote } from "./log-diffs.ts";

function blamedIn(report: string): BlamedLine {
  const end = report.indexOf("\n\t");
  const [first = "", ...headers] = report.slice(0, end).split("\n");
  const header = (name: string): string | undefined =>
    headers.find((each) => each.startsWith(`${name} `))?.slice(name.length + 1);
  const [commit = "", line] = first.split(" ");
  const previous = header("previous");
  return {
    commit,
    path: unquote(header("filename") ?? ""),
    line: Number(line),
    text: report.slice(end + 2).trimEnd(),
    previous: previous ? { commit: previous.slice(0, 40), path: unquote(previous.slice(41)) } : null,
  };
}

/** The text of a line at `head`, and the commit that last changed it. Null if the file is shorter than that. */
export async function blameLine(dir: string, head: string, path: string, line: number): Promise<BlamedLine | null> {
  const args = ["-c", "core.quotePath=false", "blame", "--porcelain", `-L${line},${line}`, checkOid(head), "--", path];
  try {
    const report = await gitText(args, { cwd: dir, gitDir: "." });
    return blamedIn(report);
  } catch (error) {
    if (error instanceof GitError && /has only \d+ lines?$/m.test(error.stderr)) return null;
    throw error;
  }
}
