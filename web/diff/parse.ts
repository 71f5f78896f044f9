import { parsePatch, type StructuredPatchHunk } from "diff";
import { lfsChangeText } from "../../src/protocol/words/lfs.ts";
import type { Chunk } from "./highlight.ts";
import { chunkFor } from "./highlight.ts";

export interface Line {
  sign: " " | "+" | "-";
  before?: number;
  after?: number;
  text: string;
  /** It is the last of its file, and no newline ends it. */
  unended?: boolean;
  chunk: Chunk;
  /** Its place in the chunk. */
  at: number;
}

export interface Hunk {
  heading: string;
  /** The first line that it covers on each side. */
  before: number;
  after: number;
  lines: Line[];
}

export interface FileDiff {
  path: string;
  from?: string;
  status: "added" | "deleted" | "renamed" | "modified";
  /** What no line shows: modes, binary content, or a part that was left out. */
  notes: string[];
  hunks: Hunk[];
  added: number;
  removed: number;
}

export interface Diff {
  files: FileDiff[];
  /** The server stopped before the end. */
  isCut: boolean;
}

const CUT = /\n\\ The diff is over [^\n]*\n$/;
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const MODES: Record<string, string> = {
  100644: "plain file",
  100755: "executable",
  120000: "symbolic link",
  160000: "submodule",
};

function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  return name
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
}

function hunkOf(path: string, heading: string, { oldStart, newStart, lines: given }: StructuredPatchHunk): Hunk {
  const [oldSide, newSide] = [chunkFor(path), chunkFor(path)];
  const lines: Line[] = [];
  let [before, after] = [oldStart, newStart];
  for (const line of given) {
    const [sign, text] = [line[0], line.slice(1)];
    if (sign === "\\") (lines.at(-1) as Line).unended = true;
    else if (sign === "-") lines.push({ sign, before: before++, text, ...oldSide(text) });
    else if (sign === "+") lines.push({ sign, after: after++, text, ...newSide(text) });
    else {
      oldSide(text);
      lines.push({ sign: " ", before: before++, after: after++, text, ...newSide(text) });
    }
  }
  return { heading, before: oldStart, after: newStart, lines };
}

/** The library reads hunks, but not git's own headers. A line ends at "\n" alone, so no pattern here has the `m` flag. */
function fileOf(section: string): FileDiff {
  const start = section.indexOf("\n@@ ") + 1 || section.length;
  const [header, body] = [section.slice(0, start).split("\n"), section.slice(start)];
  const field = (name: string): string | undefined =>
    header.find((line) => line.startsWith(`${name} `))?.slice(name.length + 1);
  // Unless the file was renamed, this is the same name twice, whatever spaces it has.
  const names = field("diff --git") ?? "";
  const [from, to] = [field("rename from"), field("rename to")];
  const path = to ? unquote(to) : unquote(names.slice((names.length + 1) / 2)).slice("b/".length);

  const [created, deleted, oldMode] = [field("new file mode"), field("deleted file mode"), field("old mode")];
  const mode = created ?? deleted ?? field("new mode") ?? field("index")?.split(" ")[1] ?? "100644";
  const notes = [];
  if (oldMode) notes.push(`Mode changed from ${oldMode} (${MODES[oldMode]}) to ${mode} (${MODES[mode]}).`);
  else if (mode !== "100644") notes.push(`Mode ${mode} (${MODES[mode]}).`);
  if (field("Binary files")) notes.push("A binary file: its content is not shown.");
  else if (!body) notes.push(created || deleted ? "An empty file." : "No line has changed.");

  const headings = body.match(/(?<=^|\n)@@ [^\n]*/g) ?? [];
  const hunks = (parsePatch(body)[0]?.hunks ?? []).map((hunk, index) => hunkOf(path, headings[index] ?? "", hunk));
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const lfs = lfsChangeText(lines.map(({ sign, text }) => sign + text));
  if (lfs) notes.push(lfs);
  const count = (sign: string): number => lines.filter((line) => line.sign === sign).length;
  const status = created ? "added" : deleted ? "deleted" : from ? "renamed" : "modified";
  return { path, from: from && unquote(from), status, notes, hunks, added: count("+"), removed: count("-") };
}

export function parseDiff(text: string): Diff {
  const isCut = CUT.test(text);
  const sections = text ? text.split(/(?<=\n)(?=diff --git )/) : [];
  // Drop the truncated last file, so that it is not shown as if it were complete.
  return { files: (isCut ? sections.slice(0, -1) : sections).map(fileOf), isCut };
}

/** Every line of a text, as unchanged ones. */
export function linesOf(path: string, content: string): Line[] {
  const add = chunkFor(path);
  const texts = content ? content.replace(/\n$/, "").split("\n") : [];
  return texts.map((text, index) => ({ sign: " ", after: index + 1, text, ...add(text) }));
}

/** A file's changes among all of its other lines. `content` is the file afterwards. */
export function wholeFile({ path, hunks }: FileDiff, content: string): Line[] {
  const all = linesOf(path, content);
  const stretches: Line[][] = [];
  let [before, after] = [1, 1];
  function fillTo(end: number): void {
    stretches.push(all.slice(after - 1, end - 1).map((line, index) => ({ ...line, before: before + index })));
  }
  for (const hunk of hunks) {
    fillTo(hunk.after);
    stretches.push(hunk.lines);
    before = hunk.before + hunk.lines.filter(({ sign }) => sign !== "+").length;
    after = hunk.after + hunk.lines.filter(({ sign }) => sign !== "-").length;
  }
  fillTo(all.length + 1);
  const [oldSide, newSide] = [chunkFor(path), chunkFor(path)];
  return stretches.flat().map((line) => {
    const inOld = line.sign !== "+" && oldSide(line.text);
    return { ...line, ...(line.sign === "-" ? inOld : newSide(line.text)) };
  });
}

/** Whether a hunk may begin inside a string or a comment, and so get the wrong colours unless the whole file is read. */
export function needsContext({ status, hunks }: FileDiff): boolean {
  const mayEndOne = ({ text }: Line): boolean => /"""|'''|`|\*\/|-->/.test(text);
  return status !== "deleted" && hunks.some(({ after, lines }) => after > 1 && lines.some(mayEndOne));
}

/** The same changes, to be highlighted as parts of the whole file. */
export function inContext(file: FileDiff, content: string): FileDiff {
  const keyOf = ({ sign, before, after }: Line): string => `${sign}${after ?? before}`;
  const whole = new Map(wholeFile(file, content).map((line) => [keyOf(line), line]));
  const hunks = file.hunks.map((hunk) => ({
    ...hunk,
    lines: hunk.lines.map((line) => whole.get(keyOf(line)) ?? line),
  }));
  return { ...file, hunks };
}
