import type { Node } from "web-tree-sitter";
import { baseOf, folderOf, type Import, type Snapshot } from "../facts.ts";
import { child, field, parts } from "../languages/rules.ts";
import { type Dialect, EXTERNAL, filesEndingIn, firstFile, joinPath, nearestFile, type Target } from "./dialect.ts";

const ROOTS = ["mod.rs", "lib.rs", "main.rs"];
const STANDARD = ["std", "core", "alloc"];

const namesIn = (node: Node | undefined): string[] => node?.text.match(/[\p{L}\p{N}_]+/gu) ?? [];

function useTree(node: Node | undefined, prefix: string[]): Import[] {
  if (!node) return [];
  const list = node.type === "use_list" ? node : field(node, "list");
  if (list) return parts(list).flatMap((one) => useTree(one, [...prefix, ...namesIn(field(node, "path"))]));
  const alias = field(node, "alias")?.text;
  const own = node.type === "self" && prefix.length > 0 ? [] : namesIn(alias ? field(node, "path") : node);
  const [module = null, ...chain] = [...prefix, ...own];
  if (node.type === "use_wildcard") return [{ kind: "open", module, chain, shared: true }];
  return [{ kind: "named", module, chain, as: alias ?? chain.at(-1) ?? module ?? "", shared: true }];
}

function isInInlineModule({ parent }: Node): boolean {
  return parent !== null && (parent.type === "mod_item" || isInInlineModule(parent));
}

function imports(node: Node): Import[] | undefined {
  if (node.type === "mod_item" && !field(node, "body")) {
    const as = field(node, "name")?.text ?? "";
    const isMoved = /^#\[path\b/.test(node.previousNamedSibling?.text ?? "");
    return [{ kind: "named", module: isMoved ? null : "self", chain: [as], as, shared: true }];
  }
  if (node.type !== "use_declaration") return undefined;
  const found = useTree(field(node, "argument"), []);
  return isInInlineModule(node)
    ? found.map((one) => (one.module === "super" ? { ...one, module: "self" } : one))
    : found;
}

/** The folder that holds a module's children. */
function homeOf(file: string): string {
  const isRoot = ROOTS.includes(baseOf(file)) || /(^|\/)(tests|examples|benches|bin)$/.test(folderOf(file));
  return isRoot ? folderOf(file) : file.replace(/\.rs$/, "");
}

function moduleAt(files: Snapshot, home: string): Promise<string | undefined> {
  return firstFile(files, [`${home}.rs`, ...ROOTS.map((name) => joinPath(home, name))]);
}

async function descend(files: Snapshot, file: string | undefined, chain: string[]): Promise<Target | undefined> {
  if (file === undefined) return undefined;
  const [name, ...rest] = chain;
  if (name === undefined) return { files: [file], chain };
  if (name === "super") return descend(files, await moduleAt(files, folderOf(homeOf(file))), rest);
  const stem = joinPath(homeOf(file), name);
  const inner = await firstFile(files, [`${stem}.rs`, `${stem}/mod.rs`]);
  return inner ? descend(files, inner, rest) : { files: [file], chain };
}

async function resolve(files: Snapshot, from: string, module: string, chain: string[]): Promise<Target | undefined> {
  if (STANDARD.includes(module)) return EXTERNAL;
  if (module === "self") return descend(files, from, chain);
  if (module === "crate") return descend(files, (await nearestFile(files, from, "lib.rs", "main.rs")) ?? from, chain);
  const local = await descend(files, from, [module, ...chain]);
  if (local?.files[0] !== from) return local;
  for (const manifest of await filesEndingIn(files, "Cargo.toml")) {
    const name = (await files.text(manifest))?.match(/^name\s*=\s*"([^"]+)"/m)?.[1];
    if (name?.replaceAll("-", "_") === module)
      return descend(files, await moduleAt(files, joinPath(folderOf(manifest), "src")), chain);
  }
  return EXTERNAL;
}

export const rust: Dialect = {
  imports,
  importTypes: ["use_declaration"],
  naming(node) {
    if (node.type !== "impl_item") return undefined;
    const members = parts(child(node, "declaration_list") ?? node).flatMap((one) => field(one, "name")?.text ?? []);
    return { handles: [...namesIn(field(node, "type")).slice(0, 1), ...members] };
  },
  mention: /[\p{L}_][\p{L}\p{N}_]*(?:::[\p{L}_][\p{L}\p{N}_]*)*/gu,
  resolve,
  implied: (chains) =>
    chains.flatMap(([module = "", ...chain]): Import[] =>
      chain.length > 0 && /^[a-z]/.test(module) ? [{ kind: "named", module, chain }] : [],
    ),
  // A method is called without naming its type.
  neighbours: async (_files, _from, _words, reached) => reached.filter((path) => path.endsWith(".rs")),
};
