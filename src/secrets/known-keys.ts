import { type Finder, type Found, fingerprintOf } from "./found.ts";
import { mapStrings, mask } from "./masking.ts";

/**
 * A quick filter. Every key has a run of 20 such characters or is a URL's password, so most text can skip the rules.
 */
const MAY_HOLD_KEY = /[\w+/=%-]{20}|:\/\/[^\s/@]{1,500}@/;

/** Whether `loadKeyFinder` could find anything in the text. */
export function mayHoldKey(text: string): boolean {
  return MAY_HOLD_KEY.test(text);
}

/**
 * Escapes that end in a letter or digit: `\n`, `%3D` and terminal colours. They are blanked out, since the rules would
 * read a key that follows one as part of a longer word.
 */
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours start with ESC.
const ESCAPES = /\\[nrt]|%(?:0A|20|22|3A|3D)(?=[\w.-]{20})|\x1b\[[\d;]{0,20}[mK]/g;
const BASE64 = /(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{28,16000}={0,2}/g;
const NOT_TEXT = /[^\t\n\r -~]/;

let loading: Promise<Finder> | undefined;

/** Returns a function that finds well-known kinds of key, as they are or in base64. */
export function loadKeyFinder(): Promise<Finder> {
  loading ??= import("./key-rules.ts").then(({ keysIn }) => {
    function plain(text: string): Found[] {
      // Replacing with as many spaces keeps all offsets valid.
      const searched = text.replace(ESCAPES, (written) => " ".repeat(written.length));
      // A private key is the same key however its lines are broken.
      return keysIn(searched).map((key) => ({
        ...key,
        fingerprint: fingerprintOf(searched.slice(key.start, key.end).replace(/\s/g, "")),
      }));
    }
    function encoded(text: string): Found[] {
      return [...text.matchAll(BASE64)].flatMap(({ 0: run, index: start }) => {
        const decoded = Buffer.from(run, "base64").toString("latin1");
        const keys = NOT_TEXT.test(decoded) ? [] : plain(decoded);
        return keys.map((key) => ({ ...key, kind: `${key.kind}, in base64`, start, end: start + run.length }));
      });
    }
    return (text) => (mayHoldKey(text) ? [...plain(text), ...encoded(text)] : []);
  });
  return loading;
}

/** A copy of some JSON in which well-known kinds of key are masked. */
export async function withoutKeys<T>(value: T): Promise<T> {
  if (value === undefined || !mayHoldKey(JSON.stringify(value))) return value;
  const find = await loadKeyFinder();
  return mapStrings(value, (text) => mask(text, find));
}
