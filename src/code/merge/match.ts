import { groupBy } from "../../protocol/groups.ts";
import type { Outline, OutlineItem } from "../outline.ts";

export interface Versions<T> {
  base: T;
  head: T;
  proposal: T;
}

/**
 * Maps each item of the base to its counterpart in `other`, first by identical text and then by key. Ambiguous items
 * are left out.
 */
export function matchItems(base: Outline, other: Outline): Map<OutlineItem, OutlineItem> {
  const matches = new Map<OutlineItem, OutlineItem>();
  const free = new Set(other.items);
  for (const property of ["text", "key"] as const) {
    const unmatched = base.items.filter((item) => !matches.has(item));
    const candidates = groupBy(free, (item) => item[property]);
    for (const [value, items] of groupBy(unmatched, (item) => item[property])) {
      const found = candidates.get(value);
      if (found?.length !== items.length) continue;
      for (const [index, item] of items.entries()) {
        const match = found[index] as OutlineItem;
        matches.set(item, match);
        free.delete(match);
      }
    }
  }
  return matches;
}

/** The nested lists of the items that all three versions have, such as the value of one JSON key. */
export function sharedMembers(outlines: Versions<Outline>): Map<OutlineItem, Versions<Outline>> {
  const [inHead, inProposal] = [matchItems(outlines.base, outlines.head), matchItems(outlines.base, outlines.proposal)];
  const shared = new Map<OutlineItem, Versions<Outline>>();
  for (const item of outlines.base.items) {
    const [base, head, proposal] = [item.members, inHead.get(item)?.members, inProposal.get(item)?.members];
    if (base && head && proposal) shared.set(item, { base, head, proposal });
  }
  return shared;
}
