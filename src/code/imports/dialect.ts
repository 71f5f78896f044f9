import { posix } from "node:path";
import type { Node } from "web-tree-sitter";
import { baseOf, fileKey, folderOf, type Import, type Naming, type Snapshot } from "../facts.ts";

/** What an import resolves to. No files means that it is outside the repo. */
export interface Target {
  files: string[];
  /** The names still to look up in those files, if resolving the files consumed part of the chain. */
  chain?: string[];
}

/**
 * How one language refers to other code. Methods that take a node run in a parser thread, and those that take a
 * snapshot run on the main thread.
 */
export interface Dialect {
  /** Returns a node's imports, or undefined if the node is not purely an import. */
  imports(node: Node): Import[] | undefined;
  /** The node types to try `imports` on, inside a declaration. */
  importTypes: readonly string[];
  /** Corrects what the language's rules say that a node declares. */
  naming?(node: Node, names: string[]): Partial<Naming> | undefined;
  /** The children of a node, such as a namespace, that count as top-level themselves. */
  inside?(node: Node): Node[] | undefined;
  /** Nodes besides comments whose words refer to nothing. */
  prose?(root: Node): Node[];
  prototypes?(root: Node): string[];
  mention?: RegExp;
  ignoresCase?: boolean;
  hasExports?: boolean;
  /** Whether an import inside a top-level statement is visible to the whole file. */
  hoists?: boolean;

  /** Undefined for a module that should be in the repo, and is not. */
  resolve(files: Snapshot, from: string, module: string, chain: string[]): Promise<Target | undefined>;
  /** Qualified names that need no import. */
  implied?(chains: string[][]): Import[];
  /** Files whose declarations can be used with no import. `reached` are those that imports led to. */
  neighbours?(files: Snapshot, from: string, words: ReadonlySet<string>, reached: string[]): Promise<string[]>;
}

export const EXTERNAL: Target = { files: [] };

export function joinPath(...parts: string[]): string {
  return posix.join(".", ...parts).replace(/\/$|^\.\/?$/, "");
}

/** The folders that hold a path, from the nearest to the root. */
export function foldersAbove(path: string): string[] {
  return path === "" ? [] : [folderOf(path), ...foldersAbove(folderOf(path))];
}

export async function firstFile(files: Snapshot, paths: readonly string[]): Promise<string | undefined> {
  for (const path of paths) if (await files.has(path)) return path;
  return undefined;
}

export function nearestFile(files: Snapshot, from: string, ...names: string[]): Promise<string | undefined> {
  return firstFile(
    files,
    foldersAbove(from).flatMap((folder) => names.map((name) => joinPath(folder, name))),
  );
}

/** Finds files by the end of their path, for an import that is relative to a folder that only the build knows. */
export async function filesEndingIn(files: Snapshot, path: string): Promise<string[]> {
  const tail = joinPath(path).replace(/^(\.\.\/)+/, "");
  return (await files.named(fileKey(baseOf(tail)))).filter((found) => `/${found}`.endsWith(`/${tail}`));
}

/** For languages in which a file is named after what it declares. */
export async function filesNamedFor(files: Snapshot, words: Iterable<string>, extension: string): Promise<string[]> {
  const found = await Promise.all([...words].map((word) => files.named(fileKey(word))));
  return found.flat().filter((path) => path.endsWith(extension));
}

export async function filesIn(files: Snapshot, folder: string, extension: string): Promise<string[]> {
  return (await files.list(folder)).filter((path) => path.endsWith(extension));
}

export const capitalised = (words: Iterable<string>): string[] => [...words].filter((word) => /^\p{Lu}/u.test(word));

/** Returns a namespace's children, with its body replaced by its members. */
export function withBody(node: Node): Node[] {
  const body = node.childForFieldName("body");
  return node.children.flatMap((one) =>
    one.id === body?.id && one.type.match(/_list$|^compound/) ? one.children : [one],
  );
}
