import { startOf } from "../../protocol/text.ts";

const LETTER = "\\p{L}\\p{N}_";

/** What may stand between two words of a message that the source splits across lines: marks, a `\n`, or the `f` of an f-string. */
const BETWEEN_WORDS = `(?:[^${LETTER}]|(?<=\\\\)n|f(?=["'])){1,200}`;
const SNIPPET_LINES = 5;
const SNIPPET_COLUMNS = 240;

export interface BestLines {
  lines: [first: number, last: number];
  snippet: string;
  exact: boolean;
}

function linesAround(text: string, start: number, end: number, exact: boolean): BestLines {
  const before = text.slice(0, start).split("\n");
  const column = (before.at(-1) as string).length;
  const lineEnd = text.indexOf("\n", end);
  // In a very long line, the snippet starts a little before the match.
  const from = column > SNIPPET_COLUMNS / 2 ? start - SNIPPET_COLUMNS / 4 : start - column;
  const shown = text.slice(from, lineEnd < 0 ? undefined : lineEnd).split(/\r?\n/);
  return {
    lines: [before.length, before.length + shown.length - 1],
    snippet: shown
      .slice(0, SNIPPET_LINES)
      .map((line) => startOf(line.trimEnd(), SNIPPET_COLUMNS))
      .join("\n"),
    exact,
  };
}

function lineWithMost(text: string, words: readonly string[]): BestLines | undefined {
  const wanted = [...new Set(words.map((word) => word.toLowerCase()))];
  let best = { score: 0, start: 0 };
  for (const { 0: line, index: start } of text.matchAll(/[^\n]+/g)) {
    const lower = line.toLowerCase();
    const score = wanted.reduce((sum, word) => sum + (lower.includes(word) ? word.length : 0), 0);
    if (score > best.score) best = { score, start };
  }
  return best.score > 0 ? linesAround(text, best.start, best.start, false) : undefined;
}

/** Finds the query itself in a file, or else its words in order, or else the line that has most of them. */
export function bestLines(text: string, query: string): BestLines | undefined {
  const literal = query.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  if (!literal) return undefined;
  const words = query.match(new RegExp(`[${LETTER}]+`, "gu")) ?? [];
  const inOrder = words.length > 1 ? [new RegExp(words.join(BETWEEN_WORDS), "iu")] : [];
  for (const pattern of [new RegExp(literal), new RegExp(literal, "i"), ...inOrder]) {
    const match = pattern.exec(text);
    if (match) return linesAround(text, match.index, match.index + match[0].length, true);
  }
  return lineWithMost(text, words);
}
