import { createRequire } from "node:module";
import { Language, type Node, Parser } from "web-tree-sitter";

const parsers = new Map<string, Parser>();

async function parserFor(grammar: string): Promise<Parser> {
  const known = parsers.get(grammar);
  if (known) return known;
  if (parsers.size === 0) await Parser.init();
  const file = createRequire(import.meta.url).resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${grammar}.wasm`);
  const parser = new Parser().setLanguage(await Language.load(file));
  parsers.set(grammar, parser);
  return parser;
}

/**
 * Parses `text` and calls `read` with the root node. Call it only in a parser thread. The nodes are freed when `read`
 * returns, and their offsets index `text`.
 */
export async function withSyntaxTree<T>(grammar: string, text: string, read: (root: Node) => T): Promise<T> {
  const tree = (await parserFor(grammar)).parse(text);
  if (!tree) throw new Error(`The ${grammar} parser gave no tree.`);
  try {
    return read(tree.rootNode);
  } finally {
    tree.delete();
  }
}
