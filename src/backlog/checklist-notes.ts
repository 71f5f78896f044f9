import { quote } from "../protocol/refusal.ts";
import { badLine, type Item, keysIn, normaliseLines, type Place, type Row } from "./item.ts";
import { readPriority } from "./priority.ts";
import { readTime } from "./time.ts";

// The notes at the end of a checklist's line, such as `(after: a, b)`.

const NAMES = String.raw`(?:after|priority|not[ _-]before|paths|decompose)\s*:`;
const LAST_NOTE = new RegExp(String.raw`(?<!\\)\(\s*(${NAMES}[^()]*)\)\.?$`, "i");
const NEXT_SETTING = new RegExp(String.raw`[,;]\s*(?=${NAMES})`, "i");
const NOTE_START = new RegExp(String.raw`(\\?)(\(\s*${NAMES})`, "gi");

/** Characters that would end a path or its note are percent-encoded. */
const NOT_IN_PATH = /[%,;()\s]/g;

function formatPath(path: string): string {
  return path.replace(NOT_IN_PATH, (sign) => Buffer.from(sign).toString("hex").toUpperCase().replace(/../g, "%$&"));
}

function readPaths(list: string): string[] {
  const decoded = (signs: string): string => Buffer.from(signs.replaceAll("%", ""), "hex").toString();
  // A comma between braces is part of a glob.
  return list.split(/,(?![^{]*\})/).flatMap((path) => path.trim().replace(/(?:%[0-9A-F]{2})+/g, decoded) || []);
}

function readYes(word: string, place: Place): boolean {
  if (/^(?:yes|true|no|false)$/i.test(word)) return /^[yt]/i.test(word);
  throw badLine(place, `${quote(word)} is neither yes nor no.`);
}

/** Takes the notes off the end of a line. */
export function readNotes(line: string, place: Place): Omit<Row, "key" | "line"> {
  const item: Omit<Row, "key" | "line"> = { description: line.trim(), after: [] };
  for (let note = LAST_NOTE.exec(item.description); note; note = LAST_NOTE.exec(item.description)) {
    item.description = item.description.slice(0, note.index).trimEnd();
    for (const setting of (note[1] as string).split(NEXT_SETTING)) {
      const value = setting.slice(setting.indexOf(":") + 1).trim();
      if (/^after/i.test(setting))
        item.after.unshift(...keysIn(value.replace(/`/g, "").replace(/\s+(?:and\s+)?/g, ",")));
      else if (/^priority/i.test(setting)) Object.assign(item, readPriority(value));
      else if (/^paths/i.test(setting)) item.paths = readPaths(value);
      else if (/^decompose/i.test(setting)) item.decompose = readYes(value, place);
      else item.not_before = readTime(value, place);
    }
  }
  item.description = item.description.replace(NOTE_START, (_, escaped: string, start: string) => {
    if (escaped) return start;
    // A misplaced wait is refused, because ignoring it would let work start too soon. Other notes are often just text.
    if (/after|before/i.test(start))
      throw badLine(
        place,
        `${quote(start)} must end the line, with its closing bracket.`,
        "Move it there. If it is only text, put a backslash before it.",
      );
    item.warnings = [...(item.warnings ?? []), `${quote(start)} does not end the line, so it is read as text`];
    return start;
  });
  return item;
}

function formatItem({ key, description, after, priority, not_before, paths = [], decompose }: Item): string {
  const [title = "", ...rest] = normaliseLines(description).trim().split("\n");
  const first = [
    "- [ ]",
    key && `${key}:`,
    title.replace(NOTE_START, "$1\\$2"),
    after.length > 0 && `(after: ${after.join(", ")})`,
    priority && `(priority: ${priority})`,
    not_before && `(not before: ${not_before})`,
    paths.length > 0 && `(paths: ${paths.map(formatPath).join(", ")})`,
    decompose && "(decompose: yes)",
  ];
  return `${[first.filter(Boolean).join(" "), ...rest.map((line) => line && `  ${line}`)].join("\n")}\n`;
}

export function formatChecklist(items: readonly Item[]): string {
  return items.map(formatItem).join("");
}
