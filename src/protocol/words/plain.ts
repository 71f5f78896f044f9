import { firstLine } from "../text.ts";
import { UNSEEN_IN_PROSE } from "./unseen.ts";

function hex(character: string, digits: number): string {
  return (character.codePointAt(0) ?? 0).toString(16).padStart(digits, "0");
}

/** Escapes control and invisible characters, so that the text is safe to print on a terminal. */
export function escapeControls(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNSEEN_IN_PROSE, (character) => {
    if (character === "\r") return "\\r";
    if (character.length > 1) return `\\u{${hex(character, 5)}}`;
    return character <= "\xff" ? `\\x${hex(character, 2)}` : `\\u${hex(character, 4)}`;
  });
}

/** JSON with the same value, that is as safe on a terminal as neutralised text. */
export function jsonText(value: unknown, indent?: number): string {
  return JSON.stringify(value ?? null, null, indent).replace(UNSEEN_IN_PROSE, (character) =>
    character.replace(/./gs, (unit) => `\\u${hex(unit, 4)}`),
  );
}

const HEADLINE_CHARACTERS = 72;

/** The first line of a longer text, short enough for a table. */
export function headline(text: string): string {
  const line = firstLine(text.trimStart());
  const characters = [...line.slice(0, 4 * HEADLINE_CHARACTERS).replaceAll("\t", " ")];
  const shown = characters.slice(0, HEADLINE_CHARACTERS).join("");
  return characters.length > HEADLINE_CHARACTERS ? `${shown}…` : shown;
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 10);
}

/** One argument of a command that someone may paste into a shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : quotedWord(word);
}

/** Like `shellWord`, and always in quotes. */
export function quotedWord(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

export function usdText(usd: number): string {
  return usd > 0 && usd < 0.01 ? "under $0.01" : `$${usd.toFixed(2)}`;
}

/** For the cost of runs, where a fraction of a cent is usual, and so is spelled out. */
export function exactUsdText(usd: number): string {
  return `$${usd > 0 && usd < 0.01 ? usd.toPrecision(1) : usd.toFixed(2)}`;
}

/** A name of the protocol's, such as `needs_attention`, as words. */
export function inWords(name: string): string {
  return name.replaceAll("_", " ");
}
