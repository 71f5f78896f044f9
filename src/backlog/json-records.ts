import { type JSONPath, type ParseErrorCode, printParseErrorCode, visit } from "jsonc-parser";
import * as z from "zod";
import { tryParse } from "../protocol/parse.ts";
import { badLine } from "./item.ts";

/** Line numbers are recorded only to this depth, which is that of Task Master's subtasks. */
const DEEPEST_LOCATED = 5;

export const OptionalText = z.string().nullish();

export interface JsonRecord {
  fields: Record<string, unknown>;
  line: number;
}

/** The line on which a part of the document starts. */
export type LineOf = (path: JSONPath) => number;

interface Json {
  records: JsonRecord[];
  lineOf: LineOf;
}

function isObject(value: unknown): value is JsonRecord["fields"] {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function recordOf(value: unknown, name: string, line: number): JsonRecord {
  if (!isObject(value)) throw badLine({ name, line }, "a task must be a JSON object.");
  return { fields: value, line };
}

function readLines(text: string, name: string): Json {
  const records = text.split("\n").flatMap((given, index) => {
    // Trimming also removes a byte order mark left by concatenating two files.
    const source = given.trim();
    if (source === "") return [];
    let value: unknown;
    try {
      value = JSON.parse(source);
    } catch (error) {
      throw badLine({ name, line: index + 1 }, `it is not JSON: ${(error as Error).message}.`);
    }
    return [recordOf(value, name, index + 1)];
  });
  return { records, lineOf: () => records[0]?.line ?? 1 };
}

function readDocument(text: string, name: string): Json {
  const lines = new Map<string, number>();
  const begin = (line: number, path: JSONPath): void => {
    if (path.length <= DEEPEST_LOCATED && typeof path.at(-1) === "number") lines.set(JSON.stringify(path), line + 1);
  };
  const fail = (code: ParseErrorCode, line: number): never => {
    throw badLine({ name, line: line + 1 }, `it is not JSON: ${printParseErrorCode(code)}.`);
  };
  visit(
    text,
    {
      onObjectBegin: (_offset, _length, line, _column, path) => begin(line, path()),
      onArrayBegin: (_offset, _length, line, _column, path) => begin(line, path()),
      onLiteralValue: (_value, _offset, _length, line, _column, path) => begin(line, path()),
      onError: (code, _offset, _length, line) => fail(code, line),
    },
    { disallowComments: true },
  );
  const lineOf: LineOf = (path) => lines.get(JSON.stringify(path)) ?? 1;
  const value: unknown = JSON.parse(text);
  const records = Array.isArray(value)
    ? value.map((item, index) => recordOf(item, name, lineOf([index])))
    : [recordOf(value, name, 1)];
  return { records, lineOf };
}

/** One object a line, an array of objects, or one object over several lines. */
export function readJsonRecords(text: string, name: string): Json {
  const isDocument = /^\s*(?:\[|\{(?![^\n]*\}\s*(?:\n|$)))/.test(text);
  return isDocument ? readDocument(text, name) : readLines(text, name);
}

/** The list that an API has wrapped, as in `{"total_count": 2, "items": […]}`. */
export function recordsInside({ fields }: JsonRecord, lineOf: LineOf): JsonRecord[] | undefined {
  const name = ["items", "issues", "tasks", "nodes", "data"].find((key) => Array.isArray(fields[key]));
  const list = name && !("title" in fields) ? (fields[name] as unknown[]) : undefined;
  return list?.every(isObject)
    ? list.map((item, index) => ({ fields: item, line: lineOf([name as string, index]) }))
    : undefined;
}

/** Parses a record with a schema whose field names are in lower case. The record's may be in any case. */
export function parseRecord<T extends z.ZodType>(schema: T, { fields, line }: JsonRecord, name: string): z.output<T> {
  const lowered = Object.fromEntries(Object.entries(fields).map(([field, value]) => [field.toLowerCase(), value]));
  const parsed = tryParse(schema, lowered, "The issue");
  if ("fault" in parsed) throw badLine({ name, line }, parsed.fault.sentence);
  return parsed.value;
}
