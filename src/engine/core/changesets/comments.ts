import { closest } from "fastest-levenshtein";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import { malformed, quote } from "../../../protocol/refusal.ts";
import { counted } from "../../../protocol/text.ts";
import type { Git } from "../../ports/git.ts";

const MAX_COMPARED_CHARACTERS = 300;
const NEWLINE = 0x0a;
/** A larger file is not read just to count its lines, and a comment may be on any of them. */
const LARGEST_COUNTED_BYTES = 32 * 1024 * 1024;

/** Counts a file's lines. Returns null if the commit has no file at that path. */
async function linesAt(git: Git, commit: string | null, path: string): Promise<number | null> {
  const entry = commit && (await git.entryAt(commit, path));
  if (!entry || entry.mode === "40000") return null;
  // A diff shows a submodule as one line.
  if (entry.mode === "160000") return 1;
  if (((await git.objectSize(entry.oid)) ?? 0) > LARGEST_COUNTED_BYTES) return Infinity;
  const content = await git.readBlob(entry.oid);
  let lines = content.length > 0 && content.at(-1) !== NEWLINE ? 1 : 0;
  for (let at = content.indexOf(NEWLINE); at >= 0; at = content.indexOf(NEWLINE, at + 1)) lines++;
  return lines;
}

/** Refuses a comment on a file or line that doesn't exist. For a deleted file, the old version's lines count. */
export async function checkComments(
  git: Git,
  { id, base, head, write_set }: Changeset,
  comments: readonly { path: string; line: number }[],
): Promise<void> {
  const hint = `Nothing was sent. \`zz review ${id} --full\` shows the change.`;
  const lengths = new Map<string, number | null>();
  for (const { path, line } of comments) {
    const lines =
      lengths.get(path) ??
      (await linesAt(git, head, path)) ??
      (write_set.includes(path) ? await linesAt(git, base, path) : null);
    lengths.set(path, lines);
    if (lines === null) {
      const nearest = write_set.length > 0 && closest(path.slice(0, MAX_COMPARED_CHARACTERS), write_set);
      const guess = nearest ? ` The nearest path that it changes is ${quote(nearest)}.` : "";
      throw malformed("invalid_comment", `${id} has no file ${quote(path)} to comment on.${guess}`, hint);
    }
    // Line 1 is allowed in an empty file, so that the file itself can be commented on.
    if (line > Math.max(lines, 1)) {
      const message = `A comment is on line ${line} of ${quote(path)}, which has ${counted(lines, "line")} in ${id}.`;
      throw malformed("invalid_comment", message, hint);
    }
  }
}
