import type { Outline, OutlineItem, Span } from "../outline.ts";
import { foldLines } from "./lines.ts";
import { matchItems, sharedMembers, type Versions } from "./match.ts";

/** A gap between two items of the base, in which the two sides only added items. */
export interface MergedGap {
  head: Span;
  proposal: Span;
  /** The gap with both sides' additions in it, their lines folded. */
  text: string;
  added: OutlineItem[];
}

/** Text to put at offset `at` of a gap. */
interface Piece {
  at: number;
  text: string;
}

/** All that one side added to a gap. `span` is that gap in the side's own file. */
interface Insertion extends Piece {
  span: Span;
  items: OutlineItem[];
}

/** The span between the items at two indexes. An index that is out of range stands for the outline's start or end. */
function between(outline: Outline, left: number, right: number): Span {
  return { start: outline.items[left]?.end ?? outline.start, end: outline.items[right]?.start ?? outline.end };
}

/**
 * The offsets in a gap at which an addition may go: each line end outside a comment, and the gap's start if that splits
 * no line.
 */
function cutsIn(text: string, outline: Outline, gap: number): number[] {
  const { start, end } = between(outline, gap - 1, gap);
  const lineEnds = [...text.slice(start, end).matchAll(/\r?\n|$/g)].map(({ index }) => index);
  const cuts = outline.commas || gap === 0 ? [0, ...lineEnds] : lineEnds;
  return cuts.filter((at) => !outline.comments.some((span) => span.start < start + at && start + at < span.end));
}

/**
 * Returns a function that finds what one side inserted in a gap. That function returns null if the side did anything
 * there other than add whole items with new names.
 */
function insertionsOf(
  baseText: string,
  base: Outline,
  sideText: string,
  side: Outline,
): (gap: number) => Insertion | null {
  const matches = matchItems(base, side);
  const old = new Set(matches.values());
  const positions = new Map(side.items.map((item, index) => [item, index]));
  const taken = new Set(base.items.flatMap(({ names }) => names));
  const isNew = (item: OutlineItem): boolean =>
    item.kind !== "other" && !old.has(item) && !item.names.some((name) => taken.has(name));
  const positionOf = (index: number, edge: number): number | undefined => {
    const item = base.items[index];
    const match = item && matches.get(item);
    return item ? match && positions.get(match) : edge;
  };

  return (gap) => {
    const [left, right] = [positionOf(gap - 1, -1), positionOf(gap, side.items.length)];
    if (left === undefined || right === undefined || left >= right) return null;
    const items = side.items.slice(left + 1, right);
    const [baseSpan, span] = [between(base, gap - 1, gap), between(side, left, right)];
    const [before, after] = [baseText.slice(baseSpan.start, baseSpan.end), sideText.slice(span.start, span.end)];
    if (items.length === 0) return before === after ? { span, at: 0, text: "", items } : null;
    if (!items.every(isNew) || after.length <= before.length) return null;
    const fits = (at: number): boolean => after.startsWith(before.slice(0, at)) && after.endsWith(before.slice(at));
    const at = cutsIn(baseText, base, gap).find(fits);
    if (at === undefined) return null;
    const text = after.slice(at, at + after.length - before.length);
    // Text that continues the previous line, such as a trailing comment, is a change to that line.
    const lead = sideText.slice(span.start + at, items[0]?.start);
    const standsAlone = base.commas
      ? /^[ \t,]*(\r?\n|$)/.test(lead)
      : /^\r?\n/.test(text) || (gap === 0 && at === 0 && text.endsWith("\n"));
    return standsAlone ? { span, at, text, items } : null;
  };
}

/** Each insertion brings its own comma or line break, except where the base had no neighbour to separate it from. */
function join(first: string, second: string, base: Outline): string {
  if (!base.commas) return /^\r?\n/.test(second) ? first.replace(/(?<=\S)\r?\n$/, "") + second : first + second;
  if (base.items.length > 0) return first + second;
  return `${first.trimEnd().replace(/,$/, "")},${/^\s/.test(second) ? "" : " "}${second}`;
}

/** Splits an insertion into its leading imports and the rest. Returns null if an import follows a non-import. */
function splitAfterImports(insertion: Insertion, sideText: string): [imports: Piece, rest: Piece] | null {
  const { at, text, items, span } = insertion;
  const count = items.findLastIndex(({ kind }) => kind === "import") + 1;
  const [last, next] = [items[count - 1], items[count]];
  const cutAt = (offset: number): [Piece, Piece] => [
    { at, text: text.slice(0, offset) },
    { at, text: text.slice(offset) },
  ];
  if (items.slice(0, count).some(({ kind }) => kind !== "import")) return null;
  if (!last || !next) return cutAt(last ? text.length : 0);
  const lineEnd = /\r?\n/.exec(sideText.slice(last.end, next.start));
  if (!lineEnd) return null;
  // Both parts carry their line break on the same side as the whole did.
  return cutAt(last.end - span.start - at + lineEnd.index + (/^\r?\n/.test(text) ? 0 : lineEnd[0].length));
}

/**
 * Orders the head's additions before the proposal's, but all imports before declarations. Go, Java and C# require that,
 * although their tree-sitter grammars don't.
 */
function inOrder(texts: Versions<string>, head: Insertion, proposal: Insertion): Piece[] | null {
  if (head.text === "" || proposal.text === "") return [head, proposal].filter(({ text }) => text !== "");
  const [ofHead, ofProposal] = [splitAfterImports(head, texts.head), splitAfterImports(proposal, texts.proposal)];
  if (!ofHead || !ofProposal) return null;
  const isSame = head.at === proposal.at && ofHead[0].text === ofProposal[0].text;
  const imports = isSame ? [ofHead[0]] : [ofHead[0], ofProposal[0]];
  const pieces = [imports, [ofHead[1], ofProposal[1]]].flatMap((group) =>
    group.filter(({ text }) => text !== "").sort((a, b) => a.at - b.at),
  );
  return pieces.every(({ at }, index) => at >= (pieces[index - 1]?.at ?? 0)) ? pieces : null;
}

function fillGap(gapText: string, pieces: Piece[], base: Outline): string {
  let filled = "";
  let offset = 0;
  for (const at of new Set(pieces.map((piece) => piece.at))) {
    const here = pieces.filter((piece) => piece.at === at).map(({ text }) => text);
    filled += gapText.slice(offset, at) + foldLines(here.reduce((first, second) => join(first, second, base)));
    offset = at;
  }
  return filled + gapText.slice(offset);
}

export function findMergedGaps(texts: Versions<string>, outlines: Versions<Outline>): MergedGap[] {
  const { base } = outlines;
  const inHead = insertionsOf(texts.base, base, texts.head, outlines.head);
  const inProposal = insertionsOf(texts.base, base, texts.proposal, outlines.proposal);
  const merged: MergedGap[] = [];
  for (let gap = 0; gap <= base.items.length; gap++) {
    const [head, proposal] = [inHead(gap), inProposal(gap)];
    const pieces = head && proposal && head.text !== proposal.text && inOrder(texts, head, proposal);
    if (!pieces) continue;
    const { start, end } = between(base, gap - 1, gap);
    const text = fillGap(texts.base.slice(start, end), pieces, base);
    merged.push({ head: head.span, proposal: proposal.span, text, added: [...head.items, ...proposal.items] });
  }
  return [...merged, ...[...sharedMembers(outlines).values()].flatMap((members) => findMergedGaps(texts, members))];
}
