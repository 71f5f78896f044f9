import type { Node } from "web-tree-sitter";
import { field, isComment } from "../languages/rules.ts";
import type { SourceLanguage } from "../languages.ts";
import { type Dialect, type Exports, type Found, foundByRules, type Noun } from "./dialect.ts";
import { afterLicence, proseOf } from "./prose.ts";
import { callOf, signatureOf } from "./signature.ts";

const MAX_DEPTH = 12;
const HEAD_CHARS = 200;
/** What may come before a file's own comment. */
const PREAMBLE = /^(#!|<\?php|#\s*(pragma|define \w+\s*$)|["']use \w+["']|declare\s*\(|\w+$)/;

export interface Declaration {
  name: string;
  noun: Noun;
  /** The class, or the like, that it is a member of. */
  owner?: string;
  isPublic: boolean;
  call: string;
  signature: string;
  /** The first paragraph of its doc comment. */
  doc: string;
  hasBody: boolean;
  /** Offsets, from the start of its doc comment. */
  start: number;
  end: number;
  lines: [number, number];
}

export interface Contents {
  /** The first paragraph of the file's own comment. */
  about: string;
  declarations: Declaration[];
  exports: Exports;
}

/** Comments on consecutive lines. */
interface CommentBlock {
  start: number;
  end: number;
  lastRow: number;
}

/** Some grammars count a line's end as part of its last node. */
function lastRowOf(node: Node): number {
  const { row, column } = node.endPosition;
  return column === 0 && row > node.startPosition.row ? row - 1 : row;
}

function insideOf(node: Node): Node[] {
  const body = field(node, "body");
  if (!body) return node.namedChildren;
  // Ruby's grammar leaves the first member's comment outside the body.
  const before = body.type === "body_statement" ? node.namedChildren.filter(isComment) : [];
  return [...before.filter(({ startIndex }) => startIndex < body.startIndex), ...body.namedChildren];
}

function unwrapped(dialect: Dialect, node: Node): Node {
  const place = dialect.wrappers?.[node.type];
  const inner = place === undefined ? undefined : place ? field(node, place) : node.lastNamedChild;
  return inner ? unwrapped(dialect, inner) : node;
}

/** Walks a file's declarations and their members, but never the body of a function. */
export function readContents(root: Node, text: string, language: SourceLanguage, dialect: Dialect): Contents {
  const exports: Exports = { names: new Set(), sources: new Set() };
  const declarations: Declaration[] = [];
  let about = proseOf(afterLicence(dialect.docstring?.(root) ?? ""));
  let isAtTop = true;
  let isHidden = false;

  function proseIn(block: CommentBlock | undefined): string {
    const comment = block ? text.slice(block.start, block.end) : "";
    return comment && proseOf(isAtTop ? afterLicence(comment) : comment);
  }

  function noteStandaloneComment(block: CommentBlock | undefined): void {
    if (isAtTop) about ||= proseIn(block);
  }

  function declare(
    found: Found,
    statement: Node,
    lead: { first: Node; block?: CommentBlock; owner?: Declaration },
  ): Declaration {
    const { noun, node, extent = statement } = found;
    const { block, first, owner } = lead;
    const body = field(node, "body");
    // A module's contents count as top-level declarations, except for its methods.
    const isMember = owner && (owner.noun !== "module" || noun === "function");
    const name = isMember ? `${owner.name}.${found.name}` : found.name;
    const head = text.slice(
      first.startIndex,
      Math.min(body?.startIndex ?? Infinity, statement.startIndex + HEAD_CHARS),
    );
    return {
      name,
      noun,
      owner: noun === "function" || isMember ? /^(.+)\.[^.]+$/.exec(name)?.[1] : undefined,
      isPublic: !isHidden && (found.isPublic ?? dialect.isPublic(found.name, head)),
      call: callOf(name, found),
      signature: noun === "value" ? "" : signatureOf(text, extent, found),
      doc: proseOf(dialect.docstring?.(body) ?? "") || proseIn(block),
      hasBody: body !== undefined,
      start: found.extent?.startIndex ?? block?.start ?? first.startIndex,
      end: extent.endIndex,
      lines: [(found.extent ?? first).startPosition.row + 1, lastRowOf(extent) + 1],
    };
  }

  function walkScope(scope: Node, depth: number, owner?: Declaration): void {
    const wasHidden = isHidden;
    isHidden ||= dialect.hides?.(scope) ?? false;
    walk(insideOf(scope), depth, owner);
    isHidden = wasHidden;
  }

  function walk(nodes: Node[], depth: number, owner?: Declaration): void {
    if (depth > MAX_DEPTH) return;
    let block: CommentBlock | undefined;
    let prefix: Node | undefined;
    let previous: Node | undefined;
    for (const statement of nodes) {
      const { type, startIndex, startPosition } = statement;
      // A blank line may separate a doc comment from its declaration. Any other comment must be directly above.
      const reach = block && !isAtTop && text.startsWith(dialect.docMark ?? "/**", block.start) ? 2 : 1;
      const comment = type.endsWith("comment");
      const isApart = block && (startPosition.row > block.lastRow + reach || (comment && text[startIndex + 1] === "*"));
      if (
        block &&
        !prefix &&
        (isApart || (text.startsWith("//!", block.start) && !text.startsWith("//!", startIndex)))
      ) {
        noteStandaloneComment(block);
        block = undefined;
      }
      if (comment) {
        if (previous && lastRowOf(previous) === startPosition.row) continue;
        block = { start: block?.start ?? startIndex, end: statement.endIndex, lastRow: lastRowOf(statement) };
        continue;
      }
      previous = statement;
      if (type === "decorator" || language.prefixes?.includes(type)) {
        prefix ??= statement;
        continue;
      }
      const node = unwrapped(dialect, statement);
      const isScope = type === "ERROR" || dialect.scopes?.includes(node.type);
      const read = isScope
        ? node
        : (dialect.read?.(node, exports) ?? foundByRules(node, dialect.members, language.rules));
      if (!Array.isArray(read) || read.length === 0) noteStandaloneComment(block);
      if (Array.isArray(read)) {
        const lead = { first: prefix ?? statement, block, owner };
        const declared = read.map((found) => ({ found, one: declare(found, statement, lead) }));
        isAtTop &&= read.length === 0 && PREAMBLE.test(text.slice(startIndex, statement.endIndex));
        for (const { found, one } of declared) {
          if (one.name && one.noun !== "extension") declarations.push(one);
          const hasMembers = one.hasBody ? one.noun !== "function" : found.node.type === "object";
          if (hasMembers) walk(insideOf(found.node), depth + 1, one);
        }
      } else walkScope(read, depth + 1, owner);
      [block, prefix] = [undefined, undefined];
    }
    noteStandaloneComment(block);
  }

  walk(root.namedChildren, 0);
  return { about, declarations, exports };
}
