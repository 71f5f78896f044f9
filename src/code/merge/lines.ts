import { diffArrays } from "diff";
import type { Versions } from "./match.ts";

/** A diff's time grows with the square of the number of changed lines. */
const MAX_CHANGED_LINES = 4000;

/** Lines `start` up to `end` of the base become `lines`. */
interface Edit {
  start: number;
  end: number;
  lines: string[];
}

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/**
 * Joins added text into one line by replacing its newlines with NUL, which `mergeLines` reverses. Otherwise a diff
 * could match its braces and blank lines with those around it. The text must not contain NUL.
 */
export function foldLines(text: string): string {
  const start = /^[ \t,\r]*\n/.exec(text)?.[0].length ?? 0;
  const end = Math.max(start, /\n[ \t]*$/.exec(text)?.index ?? text.length);
  return text.slice(0, start) + text.slice(start, end).replaceAll("\n", "\0") + text.slice(end);
}

const unfoldLines = (text: string): string => text.replaceAll("\0", "\n");

/**
 * Among repeated lines, an edit could be placed at several positions. Like git, take the last, and join edits that then
 * touch.
 */
function slideDown(base: string[], edits: Edit[]): Edit[] {
  const slid: Edit[] = [];
  for (const [index, edit] of edits.entries()) {
    const next = edits[index + 1];
    const limit = next?.start ?? base.length;
    const firstLine = (): string | undefined => (edit.start === edit.end ? edit.lines[0] : base[edit.start]);
    while ((edit.start === edit.end || edit.lines.length === 0) && edit.end < limit && firstLine() === base[edit.end]) {
      edit.lines.push(...edit.lines.splice(0, 1));
      edit.start++;
      edit.end++;
    }
    if (next?.start === edit.end) Object.assign(next, { start: edit.start, lines: edit.lines.concat(next.lines) });
    else slid.push(edit);
  }
  return slid;
}

function editsOf(base: string[], side: string[]): Edit[] | null {
  const changes = diffArrays(base, side, { maxEditLength: MAX_CHANGED_LINES });
  if (!changes) return null;
  const edits: Edit[] = [];
  let line = 0;
  for (const { added, removed, value } of changes) {
    const start = line;
    if (!added) line += value.length;
    if (!added && !removed) continue;
    const last = edits.at(-1);
    const lines = added ? value : [];
    if (last?.end === start) Object.assign(last, { end: line, lines: last.lines.concat(lines) });
    else edits.push({ start, end: line, lines: [...lines] });
  }
  return slideDown(base, edits);
}

/**
 * A three-way merge of lines by git's rule: edits that overlap or touch conflict unless they are equal. Returns null on
 * a conflict.
 */
export function mergeLines(texts: Versions<string>): string | null {
  if (texts.head === texts.proposal) return unfoldLines(texts.head);
  const base = linesOf(texts.base);
  const [head, proposal] = [editsOf(base, linesOf(texts.head)), editsOf(base, linesOf(texts.proposal))];
  if (!head || !proposal) return null;
  let merged = "";
  let last: Edit | undefined;
  for (const edit of [...head, ...proposal].sort((a, b) => a.start - b.start)) {
    const text = edit.lines.join("");
    if (!last || last.end < edit.start) merged += base.slice(last?.end ?? 0, edit.start).join("") + text;
    else if (last.start !== edit.start || last.end !== edit.end || last.lines.join("") !== text) return null;
    last = edit;
  }
  return unfoldLines(merged + base.slice(last?.end ?? 0).join(""));
}
