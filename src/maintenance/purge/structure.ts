import * as z from "zod";
import { operations } from "../../protocol/operations/registry.ts";

// Entries and rows are searched with no list of their fields. So values that must not change are recognised by their
// shape, or because they appear in the operations' schemas.

const SHAPES: [RegExp, string][] = [
  [/^[a-z][a-z-]*-[0-9a-f]{10}$/, "an id"],
  [/^[0-9a-f]{40}$/, "a commit's id"],
  [/^\d{4}-\d\d-\d\dT[\d:.]+Z$/, "a time"],
];

/** Matches a field's name, in snake case or camel case. Any other key was chosen by a user. */
const FIELD_NAME = /^[a-z]+(?:_[a-z]+|[A-Z][a-z]+)*$/;

let vocabulary: Set<string> | undefined;

/** Every field's name, and every fixed value such as a state. */
export function ownWords(): Set<string> {
  if (vocabulary) return vocabulary;
  const words = new Set<string>();
  const override = ({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void => {
    for (const word of [jsonSchema.const, ...(jsonSchema.enum ?? []), ...Object.keys(jsonSchema.properties ?? {})])
      if (typeof word === "string") words.add(word);
  };
  const schemas = Object.values(operations).flatMap(({ input, output }): z.ZodType[] => [input, output]);
  z.toJSONSchema(z.union(schemas), { io: "input", reused: "ref", override });
  vocabulary = words;
  return words;
}

/** Says what kind of structural value this is, such as an id. Returns undefined for free text. */
export function structureIn(value: string): string | undefined {
  return (
    SHAPES.find(([shape]) => shape.test(value))?.[1] ?? (ownWords().has(value) ? "one of zz's own words" : undefined)
  );
}

export function isFieldName(key: string): boolean {
  return FIELD_NAME.test(key);
}

export interface StringEdits {
  /** `field` is the key of the string, or of the array that holds it. */
  value(text: string, field: string): string;
  key?(key: string): string;
}

/** A copy of a JSON value with each string edited. */
export function editStrings<T>(value: T, edits: StringEdits, field = ""): T {
  if (typeof value === "string") return edits.value(value, field) as T;
  if (Array.isArray(value)) return value.map((item) => editStrings(item, edits, field)) as T;
  if (typeof value !== "object" || value === null) return value;
  const fields = Object.entries(value).map(([key, item]) => [edits.key?.(key) ?? key, editStrings(item, edits, key)]);
  return Object.fromEntries(fields);
}
