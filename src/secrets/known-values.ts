import { addToGroup } from "../protocol/groups.ts";
import { type Found, fingerprintOf, trimmedLines } from "./found.ts";

/** A part of a value is masked if it is at least this long, since output gets truncated and wrapped. */
const SHORTEST_PART = 16;
/**
 * Text is searched in blocks of this length. A part of `SHORTEST_PART` characters always contains one whole aligned
 * block.
 */
const PIECE = 8;
const SHORTEST_BASE64 = 10;
const LINE_BREAKS = "\r\n";

interface EncodedValue extends Pick<Found, "kind" | "fingerprint"> {
  text: string;
}

/**
 * A value has three base64 encodings, depending on how many bytes precede it. Digits that also depend on neighbouring
 * bytes are trimmed.
 */
function inBase64(value: string): string[] {
  const bytes = Buffer.from(value);
  return [0, 1, 2]
    .map((before) => {
      const digits = Buffer.concat([Buffer.alloc(before), bytes]).toString("base64");
      return digits.slice(Math.ceil((before * 8) / 6), Math.floor(((before + bytes.length) * 8) / 6));
    })
    .filter((digits) => digits.length >= SHORTEST_BASE64)
    .flatMap((digits) => [digits, digits.replaceAll("+", "-").replaceAll("/", "_")]);
}

function encodingsOf(value: string): string[] {
  const inJson = JSON.stringify(value).slice(1, -1);
  const inForm = new URLSearchParams({ v: value }).toString().slice("v=".length);
  // Each line of a private key may be printed, or indented, by itself.
  const lines = trimmedLines(value).filter((line) => line.length >= SHORTEST_PART && !line.startsWith("-----"));
  const inUrl = encodeURIComponent(Buffer.from(value).toString());
  return [value, inJson, inJson.replaceAll("/", "\\/"), inUrl, inForm, ...inBase64(value), ...lines];
}

/**
 * Counts how many characters of the text match the encoded value, going in one direction from the given offsets. Line
 * breaks in the text are skipped.
 */
function follow(text: string, at: number, encoding: string, from: number, step: 1 | -1): { at: number; same: number } {
  let [last, same] = [at - step, 0];
  for (let next = at; next >= 0 && next < text.length; next += step) {
    if (text[next] === encoding[from + same * step]) [last, same] = [next, same + 1];
    else if (!LINE_BREAKS.includes(text[next] as string) || Math.abs(next - last) > LINE_BREAKS.length) break;
  }
  return { at: last, same };
}

/** Values that are known to be secret, with the ways in which a program may write them. */
export class KnownValues {
  readonly #encodings = new Map<string, EncodedValue>();
  readonly #pieces = new Map<string, [encoding: EncodedValue, offset: number][]>();

  /** The fingerprint is a hash of the name, not the value. A hash of a short password could be cracked by guessing. */
  add(kind: string, value: string): void {
    for (const text of encodingsOf(value)) {
      if (this.#encodings.has(text)) continue;
      const encoding = { text, kind, fingerprint: fingerprintOf(`value of ${kind}`) };
      this.#encodings.set(text, encoding);
      // Don't index parts of a whole private key, since all keys share their first and last lines. Its other lines are
      // added separately.
      if (text.length < SHORTEST_PART || text.includes("-----")) continue;
      for (let offset = 0; offset + PIECE <= text.length; offset++)
        addToGroup(this.#pieces, text.slice(offset, offset + PIECE), [encoding, offset]);
    }
  }

  /** Finds complete occurrences of the values. */
  find(text: string): Found[] {
    const found: Found[] = [];
    for (const { text: encoded, kind, fingerprint } of this.#encodings.values()) {
      for (let start = text.indexOf(encoded); start >= 0; start = text.indexOf(encoded, start + encoded.length))
        found.push({ start, end: start + encoded.length, kind, fingerprint });
    }
    return found;
  }

  /** Finds partial occurrences of at least `SHORTEST_PART` characters. */
  findParts(text: string): Found[] {
    const found: Found[] = [];
    let covered = 0;
    for (let at = 0; at + PIECE <= text.length; at += PIECE) {
      if (at + PIECE <= covered) continue;
      for (const [{ text: encoded, kind, fingerprint }, offset] of this.#pieces.get(text.slice(at, at + PIECE)) ?? []) {
        const [back, on] = [follow(text, at - 1, encoded, offset - 1, -1), follow(text, at, encoded, offset, 1)];
        if (back.same + on.same < SHORTEST_PART || on.at < covered) continue;
        found.push({ start: back.at, end: on.at + 1, kind, fingerprint });
        covered = on.at + 1;
      }
    }
    return found;
  }

  /** How many characters at the end of the text could be the start of a value that has white space in it. */
  unfinishedAtEnd(text: string): number {
    let longest = 0;
    for (const { text: encoded } of this.#encodings.values()) {
      const firstWord = /^\S*\s/.exec(encoded)?.[0];
      if (firstWord === undefined) continue;
      const from = Math.max(text.length - encoded.length + 1, 0);
      let at = text.indexOf(firstWord, from);
      while (at >= 0 && !encoded.startsWith(text.slice(at))) at = text.indexOf(firstWord, at + 1);
      if (at >= 0) longest = Math.max(longest, text.length - at);
    }
    return longest;
  }
}
