import { type Finder, type Found, merged } from "./found.ts";

/** How much of the text already sent is searched again. An AWS key is recognised by the name that comes before it. */
const CONTEXT_CHARACTERS = 256;
/** The longest key. It also bounds how much output with no white space is buffered. */
const LONGEST_KEY = 16_384;
const OPEN_PRIVATE_KEY = /-----BEGIN[A-Z ]{0,30}(?:-{0,5}|-----[A-Za-z\d+/=\s\\]*(?:-{1,5}(?:E[A-Z ]{0,30}-{0,4})?)?)$/;

/** The text from `from` to `to`, with a mask in place of each secret. */
function masked(text: string, found: readonly Found[], from = 0, to = text.length): string {
  let [result, at] = ["", from];
  for (const { start, end, kind } of found) {
    if (end <= from || start >= to) continue;
    result += `${text.slice(at, Math.max(start, at))}[secret: ${kind}]`;
    at = end;
  }
  return result + text.slice(at, Math.max(to, at));
}

export function mask(text: string, find: Finder): string {
  return masked(text, merged(find(text)));
}

/** A copy of some JSON, with each of its strings changed. */
export function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as T;
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)])) as T;
}

export interface MaskedStream {
  write(text: string): void;
  /** Flushes the buffered text. */
  end(): void;
}

function lastWordOf(text: string): number {
  let start = text.length;
  while (start > 0 && text.charCodeAt(start - 1) > 32) start--;
  return start;
}

/**
 * Masks text that arrives in chunks. It buffers only what may be the start of a secret: the last word, a private key
 * that has not ended yet, and as many characters as `unfinishedAtEnd` returns.
 */
export function maskedStream(
  find: Finder,
  unfinishedAtEnd: (text: string) => number,
  onText: (text: string) => void,
): MaskedStream {
  let [context, held] = ["", ""];

  function pass(wanted: number): void {
    const text = context + held;
    const found = merged(find(text));
    let to = context.length + wanted;
    to = found.find(({ start, end }) => start < to && to < end)?.end ?? to;
    const passed = masked(text, found, context.length, to);
    [context, held] = [text.slice(Math.max(to - CONTEXT_CHARACTERS, 0), to), text.slice(to)];
    if (passed !== "") onText(passed);
  }

  return {
    write(text) {
      held += text;
      const openKey = OPEN_PRIVATE_KEY.exec(held)?.index ?? held.length;
      const sure = Math.min(lastWordOf(held), openKey, held.length - unfinishedAtEnd(held));
      const ready = held.length - sure > 2 * LONGEST_KEY ? held.length - LONGEST_KEY : lastWordOf(held.slice(0, sure));
      if (ready > 0) pass(ready);
    },
    end: () => pass(held.length),
  };
}
