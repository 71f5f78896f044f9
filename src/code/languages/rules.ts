import type { Node } from "web-tree-sitter";

/** The names that a top-level node, or a member of an import's list, brings into a file. */
export interface Meaning {
  kind: "import" | "declaration";
  names: string[];
  /** Identifies the node across versions in which its names differ. For an import, this is its module. */
  key?: string;
  list?: MemberList;
}

/** The members of an import, which lie between two offsets. */
export interface MemberList {
  start: number;
  end: number;
  nodes: Node[];
  commas: boolean;
  read: Rule;
}

/** Returns null if the node's names can't be determined. */
export type Rule = (node: Node) => Meaning | null;
/** By node type. A node with no rule is a statement. */
export type Rules = Readonly<Record<string, Rule>>;

type Names = readonly (string | undefined)[];

function meaning(kind: Meaning["kind"], names: Names): Meaning | null {
  return names.length > 0 && names.every((name) => name !== undefined) ? { kind, names: [...names] } : null;
}

export const declares = (...names: Names): Meaning | null => meaning("declaration", names);
export const imports = (...names: Names): Meaning | null => meaning("import", names);

export const field = (node: Node | null | undefined, name: string): Node | undefined =>
  node?.childForFieldName(name) ?? undefined;
export const child = (node: Node | null | undefined, ...types: string[]): Node | undefined =>
  node?.namedChildren.find(({ type }) => types.includes(type));
export const isComment = (node: Node): boolean => node.type.endsWith("comment");
export const parts = (node: Node): Node[] => node.namedChildren.filter((part) => !isComment(part));
export const unquoted = (node: Node | undefined): string | undefined => node?.text.slice(1, -1);

export function applyRules(rules: Rules, node: Node | null | undefined): Meaning | null {
  return (node && Object.hasOwn(rules, node.type) && rules[node.type]?.(node)) || null;
}

/** Rules for the node types that declare whatever is in their `name` field. */
export function byName(...types: string[]): Rules {
  return Object.fromEntries(types.map((type) => [type, (node: Node) => declares(field(node, "name")?.text)]));
}

export function bracketed(node: Node, read: Rule, { commas = true } = {}): MemberList {
  return { start: node.startIndex + 1, end: node.endIndex - 1, nodes: node.namedChildren, commas, read };
}

/** An import of each member of a list, and of `others`. */
export function importsList(key: string, list: MemberList, others: Names = []): Meaning | null {
  const members = list.nodes
    .filter((node) => !isComment(node))
    .flatMap((node) => list.read(node)?.names ?? [undefined]);
  const names = [...others, ...members];
  const found = imports(...(names.length > 0 ? names : [key]));
  return found && { ...found, key, list };
}
