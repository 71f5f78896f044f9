import stripAnsi from "strip-ansi";
import type { Shortlist } from "../../../protocol/nouns/digest.ts";
import { startOf } from "../../../protocol/text.ts";

const REASON_CHARACTERS = 300;

/** Counts the items that it is given, and keeps only the last few. */
export class Newest<T> {
  readonly #limit: number;
  readonly #items: T[] = [];
  #total = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  add(item: T): void {
    this.#total++;
    if (this.#items.push(item) > this.#limit) this.#items.shift();
  }

  list(): Shortlist<T> {
    return { total: this.#total, items: this.#items.toReversed() };
  }
}

/** The items that `compare` puts first. It takes one pass, since sorting a long period's tasks would stall others. */
export function firstBy<T>(all: Iterable<T>, limit: number, compare: (one: T, other: T) => number): Shortlist<T> {
  const items: T[] = [];
  let total = 0;
  for (const item of all) {
    total++;
    items.splice(items.findLastIndex((kept) => compare(kept, item) <= 0) + 1, 0, item);
    if (items.length > limit) items.pop();
  }
  return { total, items };
}

/** The start of a reason, on one line. The whole may be a check's output, with its colours. */
export function shortReason(text: string): string {
  const read = startOf(text, 10 * REASON_CHARACTERS);
  const line = stripAnsi(read).replace(/\s+/g, " ").trim();
  return line.length > REASON_CHARACTERS || read !== text ? `${startOf(line, REASON_CHARACTERS)}…` : line;
}
