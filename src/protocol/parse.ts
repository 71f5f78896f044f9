import { closest } from "fastest-levenshtein";
import type * as z from "zod";
import { malformed, quote } from "./refusal.ts";

type Issue = z.core.$ZodIssue;

export function dotted(path: readonly PropertyKey[]): string {
  return path
    .map((key, index) => (typeof key === "number" ? `[${key}]` : `${index ? "." : ""}${String(key)}`))
    .join("");
}

/** The keys of the object schema that an issue is about. */
function keysOf(schema: z.core.$ZodType | undefined): string[] {
  const shape = (schema as z.ZodObject | undefined)?.shape;
  return shape ? Object.keys(shape) : [];
}

/** Phrases each zod issue as the end of a sentence that starts with the field's name. */
const wording: z.core.$ZodErrorMap = (issue) => {
  const known = keysOf(issue.inst as z.core.$ZodType | undefined);
  if (issue.code === "unrecognized_keys") {
    const key = issue.keys[0] ?? "";
    const guess = known.length > 0 ? ` (the nearest known key is ${quote(closest(key.slice(0, 100), known))})` : "";
    return `has an unknown key, ${quote(key)}${guess}`;
  }
  if (issue.input === undefined) return "is missing";
  if (issue.code === "invalid_type" && known.length > 0)
    return `must be an object, whose fields are ${known.join(", ")}`;
  if (issue.code === "invalid_type")
    return `must be ${/^[aeiou]/.test(issue.expected) ? "an" : "a"} ${issue.expected.replace(/^int$/, "integer")}`;
  if (issue.code === "invalid_value")
    return `must be ${issue.values.length > 1 ? "one of " : ""}${issue.values.map(String).join(", ")}`;
  if (issue.code === "too_small")
    return issue.origin === "number"
      ? `must be ${issue.inclusive ? "at least" : "above"} ${issue.minimum}`
      : "must not be empty";
  if (issue.code === "too_big") return `must be at most ${issue.maximum}${issue.origin === "number" ? "" : " long"}`;
  return "is not valid";
};

export interface Fault {
  /** Where the fault is. For an unknown key, it ends in that key. */
  path: PropertyKey[];
  sentence: string;
}

function nearestValue(issue: Issue): string {
  if (issue.code !== "invalid_value" || typeof issue.input !== "string" || issue.values.length < 2) return "";
  return ` (the nearest valid value is ${quote(closest(issue.input.slice(0, 100), issue.values.map(String)))})`;
}

function faultOf(issue: Issue, subject: string): Fault {
  const given =
    issue.code !== "unrecognized_keys" && typeof issue.input === "string" && issue.input !== ""
      ? `, but is ${quote(issue.input)}${nearestValue(issue)}`
      : "";
  const path = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  return { path, sentence: `${issue.path.length > 0 ? dotted(issue.path) : subject} ${issue.message}${given}.` };
}

/** The parsed value, or its first fault. A misspelt key comes first, since it also explains a missing one. `under` is the path of the value, if it is part of a larger one. */
export function tryParse<T extends z.ZodType>(
  schema: T,
  value: unknown,
  subject: string,
  under: PropertyKey[] = [],
): { value: z.output<T> } | { fault: Fault } {
  const quick = schema.safeParse(value);
  if (quick.success) return { value: quick.data };
  const issues = (schema.safeParse(value, { error: wording, reportInput: true }).error ?? quick.error).issues;
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as Issue);
  return { fault: faultOf({ ...issue, path: [...under, ...issue.path] }, subject) };
}

export function parse<T extends z.ZodType>(schema: T, value: unknown, subject: string, hint: string): z.output<T> {
  const result = tryParse(schema, value, subject);
  if ("fault" in result) throw malformed("invalid_input", result.fault.sentence, hint);
  return result.value;
}
