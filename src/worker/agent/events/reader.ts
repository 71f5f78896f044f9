import { at, listAt, textAt } from "../fields.ts";
import type { Failure } from "../provider-failure.ts";

/** What zz learns from one line of an agent's output. */
export interface Reading {
  /** Lines to log. */
  lines?: string[];
  /** Text to log that may end mid-line. The next event may continue it. */
  piece?: string;
  /** A cost in dollars, to add to those of earlier events. */
  usd?: number;
  /** Dollars for the whole session so far. */
  totalUsd?: number;
  /** The model that is doing the work. A subagent's is left out. */
  model?: string;
  /** The calls that the tool's own permission rules refused. */
  denied?: string[];
  /** The error after which the tool is about to ask its provider again. */
  retrying?: string;
  /** Why the run has failed. Null says that the model is answering, so any earlier error is over. */
  failure?: Failure | null;
}

/** Parses the output of one run. */
export interface Reader {
  /** A line of JSON on standard output. */
  event(event: unknown): Reading;
  /** A line on standard error, which is logged as it is. */
  diagnostic?(line: string): Reading;
  /**
   * Makes the final decision on why a run failed, from the failure that the events reported and the end of standard
   * error.
   */
  exit?(code: number, reported: Failure | undefined, stderr: string): Failure | undefined;
  /** If the events left some of the cost out, a shell command that prints all of it, as `[{"cost": DOLLARS}]`. */
  costCommand?(): string | undefined;
}

const MAX_CALL_CHARACTERS = 200;

/** A tool's name and what it was called on, in one line. */
export function callText(tool: string, input: unknown): string {
  const subject = ["command", "file_path", "filePath", "path", "pattern"]
    .map((key) => textAt(input, key))
    .find(Boolean);
  return `${tool} ${(subject ?? JSON.stringify(input) ?? "").replace(/\s+/g, " ").slice(0, MAX_CALL_CHARACTERS)}`;
}

/** What a model said, and the tools that it called. */
export function contentLines(message: unknown): string[] {
  return listAt(message, "content").map((block) =>
    textAt(block, "name")
      ? `> ${callText(textAt(block, "name"), at(block, "input") ?? at(block, "arguments"))}`
      : textAt(block, "text"),
  );
}
