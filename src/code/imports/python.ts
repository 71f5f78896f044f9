import type { Node } from "web-tree-sitter";
import { fileKey, folderKey, folderOf, type Import, type Snapshot } from "../facts.ts";
import { child, field } from "../languages/rules.ts";
import { type Dialect, EXTERNAL, firstFile, foldersAbove, joinPath, type Target } from "./dialect.ts";

const LOADER = /^(importlib\.)?(import_module|__import__)$/;

function imports(node: Node): Import[] | undefined {
  if (node.type === "call") {
    if (!LOADER.test(field(node, "function")?.text ?? "")) return undefined;
    const module = field(node, "arguments")?.text.match(/^\(\s*["'](\w[\w.]*)["']\s*\)$/)?.[1] ?? null;
    return [{ kind: "whole", module, chain: [] }];
  }
  if (!["import_statement", "import_from_statement"].includes(node.type)) return undefined;
  const source = field(node, "module_name")?.text;
  if (child(node, "wildcard_import")) return [{ kind: "open", module: source ?? null, chain: [], shared: true }];
  return node.childrenForFieldName("name").map((one): Import => {
    const [name, alias] = [(field(one, "name") ?? one).text, field(one, "alias")?.text];
    if (source !== undefined) return { kind: "named", module: source, chain: [name], as: alias ?? name, shared: true };
    // `import a.b` binds only `a`. Each use spells out the rest, as in `a.b.c`.
    const module = alias ? name : name.replace(/\..*/, "");
    return { kind: "named", module, chain: [], as: alias ?? module, shared: true };
  });
}

/** Finds the module that matches the longest prefix of `names`, which must be at least `least` names long. */
async function longest(files: Snapshot, root: string, names: string[], least: number): Promise<Target | undefined> {
  for (let count = names.length; count >= least; count--) {
    const stem = joinPath(root, ...names.slice(0, count));
    const modules = count > 0 ? [`${stem}.py`, `${stem}.pyi`] : [];
    const file = await firstFile(files, [joinPath(stem, "__init__.py"), ...modules]);
    if (file) return { files: [file], chain: names.slice(count) };
  }
  return undefined;
}

async function resolve(files: Snapshot, from: string, module: string, chain: string[]): Promise<Target | undefined> {
  const dots = module.length - module.replace(/^\.+/, "").length;
  const parts = module.split(".").filter(Boolean);
  const names = [...parts, ...chain];
  const above = foldersAbove(from);
  if (dots > 0) {
    const root = above[dots - 1];
    return root === undefined ? undefined : longest(files, root, names, parts.length);
  }
  for (const root of above.flatMap((folder) => [folder, joinPath(folder, "src")])) {
    const target = await longest(files, root, names, parts.length);
    if (target && target.files[0] !== from) return target;
  }
  // The search path depends on the environment, so try every folder that is not itself a package.
  const [top = ""] = parts;
  const packages = (await files.named(folderKey(top))).filter((path) => path.endsWith(".py")).map(folderOf);
  const modules = (await files.named(fileKey(top))).filter((path) => path.endsWith(".py"));
  let isLocal = false;
  for (const root of new Set([...packages, ...modules].map(folderOf))) {
    if (await files.has(joinPath(root, "__init__.py"))) continue;
    const target = await longest(files, root, names, parts.length);
    if (target) return target;
    isLocal ||= await files.has(joinPath(root, top, "__init__.py"));
  }
  return isLocal ? undefined : EXTERNAL;
}

export const python: Dialect = {
  imports,
  importTypes: ["import_statement", "import_from_statement", "call"],
  naming(node, names) {
    const value = field(child(node, "assignment"), "right");
    if (names.length > 0) return { forwards: ["identifier", "attribute"].includes(value?.type ?? "") };
    // What is declared under an `if` or a `try`, or by unpacking, is found as part of the whole file.
    const declared = node.descendantsOfType(["function_definition", "class_definition", "assignment"]);
    const targets = declared.map((one) => (field(one, "name") ?? field(one, "left"))?.text ?? "");
    return { handles: targets.flatMap((target) => target.match(/[\p{L}\p{N}_]+/gu) ?? []) };
  },
  prose: (root) => root.descendantsOfType("string").filter(({ parent }) => parent?.type === "expression_statement"),
  hoists: true,
  resolve,
};
