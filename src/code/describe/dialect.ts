import type { Node } from "web-tree-sitter";
import { applyRules, field, type Rules } from "../languages/rules.ts";

/**
 * A `value` is listed in the file's summary but does not become a part. An `extension`, such as Rust's `impl`, only
 * prefixes the names of its methods.
 */
export type Noun = "function" | "class" | "interface" | "trait" | "enum" | "type" | "module" | "value" | "extension";

export interface Found {
  name: string;
  noun: Noun;
  /** The node that has its `parameters` and its `body`. */
  node: Node;
  /** Where it starts and ends, if it shares its statement with others. */
  extent?: Node;
  /** Set only if the statement itself determines the visibility. */
  isPublic?: boolean;
}

/** What a file exports, apart from the declarations that are marked as exported. */
export interface Exports {
  names: Set<string>;
  /** The modules that it re-exports from. */
  sources: Set<string>;
}

/** How a language arranges declarations, beyond the rules that name those at the top of a file. */
export interface Dialect {
  /** For a language in which a file chooses what others can use. */
  hasExports?: boolean;
  /** The field that holds the declaration, by the type of node around it. Empty means the last child. */
  wrappers?: Readonly<Record<string, string>>;
  /** Types of node, such as a namespace, whose children are treated as if they were outside it. */
  scopes?: readonly string[];
  /** Declarations that the language's rules leave out or name otherwise: members, mostly. */
  members?: Rules;
  /**
   * Handles nodes that the rules can't. Returns declarations, or a node to read as a scope, or undefined to use the
   * rules.
   */
  read?(node: Node, exports: Exports): Found[] | Node | undefined;
  /** Whether a scope's declarations are private to the file. */
  hides?(scope: Node): boolean;
  /** How a doc comment starts, if not as a Javadoc comment does. */
  docMark?: string;
  docstring?(body: Node | undefined): string | undefined;
  /** `head` is the declaration's text as far as its body. */
  isPublic(name: string, head: string): boolean;
}

const NOUNS: readonly [RegExp, Noun][] = [
  [/function|method|constructor|macro/, "function"],
  [/class|record/, "class"],
  [/interface|annotation/, "interface"],
  [/trait/, "trait"],
  [/enum/, "enum"],
  [/struct|union|type|alias|delegate|concept/, "type"],
  [/module/, "module"],
];

export const nounOf = (node: Node): Noun => {
  const { type } = node;
  return NOUNS.find(([pattern]) => pattern.test(type))?.[1] ?? "value";
};

export function foundByRules(node: Node, ...rules: (Rules | undefined)[]): Found[] {
  for (const some of rules) {
    const meaning = some && applyRules(some, node);
    if (meaning?.kind === "declaration") return meaning.names.map((name) => ({ name, noun: nounOf(node), node }));
  }
  return [];
}

/** The innermost of C's nested declarators that is of this type. */
export function declaratorOf(node: Node | undefined, type: string): Node | undefined {
  if (!node || node.type === type) return node;
  const inner = node.type === "reference_declarator" ? node.lastNamedChild : field(node, "declarator");
  return declaratorOf(inner ?? undefined, type);
}
