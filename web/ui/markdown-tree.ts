import { Lexer, type Links, Marked, type MarkedToken, type Token, type Tokens } from "marked";

/** Text, or an element. No part of a source ever becomes HTML. */
export type Piece = string | Element;

export interface Element {
  tag: string;
  children: Piece[];
  className?: string;
  /** Of a link, as it was written. */
  href?: string;
  align?: "left" | "center" | "right";
}

const LONGEST_PARSED = 200_000;

/** HTML and link definitions would be invisible when rendered, so they are parsed as ordinary text. */
const marked = new Marked({ tokenizer: { html: () => undefined, tag: () => undefined, def: () => undefined } });

/** The characters that rendering may remove: the syntax of headings, rules, quotes, tables, code, bold and links. */
const LAYOUT = /[ \t\r\n#=_*>|:`~[\]-]/g;

function element(tag: string, children: Piece[], className?: string): Element {
  return { tag, children, className };
}

function mark(text: string): Element {
  return element("span", [text], "mark");
}

function asWritten(text: string): Element {
  return element("p", [text.trimEnd()], "verbatim");
}

export function textOf(pieces: readonly Piece[]): string {
  return pieces.map((piece) => (typeof piece === "string" ? piece : textOf(piece.children))).join("");
}

/**
 * Whether the rendered text has every character of the source, apart from layout syntax. The parser drops text in rare
 * cases, such as a table's extra cells.
 */
function isWhole(source: string, pieces: readonly Piece[]): boolean {
  return source.replace(LAYOUT, "") === textOf(pieces).replace(LAYOUT, "");
}

/** Marks around words are emphasis. In `src/**\/*.js`, `a*b*c` or `*.sql and *.md` they are not. */
function isEmphasis(text: string, before: string, after: string): boolean {
  return (
    /(?:^|[\s("'])$/.test(before.slice(-1)) &&
    /^[.,;:!?)"']*(?:\s|$)/.test(after) &&
    /^[\p{L}\p{N}`"'([]/u.test(text) &&
    /[\p{L}\p{M}\p{N}`"')\].,:!?]$/u.test(text)
  );
}

/** Only `**bold**` loses its marks. The others may be part of a name or a glob: `__init__`, `*test*`. */
function emphasis(token: Tokens.Strong | Tokens.Em | Tokens.Del, before: string, after: string): Piece[] {
  const { type, raw, text, tokens } = token;
  const marks = raw.slice(0, type === "strong" || raw.startsWith("~~") ? 2 : 1);
  if (!isEmphasis(text, before, after) || marks === "~" || marks.startsWith("_")) return [raw];
  return [element(type, marks === "**" ? inline(tokens) : [marks, ...inline(tokens), marks])];
}

/** Where a link leads, and its title, stay beside it. */
function link({ raw, text, href, tokens }: Tokens.Link): Piece[] {
  if (!raw.startsWith("[")) return [{ ...element("a", [raw]), href }];
  // `handlers[name](event)` is code.
  if (!text.trim() || !raw.startsWith(`[${text}]`)) return [raw];
  const address = raw.slice(text.length + 2);
  return [{ ...element("a", inline(tokens)), href }, ...(address ? [" ", mark(address)] : [])];
}

function inline(tokens: readonly Token[]): Piece[] {
  return (tokens as MarkedToken[]).flatMap((token, index): Piece[] => {
    const [before, after] = [tokens[index - 1]?.raw ?? "", tokens[index + 1]?.raw ?? ""];
    switch (token.type) {
      case "strong":
      case "em":
      case "del":
        return emphasis(token, before, after);
      case "link":
        return token.raw.startsWith("[") && /[^\s("']/.test(before.slice(-1)) ? [token.raw] : link(token);
      case "codespan":
        return [token.text.trim() ? element("code", [token.text]) : token.raw];
      case "image":
      case "checkbox":
        return [mark(token.raw)];
      case "br":
        return [token.raw.trim(), element("br", [])];
      default:
        // Escapes and entities too, since `a\.b` and `&amp;` are more often meant as they are.
        return [token.raw];
    }
  });
}

/** An item keeps its own marker: `7.` is not renumbered, and `-` and `+` may be the lines of a diff. */
function listItem({ raw, tokens }: Tokens.ListItem): Element {
  const [marker = ""] = /\d+[.)]|[*+-]/.exec(raw) ?? [];
  return element("li", [mark(`${marker} `), element("div", blocks(tokens))]);
}

function table({ header, rows }: Tokens.Table): Element {
  const row = (cells: Tokens.TableCell[]): Element =>
    element(
      "tr",
      cells.map(({ header, tokens, align }) => ({
        ...element(header ? "th" : "td", inline(tokens)),
        align: align ?? undefined,
      })),
    );
  return element("table", [element("thead", [row(header)]), element("tbody", rows.map(row))]);
}

function block(token: MarkedToken): Piece[] {
  switch (token.type) {
    case "paragraph":
      return [element("p", inline(token.tokens))];
    case "text":
      return inline(token.tokens ?? [token]);
    case "checkbox":
      return [mark(token.raw)];
    case "heading":
      return /^ *#.*#\s*$/.test(token.raw) ? [] : [element(`h${token.depth}`, inline(token.tokens))];
    case "code":
      return [
        element("pre", [
          ...(token.lang ? [element("span", [`${token.lang}\n`], "mark language")] : []),
          element("code", [token.text]),
        ]),
      ];
    case "blockquote":
      return [element("blockquote", blocks(token.tokens))];
    case "list":
      return [element(token.ordered ? "ol" : "ul", token.items.map(listItem))];
    case "table":
      // A row with more cells than the header loses them, and they may be nothing but marks.
      return hasSpareCells(token) ? [] : [table(token)];
    default:
      return [];
  }
}

function hasSpareCells({ raw, header }: Tokens.Table): boolean {
  return raw.split("\n").some(
    (line) =>
      line
        .trim()
        .replace(/^\||\|$/g, "")
        .split("|").length > header.length,
  );
}

/** A block that would show less than was written is shown as it was written. */
function blocks(tokens: readonly Token[]): Piece[] {
  return (tokens as MarkedToken[]).flatMap((token): Piece[] => {
    if (token.type === "space") return [];
    if (token.type === "hr") return [element("hr", [])];
    const pieces = block(token);
    return textOf(pieces).trim() && isWhole(token.raw, pieces) ? pieces : [asWritten(token.raw)];
  });
}

/** The links that a text defines, wherever it does so. The definitions themselves are still shown. */
export function linksDefinedIn(source: string): Links {
  return new Lexer().lex(source.match(/^ {0,3}\[[^\]\n]+\]:.*$/gm)?.join("\n\n") ?? "").links;
}

/**
 * Parses Markdown so that no text is hidden. An agent gets the source, so a reviewer must see all of it too. Only
 * layout syntax with a visible effect is removed.
 */
export function markdownTree(source: string, links?: Links): Piece[] {
  if (source.length > LONGEST_PARSED) return [asWritten(source)];
  try {
    const lexer = new Lexer(marked.defaults);
    Object.assign(lexer.tokens.links, links);
    const pieces = blocks(lexer.lex(source));
    if (isWhole(source, pieces)) return pieces;
  } catch {
    // Quotes or lists thousands deep overflow the parser's stack.
  }
  return [asWritten(source)];
}
