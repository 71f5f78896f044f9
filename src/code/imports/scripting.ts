import type { Node } from "web-tree-sitter";
import { folderOf, type Import, type Snapshot } from "../facts.ts";
import { child, field, parts } from "../languages/rules.ts";
import {
  capitalised,
  type Dialect,
  EXTERNAL,
  filesEndingIn,
  filesNamedFor,
  joinPath,
  type Target,
  withBody,
} from "./dialect.ts";

const PHP_LOADS = ["require", "require_once", "include", "include_once"].map((word) => `${word}_expression`);
/** An identifier, without the `$` that these languages put before a variable. */
const WORD = /[\p{L}_][\p{L}\p{N}_]*/gu;

const loads = (module: string | undefined): Import[] => [
  { kind: "whole", module: module ?? null, chain: [], shared: true },
];

/** A script's path may start from its own folder, or from wherever it is run. */
async function script(files: Snapshot, from: string, path: string): Promise<Target | undefined> {
  if (/^[/~]/.test(path)) return EXTERNAL;
  const beside = joinPath(folderOf(from), path);
  const found = (await files.has(beside)) ? [beside] : await filesEndingIn(files, path);
  return found.length > 0 ? { files: found } : undefined;
}

const namesOf = (node: Node, types: string[]): string[] =>
  node.descendantsOfType(types).flatMap((one) => field(one, "name")?.text.match(WORD)?.at(-1) ?? []);

export const ruby: Dialect = {
  imports(node) {
    const method = node.type === "call" && !field(node, "receiver") ? field(node, "method")?.text : undefined;
    if (!method || !["require", "require_relative", "load"].includes(method)) return undefined;
    const path = field(node, "arguments")?.text.match(/^\(?\s*["']([^"'#]+)["']\s*\)?$/)?.[1];
    return loads(path && method === "require_relative" ? `./${path}` : path);
  },
  importTypes: ["call"],
  naming: (node, names) => ({
    handles: [...names.flatMap((name) => name.match(WORD) ?? []), ...namesOf(node, ["class", "module"])],
  }),
  hoists: true,
  async resolve(files, from, module) {
    const found = await script(files, from, module.replace(/(\.rb)?$/, ".rb"));
    return found ?? (module.startsWith(".") ? undefined : EXTERNAL);
  },
  // Constants are often loaded by their names alone.
  neighbours: (files, _from, words) => filesNamedFor(files, capitalised(words), ".rb"),
};

export const php: Dialect = {
  imports(node) {
    if (node.type === "namespace_use_declaration") {
      return node.descendantsOfType("namespace_use_clause").map((clause): Import => {
        const name = parts(clause)[0]?.text.replace(/.*\\/, "").toLowerCase() ?? "";
        return {
          kind: "named",
          module: `\\${name}`,
          chain: [name],
          as: field(clause, "alias")?.text.toLowerCase() ?? name,
        };
      });
    }
    const load = node.type === "expression_statement" ? child(node, ...PHP_LOADS) : node;
    if (!load || !PHP_LOADS.includes(load.type)) return undefined;
    const literal = /^\w+[\s(]*(?:(?:__DIR__|dirname\([\w\s,]*\))\s*\.\s*)?["']\/?([^"'$]+)["'][\s)]*$/;
    return loads(load.text.match(literal)?.[1]);
  },
  importTypes: PHP_LOADS,
  inside: (node) => (node.type === "namespace_definition" ? withBody(node) : undefined),
  naming: (_node, names) => ({ handles: names.map((name) => name.toLowerCase()) }),
  mention: WORD,
  ignoresCase: true,
  hoists: true,
  async resolve(files, from, module, chain) {
    if (module.startsWith("\\")) return { files: await filesNamedFor(files, chain, ".php") };
    return module.endsWith("vendor/autoload.php") ? EXTERNAL : script(files, from, module);
  },
  neighbours: (files, _from, words) => filesNamedFor(files, words, ".php"),
};

export const shell: Dialect = {
  imports(node) {
    if (node.type !== "command" || !["source", "."].includes(field(node, "name")?.text ?? "")) return undefined;
    // The folder may be computed at run time, so search by the literal end of the path.
    const path = field(node, "argument")?.text.replace(/["']/g, "") ?? "";
    const tail = path.replace(/^.*(\$\w+|[)}`])\//, "");
    return loads(/[$`*]/.test(tail) ? undefined : tail);
  },
  importTypes: ["command"],
  naming: (_node, names) => ({ handles: names.flatMap((name) => name.match(WORD)?.at(-1) ?? []) }),
  mention: WORD,
  hoists: true,
  resolve: script,
};
