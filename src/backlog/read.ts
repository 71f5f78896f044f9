import { basename, extname } from "node:path";
import { malformed, quote } from "../protocol/refusal.ts";
import { titleOf } from "../protocol/text.ts";
import { decodeText } from "../text-files/decode.ts";
import { isBacklogMdTask, readBacklogMd } from "./backlog-md.ts";
import { isBead, readBeads } from "./beads.ts";
import { readChecklist } from "./checklist.ts";
import { findHeader, readCsv } from "./csv.ts";
import type { Choices } from "./fields.ts";
import type { Format } from "./formats.ts";
import { isIssue, readIssues } from "./github.ts";
import { badLine, lineCount, normaliseLines, type Remarks, type Row } from "./item.ts";
import { readJsonRecords, recordsInside } from "./json-records.ts";
import { readPlain } from "./plain-json.ts";
import { keyedByNumber } from "./plan-numbers.ts";
import { type Origin, originOf } from "./source.ts";
import { readTaskMaster, tagsIn } from "./task-master.ts";
import { type OpenItem, openItems, withoutRepeats } from "./waits.ts";

export interface ReadOptions extends Partial<Choices> {
  format?: Format;
  /** Task Master's tags to read, or none for all. */
  tags?: string[];
  inOrder?: boolean;
  /** The root of the checkout of the repo that is imported into, if the command runs in one. */
  checkoutRoot?: string;
}

export interface Backlog {
  format: Format;
  origin: Origin;
  tasks: OpenItem[];
  skipped: { file?: string; id?: string; line: number; key: string; title: string; reason: string }[];
  /** What was not understood. A warning about the whole backlog has no line. */
  warnings: { file?: string; id?: string; line?: number; text: string }[];
  unused: string[];
}

const STARTS_AS_JSON = /^\s*(?:\{|\[\s*(?:\{|\]\s*$))/;
const HAS_CHECKBOX = /^\s*(?:[-*+•]|\d+[.)])?\s*\[[ xX]?\]/m;

export function textOf(bytes: Buffer, name: string): string {
  const text = normaliseLines(decodeText(bytes));
  if (!text.includes("\0")) return text;
  const line = lineCount(text.slice(0, text.indexOf("\0"))) + 1;
  throw badLine({ name, line }, "it is not text.", "Save it as UTF-8, and a spreadsheet as CSV.");
}

/** Detects the format. Every kind of JSON is "jsonl" here, and `rowsOf` tells them apart by their fields. */
function familyOf(text: string, name: string, choices: Choices): Format {
  const extension = extname(name).toLowerCase();
  if (STARTS_AS_JSON.test(text) || [".json", ".jsonl", ".ndjson"].includes(extension)) return "jsonl";
  if (isBacklogMdTask(text)) return "backlog-md";
  if ([".md", ".markdown"].includes(extension)) return "checklist";
  if ([".csv", ".tsv"].includes(extension) || choices.columns.length > 0) return "csv";
  const header = findHeader(text, choices);
  if (HAS_CHECKBOX.test(text) && (header?.known ?? 0) < 2) return "checklist";
  if (header) return "csv";
  throw malformed(
    "unknown_format",
    `${quote(name)} has no checkbox, no header with a title column, and no JSON.`,
    "A task's line reads: - [ ] api: Add the endpoint (after: schema). In a table, name the title's column with --column title=NAME.",
  );
}

function rowsOf(text: string, name: string, options: ReadOptions, remarks: Remarks): [Format, Row[]] {
  const { format: forced, columns = [], done = [], tags = [] } = options;
  const choices = { columns, done };
  const family = forced ?? familyOf(text, name, choices);
  if (family === "checklist") return [family, keyedByNumber(readChecklist(text, name))];
  if (family === "backlog-md") return [family, readBacklogMd([{ name, text }], done)];
  if (family === "csv") return [family, readCsv(text, name, choices, remarks)];

  const json = readJsonRecords(text, name);
  const [only] = json.records.length === 1 ? json.records : [];
  if (forced === "task-master" || (!forced && only && tagsIn(only).length > 0))
    return ["task-master", readTaskMaster(only, tags, { name, lineOf: json.lineOf, done })];
  const records = (only && recordsInside(only, json.lineOf)) ?? json.records;
  const isBeads = /(?:^|\/)\.beads\//.test(name) || records.some(isBead);
  const isGitHub = columns.length === 0 && records.length > 0 && records.every(isIssue);
  const format = forced ?? (isBeads ? "beads" : isGitHub ? "github" : "jsonl");
  if (format === "beads") return [format, readBeads(records, name, done)];
  return [
    format,
    format === "github" ? readIssues(records, name, remarks) : readPlain(records, name, choices, remarks),
  ];
}

export function backlogOf(format: Format, found: Row[], name: string, options: ReadOptions, remarks: Remarks): Backlog {
  const rows = withoutRepeats(found, name);
  const open = rows.filter(({ skip }) => !skip);
  const numbered = open.filter(({ labels, key }) => labels?.some((label) => /^t?\d/.test(label)) || /^t\d\d/.test(key));
  const isPlan = format === "checklist" && basename(name) === "tasks.md" && numbered.length > open.length / 2;
  if (isPlan && open.length > 1 && !options.inOrder)
    remarks.warnings.add("A task waits only for those that it names. To keep to the plan's order, use --in-order.");
  return {
    format,
    origin: originOf({ format, name, rows, isPlan, checkoutRoot: options.checkoutRoot }),
    tasks: openItems(rows, options),
    skipped: rows.flatMap(({ file, id, line, key, description, skip }) =>
      skip ? { file, id, line, key, title: titleOf(description), reason: skip } : [],
    ),
    warnings: [
      ...open.flatMap(({ file, id, line, warnings = [] }) => warnings.map((text) => ({ file, id, line, text }))),
      ...[...remarks.warnings].map((text) => ({ text })),
    ],
    unused: [...remarks.unused],
  };
}

export function readBacklog(bytes: Buffer, name: string, options: ReadOptions = {}): Backlog {
  const text = textOf(bytes, name);
  if (text.trim() === "") throw malformed("bad_backlog", `${quote(name)} is empty.`, "Check the path, then try again.");
  const remarks: Remarks = { unused: new Set(), warnings: new Set() };
  return backlogOf(...rowsOf(text, name, options, remarks), name, options, remarks);
}
