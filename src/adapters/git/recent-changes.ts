import type { ChangedFiles } from "../../engine/ports/git-log.ts";
import { launchGit } from "../../git/launcher.ts";
import { checkOid } from "../../git-objects/ids.ts";
import type { FileChange } from "../../protocol/nouns/changeset.ts";

const LOG_BYTES = 4 * 1024 * 1024;
/** The id keeps a commit's first field from being empty when its message is. */
const FORMAT = "--format=%x00%H%B";
const ID_LENGTH = 40;

function changesIn(fields: string[]): FileChange[] {
  const changes: FileChange[] = [];
  for (let at = 0; at + 1 < fields.length; at += 2) {
    const [letter, path] = [(fields[at] as string).trim()[0], fields[at + 1] as string];
    if (letter === "R") changes.push({ status: "renamed", from: path, path: fields[++at + 1] as string });
    else changes.push({ status: letter === "A" ? "added" : letter === "D" ? "deleted" : "modified", path });
  }
  return changes;
}

/** See `GitLog.recentChanges`. Only exact renames are found, so git reads no file's content. */
export async function recentChanges(
  dir: string,
  from: string | null,
  to: string,
  limit: number,
): Promise<ChangedFiles[]> {
  const range = from === null ? checkOid(to) : `${checkOid(from)}..${checkOid(to)}`;
  const args = ["log", "-z", "--name-status", "-M100%", "--no-merges", "--root", FORMAT, `--max-count=${limit}`];
  const { stdout } = await launchGit([...args, range, "--"], { cwd: dir, maxBytes: LOG_BYTES });
  // No field is empty, so two NULs in a row come only between commits.
  const records = stdout.toString("utf8", 1, LOG_BYTES).split("\0\0").filter(Boolean);
  if (stdout.length > LOG_BYTES) records.pop();
  return records.map((record) => {
    const [header = "", ...fields] = record.split("\0");
    return { message: header.slice(ID_LENGTH).trim(), files: changesIn(fields) };
  });
}
