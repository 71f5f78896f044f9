import { type Node as JsonNode, type ParseError, parseTree, visit } from "jsonc-parser";
import type { Node } from "web-tree-sitter";
import { applyRules, isComment, type MemberList } from "./languages/rules.ts";
import { isJson, languageOf } from "./languages.ts";
import { withSyntaxTree } from "./parse.ts";

/** Offsets into the file's text. */
export interface Span {
  start: number;
  end: number;
}

export interface OutlineItem extends Span {
  /** A JSON key is a declaration. Statements and array elements are `other`, and have no names. */
  kind: "import" | "declaration" | "other";
  names: string[];
  /** Identifies the item in another version of the file. Not always unique. */
  key: string;
  text: string;
  members?: Outline;
}

/** The items in a file, in an import's list or in a JSON value. The span excludes any brackets. */
export interface Outline extends Span {
  items: OutlineItem[];
  comments: Span[];
  commas: boolean;
}

function outlineNodes(text: string, list: MemberList, prefixes: readonly string[] = []): Outline {
  const outline: Outline = { start: list.start, end: list.end, commas: list.commas, items: [], comments: [] };
  // Some grammars count a line's end as part of its last node.
  const endOf = (node: Node): number => node.startIndex + node.text.trimEnd().length;
  let prefixStart: number | undefined;
  for (const node of list.nodes) {
    const last = outline.items.at(-1);
    if (isComment(node)) outline.comments.push({ start: node.startIndex, end: endOf(node) });
    else if (prefixes.includes(node.type)) prefixStart ??= node.startIndex;
    else if (node.type === ";" && last)
      Object.assign(last, { end: node.endIndex, text: text.slice(last.start, node.endIndex) });
    else if (node.isNamed) {
      const [start, end] = [prefixStart ?? node.startIndex, endOf(node)];
      const meaning = list.read(node);
      outline.items.push({
        start,
        end,
        text: text.slice(start, end),
        kind: meaning?.kind ?? "other",
        names: meaning?.names ?? [],
        key: meaning?.key ?? meaning?.names.join() ?? `${node.type} ${node.text.split("\n", 1)[0]}`,
        members: meaning?.list && outlineNodes(text, meaning.list),
      });
      prefixStart = undefined;
    }
  }
  return outline;
}

function jsonItem(text: string, node: JsonNode, comments: Span[]): OutlineItem {
  const spanOf = ({ offset, length }: JsonNode): Span => ({ start: offset, end: offset + length });
  const [name, value = node] = node.type === "property" ? (node.children ?? []) : [];
  const { start, end } = spanOf(node);
  const items = value.children?.map((member) => jsonItem(text, member, comments));
  return {
    start,
    end,
    text: text.slice(start, end),
    kind: name ? "declaration" : "other",
    names: name ? [name.value] : [],
    key: name ? name.value : node.type,
    members: items && { start: value.offset + 1, end: spanOf(value).end - 1, commas: true, items, comments },
  };
}

function outlineJson(path: string, text: string): Outline | null {
  const errors: ParseError[] = [];
  // Many .json files have comments, but a trailing comma in one is more likely a mistake.
  const root = parseTree(text, errors, { allowTrailingComma: /(\.jsonc|\b[jt]sconfig[^/]*\.json)$/.test(path) });
  if (!root || errors.length > 0) return null;
  const comments: Span[] = [];
  visit(text, { onComment: (start, length) => void comments.push({ start, end: start + length }) });
  return jsonItem(text, root, comments).members ?? null;
}

/** Call this only in a parser thread. Returns null if the language is unknown or the text has a syntax error. */
export async function outlineOf(path: string, source: string): Promise<Outline | null> {
  const start = source.startsWith("\ufeff") ? 1 : 0;
  const text = " ".repeat(start) + source.slice(start);
  if (isJson(path)) return outlineJson(path, text);
  const language = languageOf(path);
  if (!language) return null;
  return withSyntaxTree(language.grammar, text, (root) => {
    if (root.hasError) return null;
    const list = { start, end: text.length, nodes: root.children, commas: false };
    return outlineNodes(text, { ...list, read: (node) => applyRules(language.rules, node) }, language.prefixes);
  });
}
