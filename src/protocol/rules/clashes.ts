import { conflict } from "../refusal.ts";
import { startOf } from "../text.ts";

const VALUE_SHOWN = 200;

/** A field that someone else changed after it was read. */
export interface Clash {
  /** The keys that lead to it. */
  path: string[];
  now: unknown;
}

type Fields = Record<string, unknown>;

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function fieldOf(fields: unknown, key: string): unknown {
  return isFields(fields) && Object.hasOwn(fields, key) ? fields[key] : undefined;
}

/** Deep equality that ignores key order, and treats null and undefined as equal. */
function isSame(one: unknown, other: unknown): boolean {
  if (Array.isArray(one) && Array.isArray(other))
    return one.length === other.length && one.every((item, index) => isSame(item, other[index]));
  if (isFields(one) && isFields(other))
    return Object.keys({ ...one, ...other }).every((key) => isSame(fieldOf(one, key), fieldOf(other, key)));
  return (one ?? null) === (other ?? null);
}

/**
 * Returns the fields in which saving `change` would overwrite someone else's edit. Their current value differs both
 * from the one that was read and from the new one. Objects are compared field by field, and lists as a unit.
 */
export function clashesOf(was: unknown, now: unknown, change: object): Clash[] {
  return Object.entries(change).flatMap(([key, next]): Clash[] => {
    const [read, current] = [fieldOf(was, key), fieldOf(now, key)];
    if (isFields(next))
      return clashesOf(read, current, next).map((clash) => ({ ...clash, path: [key, ...clash.path] }));
    return next === undefined || isSame(read, current) || isSame(next, current) ? [] : [{ path: [key], now: current }];
  });
}

/** Refuses a change that would overwrite a concurrent edit. Without `was`, nothing is checked. */
export function checkNoClash(subject: string, was: object | undefined, now: object, change: object): void {
  const clashes = was ? clashesOf(was, now, change) : [];
  if (clashes.length === 0) return;
  const values = clashes.map(({ path, now }) => {
    const value = JSON.stringify(now ?? null);
    return `${path.join(".")} is now ${value.length > VALUE_SHOWN ? `${startOf(value, VALUE_SHOWN)}…` : value}`;
  });
  throw conflict(
    "changed_meanwhile",
    `${subject} changed after you read it: ${values.join("; ")}.`,
    "Nothing was saved. Read it as it is now, and make your change to that.",
  );
}
