import { some } from "../text.ts";
import { headline } from "./plain.ts";

type Tree = Record<string, unknown>;

/** Each value that a change sets, by its key with dots. A list is one value. */
export function assignmentsOf(change: object, prefix = ""): [key: string, value: unknown][] {
  return Object.entries(change).flatMap(([key, value]): [string, unknown][] =>
    value?.constructor === Object ? assignmentsOf(value as Tree, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}

function assignmentText([key, value]: [string, unknown]): string {
  const items = Array.isArray(value) ? value : [value];
  if (value === null || items.length === 0) return `clear ${key}`;
  const isShort = items.every((item) => typeof item !== "object" && headline(String(item)) === String(item));
  return isShort ? `set ${key} to ${some(items.map(String))}` : `change ${key}`;
}

/** What a change of settings does, in a line. It names every key, but leaves out a value that is long. */
export function changeText(change: object): string {
  return assignmentsOf(change).map(assignmentText).join("; ");
}
