// A reply goes into a model's context, so each has a size limit, and says how to get whatever was cut.

import type { CallToolResult } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Changeset } from "../protocol/nouns/changeset.ts";
import type { Output } from "../protocol/operations/registry.ts";
import { malformed, quote, type Refusal } from "../protocol/refusal.ts";
import { knownFailures } from "../protocol/rules/known-failures.ts";
import { startOf } from "../protocol/text.ts";
import { knownFailureLine } from "../protocol/words/checks.ts";
import type { Fields } from "./scope.ts";

export const PAGE_ITEMS = 20;
export const PAGE_LINES = 400;
const REPLY_CHARACTERS = 16_000;
const NAMED_CUTS = 5;

interface SizeLimit {
  characters: number;
  members: number;
}

/** Ever tighter limits, which are tried in order until the result fits. */
const SIZE_LIMITS: SizeLimit[] = [
  { characters: 4_000, members: 100 },
  { characters: 500, members: 30 },
  { characters: 200, members: 5 },
  { characters: 100, members: 1 },
];
const LISTED: SizeLimit = { characters: 300, members: 10 };
/** The most keys shown of one object. Only a payload that a user wrote can have more. */
const MOST_KEYS = 50;

/** The inputs that select part of a result. A reply explains them when it has been cut. */
export const Window = z.object({ field: z.string().optional(), start: z.int().min(0).optional() });

/** `text` is sent separately from the JSON, so that it needs no escaping. */
export interface Reply {
  json: Fields;
  text?: string;
}

/** As many whole lines as fit, or else the start of the first. */
function firstLines(text: string): string {
  const page = startOf(text, REPLY_CHARACTERS);
  return page.length < text.length && page.includes("\n") ? page.slice(0, page.lastIndexOf("\n") + 1) : page;
}

function endOf(text: string, most: number): string {
  return text.length > most ? text.slice(-most).replace(/^\p{Cs}/u, "") : text;
}

function clip(value: unknown, limit: SizeLimit, path: string, cuts: string[]): unknown {
  const note = (had: number, kept: number, unit: string): void => {
    if (had > kept) cuts.push(`${startOf(path, 200)}: ${had - kept} of ${had} ${unit}`);
  };
  const inner = (child: unknown, key: string | number): unknown =>
    clip(child, limit, path ? `${path}.${key}` : `${key}`, cuts);
  if (typeof value === "string") {
    // A check says what went wrong at the end of its output.
    const keepsEnd = path.endsWith(".output");
    const kept = (keepsEnd ? endOf : startOf)(value, limit.characters);
    note(value.length, kept.length, "characters");
    if (kept.length === value.length) return value;
    return keepsEnd ? `…${kept}` : `${kept}…`;
  }
  if (Array.isArray(value)) {
    note(value.length, limit.members, "items");
    return value.slice(0, limit.members).map(inner);
  }
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value);
  const kept = entries.filter(([key]) => key.length <= limit.characters).slice(0, MOST_KEYS);
  note(entries.length, kept.length, "keys");
  return Object.fromEntries(kept.map(([key, child]) => [key, inner(child, key)]));
}

function leftOut(cuts: string[], how: string): Fields {
  if (cuts.length === 0) return {};
  const others = cuts.length > NAMED_CUTS ? `; and ${cuts.length - NAMED_CUTS} more cuts` : "";
  return { left_out: `${cuts.slice(0, NAMED_CUTS).join("; ")}${others}. ${how}` };
}

const BY_FIELD = "To read one in full, repeat the call with its name as field.";

export function fits({ json }: Reply): boolean {
  return JSON.stringify(json).length <= REPLY_CHARACTERS;
}

/**
 * Cuts a result to fit. `repeatable` is false for a write, which the model must not repeat in order to see the rest.
 */
export function objectReply(result: Fields, { repeatable }: { repeatable: boolean }): Reply {
  const how = repeatable ? BY_FIELD : "It is done: a tool that reads, such as ask_get or ask_brief, has the rest.";
  for (const limit of SIZE_LIMITS) {
    const cuts: string[] = [];
    const reply = { json: { ...(clip(result, limit, "", cuts) as Fields), ...leftOut(cuts, how) } };
    if (fits(reply)) return reply;
  }
  return { json: { id: result.id, ...leftOut([`the fields ${Object.keys(result).join(", ")}`], how) } };
}

/** A sentence for each known failure, to go first in a reply about a Changeset. */
export function failuresField(changeset: Changeset): Fields {
  const known_failures = knownFailures(changeset).map(knownFailureLine);
  return known_failures.length > 0 ? { known_failures } : {};
}

export function listReply({ items, ...rest }: { items: unknown[]; next_cursor: string | null }): Reply {
  const cuts: string[] = [];
  const json: Fields = { items: items.map((item, index) => clip(item, LISTED, `items.${index}`, cuts)), ...rest };
  if (rest.next_cursor !== null) json.more = "More follow. Repeat the call with next_cursor as cursor.";
  return { json: { ...json, ...leftOut(cuts, BY_FIELD) } };
}

function valueAt(result: Fields, field: string): unknown {
  return field.split(".").reduce<unknown>((value, key) => {
    if (typeof value === "object" && value !== null && Object.hasOwn(value, key)) return (value as Fields)[key];
    throw malformed("no_such_field", `The result has no field ${quote(field)}.`, "Name one that left_out gave.");
  }, result);
}

/** Returns one page of a field's text, starting at the character offset `start`. */
export function fieldReply(result: Fields, field: string, start = 0, beside: Fields = {}): Reply {
  const value = valueAt(result, field);
  const whole = typeof value === "string" ? value : JSON.stringify(value);
  const text = firstLines(whole.slice(start));
  const next = start + text.length;
  if (next >= whole.length) return { json: beside, text };
  const left_out = `${whole.length - next} of ${whole.length} characters. Repeat the call with start: ${next}.`;
  return { json: { ...beside, next_start: next, left_out }, text };
}

export function diffReply({ diff, total_lines }: Output<"changeset_diff">, offset: number): Reply {
  const text = firstLines(diff);
  const isCut = text.length < diff.length && !text.endsWith("\n");
  const next = offset + text.split("\n").length - (text.endsWith("\n") ? 1 : 0);
  const hasMore = text !== "" && next < total_lines;
  const notes = [
    isCut && "The end of this long line, which file_read has.",
    hasMore && `${total_lines - next} of ${total_lines} lines. Repeat the call with offset: ${next}, or name a path.`,
  ].filter(Boolean);
  const json = { total_lines, next_offset: hasMore ? next : null };
  return { json: notes.length > 0 ? { ...json, left_out: notes.join(" ") } : json, text };
}

export function toolResult({ json, text }: Reply): CallToolResult {
  return { content: [JSON.stringify(json), ...(text ? [text] : [])].map((text) => ({ type: "text", text })) };
}

export function refusalReply({ code, message, hint }: Refusal): Reply {
  return { json: { error: { code, message: startOf(message, REPLY_CHARACTERS), hint } } };
}
