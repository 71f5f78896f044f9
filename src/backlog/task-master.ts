import * as z from "zod";
import { malformed, quote } from "../protocol/refusal.ts";
import { keyOf, paragraphs, type Row, section } from "./item.ts";
import { type JsonRecord, type LineOf, OptionalText, parseRecord } from "./json-records.ts";
import { readPriority } from "./priority.ts";
import { readStatus } from "./status.ts";

/** The tag of the tasks in a file that has no tags. */
const MAIN_TAG = "master";

const Id = z.union([z.string(), z.number()]).transform(String);
const Subtask = z.object({
  id: Id,
  title: z.string().trim().min(1),
  description: OptionalText,
  details: OptionalText,
  teststrategy: OptionalText,
  status: OptionalText,
  dependencies: z.array(Id).nullish(),
});
type Subtask = z.infer<typeof Subtask>;
const Task = Subtask.extend({ priority: Id.nullish(), subtasks: z.array(z.record(z.string(), z.unknown())).nullish() });

interface Tag {
  name: string;
  /** Where its tasks are in the file. */
  path: string[];
  tasks: JsonRecord["fields"][];
}

function tasksIn(value: unknown): JsonRecord["fields"][] | undefined {
  const { tasks } = Object(value);
  return Array.isArray(tasks) && tasks.every((task) => "id" in Object(task)) ? tasks : undefined;
}

/** The lists of tasks in Task Master's `tasks.json`. There are none if the file is something else. */
export function tagsIn({ fields }: JsonRecord): Tag[] {
  const untagged = tasksIn(fields);
  const tagged = Object.entries(fields).flatMap(([name, value]) => {
    const tasks = tasksIn(value);
    return tasks ? [{ name, path: [name, "tasks"], tasks }] : [];
  });
  return "title" in fields
    ? []
    : [...(untagged ? [{ name: MAIN_TAG, path: ["tasks"], tasks: untagged }] : []), ...tagged];
}

function bodyOf({ description, details, teststrategy }: Subtask): string {
  return paragraphs(description, section("Details", details), section("Test strategy", teststrategy));
}

function subtaskText(number: string, subtask: Subtask, isOpen: boolean): string {
  if (!isOpen) return `- [x] ${number} ${subtask.title} (${subtask.status})`;
  const after = subtask.dependencies?.length ? `\nAfter: ${subtask.dependencies.join(", ")}` : "";
  return `- [ ] ${number} ${subtask.title}${after}\n${bodyOf(subtask)}`.trimEnd().replace(/\n(?=.)/g, "\n  ");
}

interface Reading {
  name: string;
  lineOf: LineOf;
  done: readonly string[];
}

/**
 * A task and its subtasks become one task. Subtasks that are finished, or whose task is skipped, are reported as
 * skipped.
 */
function readTask(tag: Tag, index: number, { name, lineOf, done }: Reading): Row[] {
  const keyFor = (id: string): string => keyOf(tag.name === MAIN_TAG ? id : `${tag.name}/${id}`);
  const path = [...tag.path, index];
  const line = lineOf(path);
  const task = parseRecord(Task, { fields: tag.tasks[index] ?? {}, line }, name);
  const subtasks = (task.subtasks ?? []).map((fields, at) => {
    const line = lineOf([...path, "subtasks", at]);
    const subtask = parseRecord(Subtask, { fields: { id: at + 1, ...fields }, line }, name);
    const number = subtask.id.includes(".") ? subtask.id : `${task.id}.${subtask.id}`;
    return { subtask, line, number, isOpen: !readStatus(subtask.status ?? "", done).skip };
  });
  const statusFields = readStatus(task.status ?? "", done);
  const { priority, warnings = [] } = task.priority ? readPriority(task.priority) : {};
  // Among a subtask's dependencies, a bare number is another subtask of the same task.
  const outside = subtasks
    .flatMap(({ subtask, isOpen }) => (isOpen ? (subtask.dependencies ?? []) : []))
    .filter((id) => id.includes("."));
  const row: Row = {
    key: keyFor(task.id),
    id: `task ${keyFor(task.id)}`,
    description: paragraphs(
      task.title,
      bodyOf(task),
      section(
        "Subtasks",
        subtasks.map(({ number, subtask, isOpen }) => subtaskText(number, subtask, isOpen)).join("\n"),
      ),
    ),
    after: [...(task.dependencies ?? []), ...outside].map(keyFor),
    labels: subtasks.filter(({ isOpen }) => isOpen).map(({ number }) => keyFor(number)),
    priority,
    line,
    ...statusFields,
    warnings: [...(statusFields.warnings ?? []), ...warnings],
  };
  const apart = subtasks.filter(({ isOpen }) => !isOpen || row.skip);
  return [
    row,
    ...apart.map(({ subtask, line, number, isOpen }) => ({
      key: keyFor(number),
      id: `task ${keyFor(number)}`,
      description: subtask.title,
      after: [],
      line,
      done: !isOpen || row.done,
      skip: isOpen ? `it is a subtask of a task that is ${task.status}` : "it is a subtask that is over",
    })),
  ];
}

/**
 * A new tag often starts as a copy of another. Each copied task is skipped, and waits for it are redirected to the
 * original.
 */
function withoutCopies(rows: Row[]): Row[] {
  const firsts = new Map<string, Row>();
  const renamed = new Map<string, string>();
  const kept = rows.map((row) => {
    const name = `${row.key.replace(/.*\//, "")} ${row.description.split("\n", 1)[0]}`;
    const first = row.skip ? row : (firsts.get(name) ?? row);
    if (first === row) return row.skip ? row : (firsts.set(name, row).get(name) as Row);
    for (const other of [row.key, ...(row.labels ?? [])]) renamed.set(other, first.key);
    return { ...row, skip: "another tag has the same task" };
  });
  return kept.map((row) => ({ ...row, after: row.after.map((key) => renamed.get(key) ?? key) }));
}

/** With `chosen`, reads only those tags. */
export function readTaskMaster(record: JsonRecord | undefined, chosen: readonly string[], reading: Reading): Row[] {
  const tags = record ? tagsIn(record) : [];
  const names = tags.map(({ name }) => name);
  const absent = chosen.find((tag) => !names.includes(tag));
  if (tags.length === 0)
    throw malformed(
      "bad_backlog",
      `${quote(reading.name)} has no list of tasks.`,
      "Task Master keeps its own in .taskmaster/tasks/tasks.json.",
    );
  if (absent !== undefined)
    throw malformed(
      "bad_backlog",
      `${quote(reading.name)} has no tag ${quote(absent)}.`,
      `It has: ${names.map(quote).join(", ")}`,
    );
  const wanted = tags.filter(({ name }) => chosen.length === 0 || chosen.includes(name));
  return withoutCopies(wanted.flatMap((tag) => tag.tasks.flatMap((_, index) => readTask(tag, index, reading))));
}
