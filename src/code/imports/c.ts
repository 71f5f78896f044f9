import type { Node } from "web-tree-sitter";
import { baseOf, fileKey, folderOf } from "../facts.ts";
import { field } from "../languages/rules.ts";
import { type Dialect, EXTERNAL, filesEndingIn, joinPath, withBody } from "./dialect.ts";

const SOURCE = /\.(c|cc|cpp|cxx)$/;

const lastName = (name: string): string => name.replace(/.*::/, "");

/** The functions that a node declares, and gives no body. */
function prototypes(node: Node): string[] {
  return node
    .descendantsOfType("function_declarator")
    .filter(isPrototype)
    .flatMap((one) => field(one, "declarator")?.text.match(/^\w+$/) ?? []);
}

function isPrototype({ parent }: Node): boolean {
  if (parent?.type.endsWith("declarator")) return isPrototype(parent);
  return parent?.type === "declaration" && !/^(compound_statement|field_)/.test(parent.parent?.type ?? "");
}

export const c: Dialect = {
  imports(node) {
    if (node.type !== "preproc_include") return undefined;
    const path = field(node, "path")?.text ?? "";
    return [{ kind: "whole", module: /^["<]/.test(path) ? path.replaceAll('"', "") : null, chain: [], shared: true }];
  },
  importTypes: ["preproc_include"],
  inside: (node) =>
    ["namespace_definition", "linkage_specification"].includes(node.type) ? withBody(node) : undefined,
  naming(node, names) {
    if (node.type === "declaration" && prototypes(node).length > 0) return { handles: [] };
    if (names.length > 0) return { handles: names.map(lastName) };
    const defined = node.descendantsOfType("function_declarator").filter((one) => !isPrototype(one));
    const macros = node.descendantsOfType(["preproc_def", "preproc_function_def"]);
    const found = [...defined.map((one) => field(one, "declarator")), ...macros.map((one) => field(one, "name"))];
    return { handles: found.map((one) => lastName(one?.text ?? "")) };
  },
  prototypes,
  prose: (root) => root.descendantsOfType("string_literal"),
  hoists: true,
  async resolve(files, from, module) {
    const path = module.replace(/^<|>$/g, "");
    const beside = joinPath(folderOf(from), path);
    const found = (await files.has(beside)) ? [beside] : await filesEndingIn(files, path);
    if (found.length > 0) return { files: found };
    return module.startsWith("<") ? EXTERNAL : undefined;
  },
  /** Definitions are looked for beside the file and its headers, and in files named after those headers. */
  async neighbours(files, from, _words, reached) {
    const beside = [...new Set([from, ...reached].map(folderOf))].map((folder) => files.list(folder));
    const namesakes = reached.map((header) => files.named(fileKey(baseOf(header))));
    return (await Promise.all([...beside, ...namesakes])).flat().filter((path) => SOURCE.test(path));
  },
};
