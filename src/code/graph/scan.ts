import { createHash } from "node:crypto";
import type { Node } from "web-tree-sitter";
import type { Facts, Naming, Unit } from "../facts.ts";
import type { Dialect } from "../imports/dialect.ts";
import { dialectOf } from "../imports/dialects.ts";
import { applyRules, isComment } from "../languages/rules.ts";
import { languageOf, type SourceLanguage } from "../languages.ts";
import { withSyntaxTree } from "../parse.ts";

const COMMENTS = ["comment", "line_comment", "block_comment"];
const MENTION = /[\p{L}_$][\p{L}\p{N}_$]*(?:\s*\??\.\s*[\p{L}_$][\p{L}\p{N}_$]*)*/gu;
const STATEMENT: Naming = { names: [], handles: [] };

const hashOf = (text: string): string => createHash("sha256").update(text).digest("base64url").slice(0, 22);

/** Replaces comments with spaces, along with other text that can't refer to code, such as string literals. */
function withoutProse(text: string, root: Node, dialect: Dialect): string {
  const prose = [...root.descendantsOfType(COMMENTS), ...(dialect.prose?.(root) ?? [])];
  let code = "";
  for (const { startIndex, endIndex } of prose.sort((a, b) => a.startIndex - b.startIndex)) {
    if (startIndex >= code.length) code += text.slice(code.length, startIndex) + " ".repeat(endIndex - startIndex);
  }
  return code + text.slice(code.length);
}

function factsOf(text: string, root: Node, language: SourceLanguage, dialect: Dialect): Facts {
  const code = withoutProse(text, root, dialect);
  const facts: Facts = { units: [], imports: [], prototypes: dialect.prototypes?.(root) ?? [], broken: root.hasError };

  function namingOf(node: Node): Naming {
    const meaning = applyRules(language.rules, node);
    const names = meaning?.kind === "declaration" ? meaning.names : [];
    return { names, handles: names, ...dialect.naming?.(node, names) };
  }

  function add(start: number, end: number, naming: Naming, imports: Unit["imports"] = []): void {
    const found = code.slice(start, end).match(dialect.mention ?? MENTION) ?? [];
    const spelt = found.map((one) => one.replace(/[\s?]/g, "").replaceAll("::", "."));
    const mentions = [...new Set(dialect.ignoresCase ? spelt.map((one) => one.toLowerCase()) : spelt)];
    facts.units.push({ ...naming, hash: hashOf(text.slice(start, end).trimEnd()), mentions, imports });
  }

  function read(nodes: readonly Node[]): void {
    let above: Node[] = [];
    const flushComments = (): void => {
      for (const node of above) add(node.startIndex, node.endIndex, STATEMENT);
      above = [];
    };
    for (const node of nodes) {
      if (node.type === ";" || node.text.trim() === "") continue;
      const last = above.at(-1);
      if (last && isComment(last) && /\n\s*\n\s*$/.test(text.slice(last.endIndex - 1, node.startIndex)))
        flushComments();
      if (isComment(node) || language.prefixes?.includes(node.type)) {
        above.push(node);
        continue;
      }
      const inside = dialect.inside?.(node);
      const imports = inside ? undefined : dialect.imports(node);
      if (inside || imports) flushComments();
      if (inside) read(inside);
      else if (imports) facts.imports.push(...imports);
      else {
        const nested = node.descendantsOfType([...dialect.importTypes]).flatMap((one) => dialect.imports(one) ?? []);
        add((above[0] ?? node).startIndex, node.endIndex, namingOf(node), nested);
        above = [];
      }
    }
    flushComments();
  }

  read(root.children);
  return facts;
}

/** Runs in a parser thread. Returns undefined for a language whose imports zz can't read. */
export async function scanFile({ path, text }: { path: string; text: string }): Promise<Facts | undefined> {
  const [language, dialect] = [languageOf(path), dialectOf(path)];
  if (!language || !dialect) return undefined;
  const source = text.replace(/^\ufeff/, " ");
  return withSyntaxTree(language.grammar, source, (root) => factsOf(source, root, language, dialect));
}
