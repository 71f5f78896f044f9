import type { Node } from "web-tree-sitter";
import { declaredName } from "../languages/c-family.ts";
import { byName, child, field, parts } from "../languages/rules.ts";
import { type Dialect, declaratorOf, type Exports, type Found, nounOf } from "./dialect.ts";
import { javascript } from "./javascript.ts";

const CONDITIONALS = ["preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif"];
const isNotPrivate = (_name: string, head: string): boolean => !/\bprivate\b/.test(head);

const python: Dialect = {
  wrappers: { decorated_definition: "definition" },
  scopes: ["if_statement", "elif_clause", "else_clause", "try_statement", "except_clause", "block"],
  read(node: Node, exports: Exports): Found[] | undefined {
    if (node.type === "expression_statement")
      return /^\w+ = [\w.]*(TypeVar|ParamSpec|getLogger)\(/.test(node.text) ? [] : undefined;
    // By convention, `from .app import App as App` is a re-export.
    if (node.type === "import_from_statement" && /\b(\w+) as \1\b|import \*/.test(node.text))
      exports.sources.add(field(node, "module_name")?.text ?? "");
    return undefined;
  },
  docstring(body: Node | undefined): string | undefined {
    let first = body?.firstNamedChild;
    while (first?.type === "comment") first = first.nextNamedSibling;
    const string = first?.type === "expression_statement" ? first.firstNamedChild : undefined;
    return string?.type === "string" ? child(string, "string_content")?.text : undefined;
  },
  isPublic: (name) => !name.startsWith("_"),
};

const go: Dialect = {
  hasExports: true,
  read(node: Node): Found[] | Node | undefined {
    if (node.type === "type_declaration" && node.child(1)?.type === "(") return node;
    const spec = node.type === "type_declaration" ? node.firstNamedChild : node;
    if (spec?.type !== "type_spec" && spec?.type !== "type_alias") return undefined;
    const noun = field(spec, "type")?.type === "interface_type" ? "interface" : "type";
    return [{ name: field(spec, "name")?.text ?? "", noun, node: spec }];
  },
  isPublic: (name) => name.split(".").every((word) => /^\p{Lu}/u.test(word)),
};

const rust: Dialect = {
  hasExports: true,
  scopes: ["foreign_mod_item"],
  members: byName("function_signature_item"),
  read(node: Node, exports: Exports): Found[] | Node | undefined {
    if (node.type === "mod_item" && field(node, "body")) return node;
    if (node.type === "mod_item" && node.text.startsWith("pub ")) exports.names.add(field(node, "name")?.text ?? "");
    if (node.type === "use_declaration" && node.startPosition.column === 0 && node.text.startsWith("pub "))
      exports.sources.add(
        (field(node, "argument")?.text ?? "").replace(/ as \w+$/, "").replace(/::(\{[\s\S]*|[^:]*)$/, ""),
      );
    if (node.type !== "impl_item") return undefined;
    const name = (field(node, "type")?.text ?? "").replace(/^&('\w+ )?(mut )?|<[\s\S]*/g, "");
    return [{ name, noun: "extension", node }];
  },
  hides: (scope) => scope.type === "mod_item" && !child(scope, "visibility_modifier"),
  isPublic: (_name, head) => /^[ \t]*pub\b|#\[macro_export/m.test(head),
};

const java: Dialect = {
  scopes: ["enum_body_declarations"],
  members: byName("method_declaration", "constructor_declaration", "compact_constructor_declaration"),
  isPublic: isNotPrivate,
};

const csharp: Dialect = {
  scopes: ["namespace_declaration", ...CONDITIONALS],
  members: byName("method_declaration", "constructor_declaration"),
  isPublic: isNotPrivate,
};

/** A function, a type or a variable: C declares all three with the same few nodes. */
function cDeclaration(node: Node): Found[] | undefined {
  // A macro with no value is a switch, such as an include guard.
  if (node.type === "preproc_def" && !field(node, "value")) return [];
  if (node.type.endsWith("_specifier"))
    return field(node, "body") && field(node, "name")
      ? [{ name: field(node, "name")?.text.replaceAll("::", ".") ?? "", noun: nounOf(node), node }]
      : [];
  if (!["function_definition", "declaration", "field_declaration", "type_definition"].includes(node.type))
    return undefined;
  const declarator = field(node, "declarator");
  // After a macro, the parser takes the return type for the start of the name.
  const name = declaredName(declarator)
    ?.replace(/^(?!.*\boperator\b).*[\s*&]/s, "")
    .replace(/<[^<>]*>(?=::)/g, "")
    .replaceAll("::", ".");
  if (name && node.type === "type_definition") return [{ name, noun: "type", node }];
  const callee = field(declaratorOf(declarator, "function_declarator"), "declarator");
  if (name && callee && callee.type !== "parenthesized_declarator") return [{ name, noun: "function", node }];
  const type = field(node, "type");
  // In `class EXPORT Name {`, the macro makes a class look like a function.
  if (name && type && node.type === "function_definition")
    return type.type.endsWith("_specifier") && nounOf(type) !== "value" ? [{ name, noun: nounOf(type), node }] : [];
  return [...((type && cDeclaration(type)) ?? []), ...(name ? [{ name, noun: "value" as const, node }] : [])];
}

const c: Dialect = {
  wrappers: { template_declaration: "" },
  scopes: ["namespace_definition", "declaration_list", ...CONDITIONALS],
  read: (node) => (node.type === "linkage_specification" ? linked(node) : cDeclaration(node)),
  hides: (scope) => scope.type === "namespace_definition" && !field(scope, "name"),
  isPublic: (_name, head) => !/^static\b(?! inline)/.test(head),
};

function linked(node: Node): Found[] | Node | undefined {
  const body = field(node, "body");
  return body?.type === "declaration_list" ? body : body && cDeclaration(body);
}

const ruby: Dialect = {
  scopes: ["singleton_class"],
  docMark: "#",
  // As in `private def name`.
  read(node: Node): Found[] | undefined {
    const [method] = node.type === "call" ? parts(field(node, "arguments") ?? node) : [];
    const name = method?.type === "method" && field(method, "name")?.text;
    return method && name ? [{ name, noun: "function", node: method }] : undefined;
  },
  isPublic: () => true,
};

const php: Dialect = {
  scopes: ["namespace_definition", "if_statement"],
  // The merge rules lower-case these names, so they are read again here with their case kept.
  members: byName(
    "function_definition",
    "method_declaration",
    "class_declaration",
    "interface_declaration",
    "trait_declaration",
    "enum_declaration",
  ),
  isPublic: isNotPrivate,
};

const bash: Dialect = { scopes: ["if_statement", "else_clause", "compound_statement"], isPublic: python.isPublic };

/** By grammar. */
export const DIALECTS: Readonly<Record<string, Dialect>> = {
  javascript,
  typescript: javascript,
  tsx: javascript,
  python,
  go,
  rust,
  java,
  cpp: c,
  "c-sharp": csharp,
  ruby,
  php,
  bash,
};
