import { addToGroup } from "../../protocol/groups.ts";
import type { Outline, OutlineItem } from "../outline.ts";
import { matchItems, sharedMembers, type Versions } from "./match.ts";

/** Maps each name to one entry for each item that introduces it: the import's source, or null for a declaration. */
function originsOf({ items }: Outline): Map<string, (string | null)[]> {
  const origins = new Map<string, (string | null)[]>();
  for (const item of items) {
    for (const name of item.names) {
      const member = item.members?.items.find(({ names }) => names.includes(name));
      const origin = item.kind !== "import" ? null : member ? `${item.key} ${member.text}` : item.text;
      addToGroup(origins, name, origin);
    }
  }
  return origins;
}

/** Whether `merged` has the names of both sides and no others, and only the very same import was added by both. */
export function hasNamesOfBoth(outlines: Versions<Outline>, merged: Outline): boolean {
  const versions = [outlines.base, outlines.head, outlines.proposal, merged].map(originsOf);
  for (const name of new Set(versions.flatMap((origins) => [...origins.keys()]))) {
    const [base = [], head = [], proposal = [], result = []] = versions.map((origins) => origins.get(name));
    const addedByBoth = head.length > base.length && proposal.length > base.length;
    if (addedByBoth && (head.includes(null) || head.join("\0") !== proposal.join("\0"))) return false;
    if (result.length !== (head.length === base.length ? proposal : head).length) return false;
  }
  const inMerged = matchItems(outlines.base, merged);
  return [...sharedMembers(outlines)].every(([item, members]) => {
    const result = inMerged.get(item)?.members;
    return result !== undefined && hasNamesOfBoth(members, result);
  });
}

/** Whether each added item is still a separate item in `merged`, and was not parsed as part of a neighbour. */
export function keepsWhole(added: readonly OutlineItem[], merged: Outline): boolean {
  const textsIn = ({ items }: Outline): string[] =>
    items.flatMap(({ text, members }) => [text, ...(members ? textsIn(members) : [])]);
  const texts = new Set(textsIn(merged));
  return added.every(({ text }) => texts.has(text));
}
