import { closest } from "fastest-levenshtein";
import { checkLimit, type Limits, overLimit } from "../../protocol/limits.ts";
import { BacklogTask } from "../../protocol/operations/backlog.ts";
import { isOperationName, type OperationName, operations } from "../../protocol/operations/registry.ts";
import { dotted, parse, tryParse } from "../../protocol/parse.ts";
import { malformed, missing, quote } from "../../protocol/refusal.ts";
import type { Engine } from "./engine.ts";
import { nextSlice } from "./slices.ts";

const TASKS_PARSED_AT_ONCE = 500;

export function operationNamed(name: string): OperationName {
  if (isOperationName(name)) return name;
  const guess = closest(name.slice(0, 100), Object.keys(operations));
  throw missing(
    "unknown_operation",
    `There is no operation ${quote(name)}.`,
    `The nearest is ${guess}. List them with: zz api`,
  );
}

function checkValue(limits: Limits, value: unknown, path: (string | number)[]): void {
  if (typeof value === "string") {
    // A file's content is exempt from the limit on text. The limit on the request's size bounds it.
    const isFile = path[0] === "files" && path[2] === "content";
    if (!isFile && value.length * 3 > limits.text_bytes)
      checkLimit(limits, "text_bytes", Buffer.byteLength(value), dotted(path));
  } else if (typeof value === "object" && value !== null) {
    if (path.length >= limits.body_nesting) throw overLimit(limits, "body_nesting", "The input's nesting");
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      path.push(key);
      checkValue(limits, (value as Record<string | number, unknown>)[key], path);
      path.pop();
    }
  }
}

const hints: Partial<Record<OperationName, string>> = {};

function hintFor(name: OperationName): string {
  hints[name] ??= `${name} takes: ${Object.keys(operations[name].input.shape).join(", ") || "nothing"}.`;
  return hints[name];
}

/** Checks an operation's input against the limits, and then against its schema. */
function parseInput(name: OperationName, input: unknown, limits: Limits): Record<string, unknown> {
  const fields = (input ?? {}) as Record<string, unknown>;
  for (const list of ["depends_on", "files"] as const) {
    if (Array.isArray(fields[list])) checkLimit(limits, list, fields[list].length, `The length of ${list}`);
  }
  if (typeof fields.wait_seconds === "number") checkLimit(limits, "wait_seconds", fields.wait_seconds, "The wait");
  checkValue(limits, input, []);
  return parse(operations[name].input, input, "The input", hintFor(name));
}

/** An import's list of tasks is bounded only by the size of a request, so a long one is checked a slice at a time. */
export async function parseInSlices(
  engine: Engine,
  name: OperationName,
  input: unknown,
): Promise<Record<string, unknown>> {
  const { limits } = engine;
  const given = name === "ask_import" ? (input as { tasks?: unknown } | undefined)?.tasks : undefined;
  if (!Array.isArray(given) || given.length <= TASKS_PARSED_AT_ONCE) return parseInput(name, input, limits);
  const fields = parseInput(name, { ...(input as object), tasks: [] }, limits);
  const tasks: BacklogTask[] = [];
  for (const [index, task] of given.entries()) {
    if (index % TASKS_PARSED_AT_ONCE === 0) await nextSlice(engine);
    checkValue(limits, task, ["tasks", index]);
    const result = tryParse(BacklogTask, task, "The input", ["tasks", index]);
    if ("fault" in result) throw malformed("invalid_input", result.fault.sentence, hintFor(name));
    tasks.push(result.value);
  }
  return { ...fields, tasks };
}
