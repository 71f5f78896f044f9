import { posix } from "node:path";
import { c, csharp } from "./languages/c-family.ts";
import { go } from "./languages/go.ts";
import { java } from "./languages/java.ts";
import { javascript } from "./languages/javascript.ts";
import { python } from "./languages/python.ts";
import type { Rules } from "./languages/rules.ts";
import { rust } from "./languages/rust.ts";
import { php, ruby, shell } from "./languages/scripting.ts";

export interface SourceLanguage {
  name: string;
  extensions: readonly string[];
  /** Its name in @vscode/tree-sitter-wasm. */
  grammar: string;
  rules: Rules;
  /** Nodes that the grammar puts before a declaration, and that are part of it. */
  prefixes?: readonly string[];
}

const LANGUAGES: readonly SourceLanguage[] = [
  { name: "TypeScript", extensions: [".ts", ".mts", ".cts"], grammar: "typescript", rules: javascript },
  { name: "TSX", extensions: [".tsx"], grammar: "tsx", rules: javascript },
  { name: "JavaScript", extensions: [".js", ".mjs", ".cjs", ".jsx"], grammar: "javascript", rules: javascript },
  { name: "Python", extensions: [".py", ".pyi"], grammar: "python", rules: python },
  { name: "Go", extensions: [".go"], grammar: "go", rules: go },
  { name: "Rust", extensions: [".rs"], grammar: "rust", rules: rust, prefixes: ["attribute_item"] },
  { name: "Java", extensions: [".java"], grammar: "java", rules: java },
  { name: "C", extensions: [".c", ".h"], grammar: "cpp", rules: c },
  { name: "C++", extensions: [".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"], grammar: "cpp", rules: c },
  { name: "C#", extensions: [".cs"], grammar: "c-sharp", rules: csharp },
  { name: "Ruby", extensions: [".rb", ".rake"], grammar: "ruby", rules: ruby },
  { name: "PHP", extensions: [".php"], grammar: "php", rules: php },
  { name: "Shell", extensions: [".sh", ".bash"], grammar: "bash", rules: shell },
];

const extensionOf = (path: string): string => posix.extname(path).toLowerCase();

const INTERPRETERS: Readonly<Record<string, string>> = {
  sh: ".sh",
  bash: ".sh",
  python: ".py",
  node: ".js",
  ruby: ".rb",
  php: ".php",
};

/** Finds a file's language by its extension. If it has none and `text` is given, the `#!` line decides. */
export function languageOf(path: string, text = ""): SourceLanguage | undefined {
  const interpreter = /^#!.{0,80}?\b(sh|bash|python|node|ruby|php)[\d.]*\s/.exec(text)?.[1];
  const extension = extensionOf(path) || INTERPRETERS[interpreter ?? ""] || "";
  return LANGUAGES.find(({ extensions }) => extensions.includes(extension));
}

export type DataFormat = "JSON" | "YAML" | "TOML";

/** The formats that have a parser other than tree-sitter. */
export function formatOf(path: string): DataFormat | "Markdown" | undefined {
  const extension = extensionOf(path);
  if ([".md", ".markdown", ".mdx"].includes(extension)) return "Markdown";
  if ([".yaml", ".yml"].includes(extension)) return "YAML";
  if (extension === ".toml") return "TOML";
  return isJson(path) ? "JSON" : undefined;
}

export function isJson(path: string): boolean {
  return [".json", ".jsonc"].includes(extensionOf(path));
}
