import { checkPurgeable, PURGED } from "../../protocol/rules/purge.ts";

type Range = [start: number, end: number];

/** Matches a long line with no spaces, as in a private key. Such a line is erased even where it appears alone. */
const KEY_LIKE_LINE = /^[^\s-]\S{31,}$/;
/** A truncated piece of the text counts as a match if it is half the text's length, clamped to these bounds. */
const PIECE_CHARACTERS = { least: 8, most: 20 };
/** When zz truncates text to less than this length, it always adds an ellipsis. */
const CUT_CHARACTERS = 1_000;
/** A file may be longer than a string can be, so it is searched a window at a time. */
const WINDOW_BYTES = 16 * 1024 * 1024;
/** Longer than any match. */
export const OVERLAP_BYTES = 1024 * 1024;

/** A regular expression that is too large throws an error that quotes it, so each one matches only this many parts. */
const PARTS_AT_ONCE = 100;

/** Each level of quoting doubles the backslashes. */
const ESCAPES = 16;
const SPACE = String.raw`(?:[ \t\r\n]|\\{1,${ESCAPES}}[nrt]){1,200}`;
/** A diff or a quotation puts a marker at the start of each line. */
const LINE_BREAK = String.raw`${SPACE}(?:[-+>][ \t]{0,200})?`;
/** A run of white space, backslashes or apostrophes, or else one character. */
const PART = /[ \t\r\n]+|\\+|'+|./gs;

/**
 * Returns a pattern that also matches the part as escaped in JSON, YAML or code, and with other indents or line ends.
 */
function patternOf(part: string): string {
  const { length } = part;
  if (/^[ \t\r\n]/.test(part)) return part.includes("\n") ? LINE_BREAK : SPACE;
  if (part.startsWith("\\")) return String.raw`\\{${length},${ESCAPES * length}}`;
  if (part.startsWith("'")) return String.raw`(?:\\{0,2}'){${length},${2 * length}}`;
  if (part === '"' || part === "/") return String.raw`\\{0,${ESCAPES}}${part}`;
  return part.replace(/[$()*+.?[\]^{|}]/, "\\$&");
}

/**
 * Returns expressions that match a text in sequence. The first searches, and each other must match where the last
 * ended.
 */
function chainFor(text: string): RegExp[] {
  const patterns = (text.match(PART) ?? []).map(patternOf);
  const from = (start: number): string => patterns.slice(start, start + PARTS_AT_ONCE).join("");
  return Array.from({ length: Math.ceil(patterns.length / PARTS_AT_ONCE) }, (_, link) => {
    const start = link * PARTS_AT_ONCE;
    return new RegExp(`${from(start)}(?=${from(start + PARTS_AT_ONCE)})`, link === 0 ? "g" : "y");
  });
}

function* matchesOf([first, ...rest]: RegExp[], haystack: string): Generator<Range> {
  for (let from = 0; first; ) {
    first.lastIndex = from;
    const match = first.exec(haystack);
    if (!match) return;
    let end = first.lastIndex;
    const isWhole = rest.every((link) => {
      link.lastIndex = end;
      const follows = link.test(haystack);
      end = link.lastIndex;
      return follows;
    });
    if (isWhole) yield [match.index, end];
    from = isWhole ? end : match.index + 1;
  }
}

function merged(ranges: Range[]): Range[] {
  const all: Range[] = [];
  for (const [start, end] of ranges.sort(([a], [b]) => a - b)) {
    const last = all.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else all.push([start, end]);
  }
  return all;
}

/** Finds the text in strings of one encoding. */
class Finder {
  readonly #text: string;
  readonly #chains: RegExp[][];
  readonly #ellipsis: string;
  readonly head: string;
  readonly tail: string;

  constructor(given: string, encode: (text: string) => string) {
    const lines = given.split("\n").map((line) => line.trim());
    const forms = [...new Set([given, ...lines.filter((line) => KEY_LIKE_LINE.test(line))])];
    const piece = Math.min(Math.max(Math.ceil(given.length / 2), PIECE_CHARACTERS.least), PIECE_CHARACTERS.most);
    this.#text = encode(given);
    this.#chains = forms.map((form) => chainFor(encode(form)));
    this.#ellipsis = encode("…");
    this.head = encode(given.slice(0, piece).replace(/\p{Cs}$/u, ""));
    this.tail = encode(given.slice(-piece).replace(/^\p{Cs}/u, ""));
  }

  /**
   * Finds the text, and any start of it before an ellipsis. With `mayBeCut`, a piece at either end of `haystack` counts
   * too.
   */
  rangesIn(haystack: string, mayBeCut: boolean): Range[] {
    const ranges = this.#chains.flatMap((chain) => [...matchesOf(chain, haystack)]);
    for (let start = haystack.indexOf(this.head); start >= 0; start = haystack.indexOf(this.head, start + 1)) {
      let end = start + this.head.length;
      while (end < haystack.length && haystack[end] === this.#text[end - start]) end++;
      if (haystack.startsWith(this.#ellipsis, end) || (mayBeCut && end === haystack.length)) ranges.push([start, end]);
    }
    const tailAt = mayBeCut ? haystack.indexOf(this.tail) : -1;
    if (tailAt >= 0 && this.#text.endsWith(haystack.slice(0, tailAt + this.tail.length)))
      ranges.push([0, tailAt + this.tail.length]);
    return merged(ranges);
  }
}

/** The text that is being purged. It lives only in memory, and in private fields, so that no log can print it. */
export class PurgedText {
  readonly #text: string;
  readonly #inStrings: Finder;
  readonly #inBytes: Finder;

  constructor(given: string) {
    this.#text = given.trim();
    checkPurgeable(this.#text);
    this.#inStrings = new Finder(this.#text, (text) => text);
    this.#inBytes = new Finder(this.#text, (text) => Buffer.from(text).toString("latin1"));
  }

  /** Whether a name contains the exact text. */
  isPartOf(name: string): boolean {
    return name.includes(this.#text);
  }

  /** Whether a slug, in which dashes replace all but letters and digits, contains the text or its start. */
  isInSlug(name: string): boolean {
    const slug = this.#text.replace(/[^A-Za-z0-9]+/g, "-").slice(0, 2 * PIECE_CHARACTERS.most);
    return slug.length >= PIECE_CHARACTERS.least && name.includes(slug);
  }

  /** A quick test that avoids parsing most rows. It returns false only if no string in this JSON contains the text. */
  mayBeInJson(json: string): boolean {
    const { head, tail } = this.#inStrings;
    return [head, tail].some((end) => json.includes(JSON.stringify(end).slice(1, -1))) || this.isIn(json);
  }

  isIn(content: string | Buffer): boolean {
    return this.#rangesIn(content).length > 0;
  }

  erase(text: string): string {
    return this.eraseAcross([text])[0] as string;
  }

  /**
   * Erases the text from consecutive pieces of one stream, even where it spans several. Returns one string per piece.
   */
  eraseAcross(pieces: readonly string[]): string[] {
    const whole = pieces.join("");
    const ranges = this.#rangesIn(whole);
    let [at, end, next] = [0, 0, 0];
    return pieces.map(({ length }) => {
      let erased = "";
      end += length;
      for (let range = ranges[next]; range && range[0] < end; range = ranges[++next]) {
        erased += whole.slice(at, range[0]) + PURGED;
        at = range[1];
      }
      erased += whole.slice(at, Math.max(at, end));
      at = Math.max(at, end);
      return erased;
    });
  }

  eraseBytes(bytes: Buffer): Buffer {
    const parts: Buffer[] = [];
    let at = 0;
    for (const [start, end] of this.#rangesIn(bytes)) {
      parts.push(bytes.subarray(at, start), Buffer.from(PURGED));
      at = end;
    }
    return at === 0 ? bytes : Buffer.concat([...parts, bytes.subarray(at)]);
  }

  #rangesIn(content: string | Buffer): Range[] {
    if (typeof content === "string") return this.#inStrings.rangesIn(content, content.length >= CUT_CHARACTERS);
    const ranges: Range[] = [];
    for (let from = 0; from < content.length; from += WINDOW_BYTES) {
      const window = content.toString("latin1", from, from + WINDOW_BYTES + OVERLAP_BYTES);
      for (const [start, end] of this.#inBytes.rangesIn(window, false)) ranges.push([from + start, from + end]);
    }
    return merged(ranges);
  }
}
