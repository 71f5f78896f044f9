import { hash } from "node:crypto";

const FINGERPRINT_DIGITS = 16;

/** A secret at a place in some text. */
export interface Found {
  start: number;
  end: number;
  /** What it is, in words that may be shown to anyone. */
  kind: string;
  /** Identifies the secret for `secret_allow`, without revealing it. */
  fingerprint: string;
}

export type Finder = (text: string) => Found[];

export function fingerprintOf(text: string): string {
  return hash("sha256", text).slice(0, FINGERPRINT_DIGITS);
}

/** Sorts the matches by position, and merges those that overlap. */
export function merged(found: readonly Found[]): Found[] {
  const apart: Found[] = [];
  for (const each of found.toSorted((a, b) => a.start - b.start)) {
    const last = apart.at(-1);
    if (last && each.start < last.end) last.end = Math.max(last.end, each.end);
    else apart.push({ ...each });
  }
  return apart;
}

/** The lines that are not blank. */
export function trimmedLines(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trim() || []);
}
