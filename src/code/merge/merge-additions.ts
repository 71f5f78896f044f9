import { outlineOf } from "../outline.ts";
import { findMergedGaps, type MergedGap } from "./gaps.ts";
import { mergeLines } from "./lines.ts";
import type { Versions } from "./match.ts";
import { hasNamesOfBoth, keepsWhole } from "./verify.ts";

function replaceGaps(texts: Versions<string>, side: "head" | "proposal", gaps: readonly MergedGap[]): string {
  let filled = "";
  let offset = 0;
  for (const gap of gaps.toSorted((a, b) => a[side].start - b[side].start)) {
    filled += texts[side].slice(offset, gap[side].start) + gap.text;
    offset = gap[side].end;
  }
  return filled + texts[side].slice(offset);
}

/**
 * Copies each side's additions into the other, so that they agree there, and then merges by lines. Any other change
 * that touches an addition therefore still conflicts. Additions are found in syntax trees, because a diff can split
 * them anywhere.
 */
export async function mergeAdditions({
  path,
  texts,
}: {
  path: string;
  texts: Versions<string>;
}): Promise<string | null> {
  const base = await outlineOf(path, texts.base);
  const head = base && (await outlineOf(path, texts.head));
  const proposal = head && (await outlineOf(path, texts.proposal));
  if (!base || !head || !proposal) return null;

  const gaps = findMergedGaps(texts, { base, head, proposal });
  if (gaps.length === 0) return null;
  const text = mergeLines({
    base: texts.base,
    head: replaceGaps(texts, "head", gaps),
    proposal: replaceGaps(texts, "proposal", gaps),
  });
  const merged = text === null ? null : await outlineOf(path, text);
  if (!merged || !hasNamesOfBoth({ base, head, proposal }, merged)) return null;
  return keepsWhole(
    gaps.flatMap(({ added }) => added),
    merged,
  )
    ? text
    : null;
}
