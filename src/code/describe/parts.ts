import { createHash } from "node:crypto";
import type { Part } from "../describe.ts";
import { clipped } from "./prose.ts";

const MAX_PARTS = 200;
const NAME_CHARS = 120;

export interface Draft extends Omit<Part, "digest"> {
  text: string;
  /** If a file has too many parts, those with the lowest rank are kept. */
  rank: number;
}

/** Limits the number of parts, and makes their names unique: a name's second use becomes `name~2`. */
export function finishParts(drafts: Draft[]): Part[] {
  const kept = new Set(drafts.toSorted((a, b) => a.rank - b.rank).slice(0, MAX_PARTS));
  const taken = new Set<string>();
  return drafts
    .filter((draft) => kept.has(draft))
    .map(({ text, rank: _rank, ...part }) => {
      const plain = clipped(part.name, NAME_CHARS);
      let name = plain;
      for (let use = 2; taken.has(name); use++) name = `${plain}~${use}`;
      taken.add(name);
      return { ...part, name, digest: createHash("sha256").update(text).digest("hex").slice(0, 16) };
    });
}
