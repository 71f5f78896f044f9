import { quote } from "../protocol/refusal.ts";
import {
  badLine,
  commentText,
  keyOf,
  keyOfText,
  keysIn,
  type Place,
  paragraphs,
  type Remarks,
  type Row,
} from "./item.ts";
import { readPriority } from "./priority.ts";
import { plainName, readStatus } from "./status.ts";
import { readTime } from "./time.ts";

/** What a column or a JSON field may be called, best first. */
const NAMES = {
  key: ["key", "issuekey", "id", "taskid", "issueid", "number"],
  title: ["title", "summary", "task", "taskname", "subject", "name"],
  description: ["description", "body", "text", "details", "notes"],
  comment: ["comment", "comments"],
  after: ["after", "dependson", "dependencies", "depends", "deps", "blockedby", "inwardissuelinkblocks"],
  blocks: ["blocks", "blocking", "outwardissuelinkblocks"],
  parent: ["parentkey", "parent", "parentid", "parentissue"],
  priority: ["priority", "prio"],
  status: ["status", "state"],
  category: ["statuscategory"],
  resolution: ["resolution"],
  done: ["done", "completed", "closed", "completedat"],
  archived: ["archived", "archivedat", "canceled", "cancelled", "deleted", "deletedat"],
  not_before: ["notbefore", "deferuntil"],
};
export type Field = keyof typeof NAMES;
export const FIELDS = Object.keys(NAMES) as Field[];

/**
 * These fields may have several columns, as in Jira's exports. For any other field, the column with the best-ranked
 * name is used.
 */
const REPEATED: Field[] = ["description", "comment", "after", "blocks", "archived"];
/** Columns that zz does not read, and that clearly don't hold the title. */
const NO_TITLE =
  /^(?:owner|assignee|assignedto|reporter|author|labels?|tags?|type|issuetype|due|duedate|created|updated|estimate|points|sprint|milestone|project|url|)$/;

const MEANINGS = new Map(FIELDS.flatMap((field) => NAMES[field].map((name, rank) => [name, { field, rank }] as const)));
const YES = /^(?:true|yes|y|x|1|✓|✔|\d{4}-\d\d-\d\d.*|.*\d:\d\d.*)$/i;
const NO = /^(?:false|no|n|0|)$/i;
const NOTHING = /^(?:[-–—]|#?n\/a|na|nan|null|none)$/i;
/** Jira starts a comment with its time and its author's id. */
const COMMENT_START = /^[^;\n]*\d:\d\d[^;\n]*;[^;\n]*;/;

/** The values of `--column` and `--done`. */
export interface Choices {
  /** What columns mean, by their names. */
  columns: [Field, string][];
  /** Statuses that mean finished. */
  done: string[];
}

export const NO_CHOICES: Choices = { columns: [], done: [] };

export function meaningOf(name: string, { columns }: Choices = NO_CHOICES): { field: Field; rank: number } | undefined {
  const chosen = columns.find(([, column]) => plainName(column) === plainName(name));
  return chosen ? { field: chosen[0], rank: -1 } : MEANINGS.get(plainName(name));
}

/** Refuses a table whose titles may be in a column that zz does not know, and a chosen column that is not there. */
export function checkColumns(names: readonly string[], place: Place, choices: Choices, remarks: Remarks): void {
  const listed = [...new Set(names)].slice(0, 12).map(quote).join(", ");
  const absent = choices.columns.find(([, column]) => !names.some((name) => plainName(name) === plainName(column)));
  if (absent) throw badLine(place, `there is no column ${quote(absent[1])}.`, `The columns start with ${listed}.`);
  const fields = new Set(names.map((name) => meaningOf(name, choices)?.field));
  const hasUnknown = names.some((name) => !meaningOf(name, choices) && !NO_TITLE.test(plainName(name)));
  if (!fields.has("title") && (hasUnknown || !fields.has("description")))
    throw badLine(
      place,
      `zz can't tell which column has the title. They start with ${listed}.`,
      "Name it with --column title=NAME, and likewise any key, status, priority and after.",
    );
  const isTranslated = hasUnknown && choices.columns.length > 0;
  if (isTranslated && !fields.has("key"))
    remarks.warnings.add(
      "No column is read as the key, so a reworded row is a new task. Name one with --column key=NAME.",
    );
  if (isTranslated && !fields.has("status") && !fields.has("done"))
    remarks.warnings.add("No column is read as the status, so every row is open. Name one with --column status=NAME.");
}

type Values = [name: string, value: string][];
type Found = Partial<Record<Field, string[]>>;

function sortByField(values: Values, choices: Choices, unused?: Set<string>): Found & { keys: string[] } {
  const found: Found & { keys: string[] } = { keys: [] };
  const filled = values
    .map(([name, value]) => ({ name, value: value.trim(), ...meaningOf(name, choices) }))
    .filter(({ value, field }) => value !== "" && (field === "title" || field === "key" || !NOTHING.test(value)))
    .sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
  for (const { name, value, field } of filled) {
    if (field === "key") found.keys.push(keyOf(value));
    else if (!field || (found[field] && !REPEATED.includes(field))) unused?.add(name);
    else found[field] = [...(found[field] ?? []), value];
  }
  return found;
}

function keyIn({ keys, title = [], description = [] }: ReturnType<typeof sortByField>): string {
  return keys[0] || keyOfText(paragraphs(...title, ...description));
}

function statusFieldsIn(found: Found, place: Place, choices: Choices): Pick<Row, "skip" | "done" | "warnings"> {
  const one = (field: Field): string => found[field]?.[0] ?? "";
  const [status, category] = [readStatus(one("status"), choices.done), readStatus(one("category"), [])];
  if (status.skip) return status;
  if (category.done) return { skip: `its status is ${(one("status") || one("category")).toLowerCase()}`, done: true };
  if (readStatus(one("resolution"), []).done)
    return { skip: `its resolution is ${one("resolution").toLowerCase()}`, done: true };
  if (found.archived?.some((value) => !NO.test(value))) return { skip: "it has been put away", done: true };
  if (YES.test(one("done"))) return { skip: "it is done", done: true };
  if (!NO.test(one("done")))
    throw badLine(place, `${quote(one("done"))} does not say whether it is done: use yes or no.`);
  // A known status category overrides a custom status, which then needs no warning.
  return found.category && !category.warnings ? {} : status;
}

/** A task from named values. */
export function readFields(values: Values, place: Place, choices: Choices, remarks: Remarks): Row {
  const found = sortByField(values, choices, remarks.unused);
  const text = paragraphs(...(found.title ?? []), ...(found.description ?? []));
  if (text === "") throw badLine(place, "it has neither a title nor a description.");
  // Some exports give only the number of comments.
  const comments = (found.comment ?? []).filter((comment) => !/^\d+$/.test(comment));
  const [key, unchosen] = [keyIn(found), keyIn(sortByField(values, NO_CHOICES))];
  const row: Row = {
    key,
    description: paragraphs(text, ...comments.map((comment) => commentText(null, comment.replace(COMMENT_START, "")))),
    after: keysIn(found.after?.join(",") ?? ""),
    blocks: keysIn(found.blocks?.join(",") ?? ""),
    parent: found.parent && keyOf(found.parent[0] as string),
    labels: found.keys.slice(1),
    formerly: unchosen === key || unchosen === keyOfText("") ? undefined : [{ key: unchosen }],
    line: place.line,
    ...statusFieldsIn(found, place, choices),
  };
  if (row.skip) return row;
  const { priority, warnings = [] } = found.priority ? readPriority(found.priority[0] as string) : {};
  const not_before = found.not_before && readTime(found.not_before[0] as string, place);
  return { ...row, priority, not_before, warnings: [...(row.warnings ?? []), ...warnings] };
}
