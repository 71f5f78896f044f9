import { basename } from "node:path";
import { parseDocument } from "yaml";
import { readChecklist } from "./checklist.ts";
import { keyOf, keyOfText, keysIn, paragraphs, type Row } from "./item.ts";
import { readPriority } from "./priority.ts";
import { readStatus } from "./status.ts";

const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)/s;
/** Backlog.md marks where each of its sections starts and ends. */
const MARKER = /^<!-- [A-Z_:]+:(?:BEGIN|END) -->\n?/gm;
const NOT_TASKS = ["docs", "decisions", "milestones"];

export interface TextFile {
  name: string;
  text: string;
}

/**
 * These files are often invalid YAML, such as with an unquoted `@name`. This returns whatever the parser could still
 * read.
 */
export function settingsIn(text: string): Record<string, unknown> {
  const document = parseDocument(
    text.replace(/^(title:[ \t]*)([^'"|>\s].*: .*)$/m, (_, key, title) => key + JSON.stringify(title)),
    { schema: "failsafe" },
  );
  try {
    return Object(document.toJS());
  } catch {
    return {};
  }
}

export function isBacklogMdTask(text: string): boolean {
  const { id, title, status } = settingsIn(FRONT_MATTER.exec(text)?.[1] ?? "");
  return typeof title === "string" && typeof status === "string" && /-\d/.test(String(id));
}

/** A project may change its prefix or pad its numbers, and its older files still say `task-7`. */
function numberOf(id: string): string {
  return `number ${id.replace(/^\D*/, "").replace(/\b0+(?=\d)/g, "")}`;
}

function skipReasonOfFolder(folders: readonly string[]): Pick<Row, "skip" | "done"> | undefined {
  if (folders.includes("archive")) return { skip: "it is archived", done: true };
  if (folders.includes("completed")) return { skip: "it is completed", done: true };
  return folders.includes("drafts") ? { skip: "it is a draft" } : undefined;
}

/**
 * Returns the keys under which earlier releases imported this file. They read it as a checklist, with a task for each
 * open criterion.
 */
function criteriaOf({ name, text }: TextFile): Row["formerly"] {
  try {
    const open = readChecklist(text.replace(/\[[xX]\]/g, "[ ]"), name).filter(({ skip }) => !skip);
    return open.slice(0, 50).map(({ key }) => ({ key, source: basename(name) }));
  } catch {
    return undefined;
  }
}

function readTask(file: TextFile, done: readonly string[]): Row {
  const { name, text } = file;
  const folders = name.split("/").slice(0, -1);
  const own = folders.slice(
    Math.max(
      folders.findLastIndex((folder) => /^\.?backlog$/.test(folder)),
      folders.length - 3,
    ) + 1,
  );
  const [whole = "", frontMatter = ""] = FRONT_MATTER.exec(text) ?? [];
  const settings = settingsIn(frontMatter);
  const word = (key: string): string => (typeof settings[key] === "string" ? settings[key].trim() : "");
  const list = (key: string): string[] => [settings[key] ?? []].flat().filter((each) => typeof each === "string");
  const [id, title] = [word("id"), word("title")];
  const base = { key: keyOf(id), description: title || basename(name), after: [], line: 1, file: name };
  if (own.some((folder) => NOT_TASKS.includes(folder))) return { ...base, key: "", skip: "it is no task" };
  if (!id || !title) return { ...base, skip: "it has no id and title at its top" };

  const putAway = skipReasonOfFolder(own);
  const labels = /^draft/i.test(id) ? [] : [numberOf(id)];
  if (putAway) return { ...base, labels, ...putAway };
  const statusFields = readStatus(word("status"), done);
  if (statusFields.skip) return { ...base, labels, ...statusFields };
  const { priority, warnings = [] } = word("priority") ? readPriority(word("priority")) : {};
  const references = [...list("references"), ...list("documentation")];
  return {
    ...base,
    labels,
    priority,
    description: paragraphs(
      title,
      text.slice(whole.length).replace(MARKER, ""),
      references.length > 0 ? `References: ${references.join(", ")}` : "",
    ),
    after: keysIn(list("dependencies").join(",")),
    parent: word("parent_task_id") ? numberOf(word("parent_task_id")) : undefined,
    formerly: criteriaOf(file),
    warnings: [...(statusFields.warnings ?? []), ...warnings],
  };
}

/** Each file is one task, and its acceptance criteria are a part of its text. */
export function readBacklogMd(files: readonly TextFile[], done: readonly string[]): Row[] {
  const rows = files.map((file) => readTask(file, done));
  const labels = new Set(rows.flatMap((row) => row.labels ?? []));
  const taken = new Set<string>();
  return rows.map((row) => {
    const after = row.after.map((id) => (labels.has(numberOf(id)) ? numberOf(id) : id));
    if (row.skip) return row;
    // Two branches may each have given out the same id.
    const isTaken = taken.has(row.key);
    taken.add(row.key);
    if (!isTaken) return { ...row, after };
    const key = `${row.key}-${keyOfText(basename(row.file ?? "")).slice(-6)}`;
    return { ...row, after, key, warnings: [...(row.warnings ?? []), `another file has its id, so its key is ${key}`] };
  });
}
