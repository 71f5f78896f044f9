import { hash } from "node:crypto";
import type { BacklogTask } from "../protocol/operations/backlog.ts";
import { malformed, quote, type Refusal } from "../protocol/refusal.ts";

export interface Item {
  key: string;
  description: string;
  after: string[];
  priority?: number;
  not_before?: string;
  paths?: string[];
  decompose?: boolean;
}

/** A regular expression that fails after "not", "no longer" and the like, as in "This is not blocked by #1". */
export const NOT_NEGATED = String.raw`(?<!(?:\b(?:not|never|nothing|no longer)|n['’]t)[ *_]{1,4}(?:(?:be|been|being|yet|longer|[a-z]{2,12}ly)[ *_]{1,4}){0,2})`;

/** Where something is in a file. */
export interface Place {
  name: string;
  line: number;
}

/** One record of a file. */
export interface Row extends Item {
  line: number;
  /** Set when a folder is read. */
  file?: string;
  /** What its tracker calls it, such as `#12`. Reports use this in place of the line, as an export may be one line. */
  id?: string;
  /** Why it is not imported. */
  skip?: string;
  /** True if it is finished, so nothing has to wait for it. */
  done?: boolean;
  /** Other names by which rows of the same backlog refer to it. Several rows may share one. */
  labels?: string[];
  /** The rows that wait for it. */
  blocks?: string[];
  /** The row that it is a part of. */
  parent?: string;
  /** A plan marks it as one that can run beside its neighbours. */
  parallel?: boolean;
  formerly?: BacklogTask["formerly"];
  /** What was not understood, and what was done about that. */
  warnings?: string[];
}

/** What a reader notices about the backlog as a whole. */
export interface Remarks {
  /** Columns or fields that held something, and were not read. */
  unused: Set<string>;
  warnings: Set<string>;
}

export function badLine({ name, line }: Place, cause: string, hint = "Correct that line, then try again."): Refusal {
  return malformed("bad_backlog", `${quote(name)}, line ${line}: ${cause}`, hint);
}

export function lineCount(text: string): number {
  return text.split("\n").length - 1;
}

/** Removes any byte order mark, and converts line endings to LF. */
export function normaliseLines(text: string): string {
  return text.replace(/^\ufeff+/, "").replace(/\r\n?/g, "\n");
}

export function paragraphs(...parts: (string | null | undefined)[]): string {
  return parts
    .map((part) => normaliseLines(part ?? "").trim())
    .filter(Boolean)
    .join("\n\n");
}

export function section(heading: string, text: string | null | undefined): string {
  return text?.trim() ? `${heading}:\n${text}` : "";
}

export function commentText(author: string | null | undefined, text: string | null | undefined): string {
  return section(author ? `Comment by ${author}` : "Comment", text);
}

export function keyOf(name: string): string {
  return name.trim().replace(/^#/, "").normalize().toLowerCase();
}

/** Makes a key from an item's text, so that the item is recognised wherever it moves in the file. */
export function keyOfText(description: string): string {
  return `text-${hash("sha1", keyOf(description).replace(/\s+/g, " ")).slice(0, 12)}`;
}

export function keysIn(list: string): string[] {
  return list
    .split(/[,;|\n]|\s+(?=#)/)
    .map(keyOf)
    .filter(Boolean);
}
