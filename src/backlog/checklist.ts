import { Lexer, type Token, type Tokens } from "marked";
import { headingOf, readItem } from "./checklist-item.ts";
import { type Item, keyOfText, normaliseLines, type Row } from "./item.ts";
import { openItems, withoutRepeats } from "./waits.ts";

/** Markdown wants a bullet and a space before the box, and people leave them out. */
const LOOSE_BOX = /^(?:([-*+]|\d+[.)])[^\S\n]?|•[^\S\n]?)?(?=\[[ \u00a0xX]?\](?!\())/gm;
/** Text copied from a web page is indented with no-break spaces. */
const WEB_INDENT = /^\u00a0[ \u00a0]*/gm;
const OPEN_BOX = /^[\s>]*(?:[-*+]|\d+[.)])\s*\[[\s~/-]?\]\s/;
const TAG_LINE = /^\s*<.*$/gm;

function blocksIn(text: string): Token[] {
  return new Lexer({ gfm: false }).blockTokens(text);
}

/** Finds prefixes that several items share, as in "Fix: the header" and "Fix: the footer". Those are not keys. */
function sharedHeadings(lines: readonly string[]): Set<string> {
  const [firsts, shared] = [new Map<string, string>(), new Set<string>()];
  for (const [name, words] of lines.flatMap((line) => [headingOf(line)].filter((found) => found !== undefined))) {
    if ((firsts.get(name) ?? words) !== words) shared.add(name);
    firsts.set(name, words);
  }
  return shared;
}

/** Reads every list item, except those in fenced code, in comments or inside an open task. */
function readItems(text: string, name: string, isKey: (name: string) => boolean): Row[] {
  const lines = text.split("\n");
  const rows: Row[] = [];
  // Tokens carry no positions, so each one's line is found by searching on from the previous one.
  let next = 0;
  const accountedFor = new Uint8Array(lines.length);
  function locate(raw: string): number {
    const squeezed = (line = ""): string => line.replace(/\s/g, "");
    const own = raw.trim().split("\n");
    let at = next;
    while (at < lines.length && !squeezed(lines[at]).endsWith(squeezed(own[0]))) at++;
    if (at === lines.length) return next;
    next = at + own.length;
    return at + 1;
  }
  function readList({ items }: Tokens.List, under: Row | undefined): void {
    for (const { raw, tokens } of items) {
      const line = locate(raw);
      const row = readItem({ raw, place: { name, line }, under }, isKey);
      // The plain bullets below a ticked item are its details.
      if (!under || row.skip !== "it has no checkbox") rows.push(row);
      if (!row.skip) accountedFor.fill(1, line - 1, next);
      else {
        accountedFor[line - 1] = 1;
        next = line;
        walk(tokens, row.done ? row : under);
      }
    }
  }
  function walk(tokens: Token[], under?: Row): void {
    for (const token of tokens) {
      const isAside = token.type === "code" ? token.codeBlockStyle !== "indented" : /^\s*<!--/.test(token.raw);
      if (isAside) accountedFor.fill(1, locate(token.raw) - 1, next);
      else if (token.type === "list") readList(token as Tokens.List, under);
      else if (token.type === "blockquote") walk(token.tokens ?? [], under);
      // People indent a list too far, or start one right after a tag such as <details>.
      else if (token.type === "code" || token.type === "html")
        if (token.text.split("\n").some((line: string) => OPEN_BOX.test(line)))
          walk(blocksIn(token.text.replace(TAG_LINE, "")), under);
    }
  }
  walk(blocksIn(text));
  for (const [at, line] of lines.entries()) {
    if (accountedFor[at] || !OPEN_BOX.test(line)) continue;
    const skip = "Markdown does not read it as an item of a list, so start it at the margin, after a blank line";
    rows.push({ key: keyOfText(line), description: line.trim(), after: [], line: at + 1, skip });
  }
  return rows;
}

export function readChecklist(given: string, name: string): Row[] {
  const text = normaliseLines(given)
    .replace(WEB_INDENT, (indent) => " ".repeat(indent.length))
    .replace(LOOSE_BOX, (_, bullet = "-") => `${bullet} `);
  const lines = text.split("\n");
  const rows = readItems(text, name, () => true);
  const shared = sharedHeadings(rows.map(({ line }) => lines[line - 1]?.replace(/^[\s>]+/, "") ?? ""));
  return shared.size === 0 ? rows : readItems(text, name, (heading) => !shared.has(heading));
}

/** The items that are still to do. None of them waits for one that is ticked. */
export function parseChecklist(text: string, name: string): Item[] {
  return openItems(withoutRepeats(readChecklist(text, name), name)).map(({ formerly: _formerly, ...item }) => item);
}
