import { folderOf, type Import, type Snapshot } from "../facts.ts";
import { field, unquoted } from "../languages/rules.ts";
import { type Dialect, EXTERNAL, filesEndingIn, filesIn, joinPath, type Target } from "./dialect.ts";

const isTest = (path: string): boolean => path.endsWith("_test.go");

async function resolve(files: Snapshot, _from: string, module: string): Promise<Target | undefined> {
  let target: Target | undefined = EXTERNAL;
  for (const manifest of await filesEndingIn(files, "go.mod")) {
    const name = (await files.text(manifest))?.match(/^module\s+"?([^\s"]+)/m)?.[1];
    if (name === undefined || !`${module}/`.startsWith(`${name}/`)) continue;
    const found = await filesIn(files, joinPath(folderOf(manifest), module.slice(name.length)), ".go");
    if (found.length > 0) return { files: found.filter((path) => !isTest(path)) };
    target = undefined;
  }
  return target;
}

/**
 * Go imports count as `open`, because methods are called without the package's name, and that name need not match the
 * end of the import path.
 */
export const go: Dialect = {
  imports: (node) =>
    node.type === "import_declaration"
      ? node.descendantsOfType("import_spec").map((spec): Import => {
          const as = field(spec, "name")?.text;
          return { kind: as === "_" ? "whole" : "open", module: unquoted(field(spec, "path")) ?? null, chain: [], as };
        })
      : undefined,
  importTypes: [],
  naming: (_node, names) => ({ handles: names.map((name) => name.replace(/.*\./, "")).filter((name) => name !== "_") }),
  prose: (root) => root.descendantsOfType("interpreted_string_literal"),
  resolve,
  neighbours: async (files, from) =>
    (await filesIn(files, folderOf(from), ".go")).filter((path) => isTest(from) || !isTest(path)),
};
