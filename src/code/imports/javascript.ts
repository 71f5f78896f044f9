import type { Node } from "web-tree-sitter";
import type { Import, Naming } from "../facts.ts";
import { child, field, parts, unquoted } from "../languages/rules.ts";
import type { Dialect } from "./dialect.ts";
import { resolveModule } from "./node-modules.ts";

const EXPORT = "export ";
const LOADERS = ["require", "import", "require.resolve", "require.context", "import.meta.glob"];
const VARIABLES = ["lexical_declaration", "variable_declaration"];
const REFERENCES = ["identifier", "member_expression"];

const nameOf = (node: Node | undefined): string => (node?.type === "string" ? unquoted(node) : node?.text) ?? "";
const named = (module: string | null, chain: string[], as: string): Import => ({ kind: "named", module, chain, as });

function specifiers(list: Node, module: string | null): Import[] {
  return parts(list).map((one) =>
    named(module, [nameOf(field(one, "name"))], nameOf(field(one, "alias") ?? field(one, "name"))),
  );
}

function importStatement(node: Node): Import[] {
  const required = child(node, "import_require_clause");
  const module = unquoted(field(required ?? node, "source")) ?? null;
  if (required) return [named(module, [], nameOf(child(required, "identifier")))];
  const clause = child(node, "import_clause");
  if (!clause) return [{ kind: "whole", module, chain: [] }];
  return parts(clause).flatMap((part) => {
    if (part.type === "named_imports") return specifiers(part, module);
    return named(module, part.type === "identifier" ? ["default"] : [], nameOf(child(part, "identifier") ?? part));
  });
}

function reExports(node: Node): Import[] | undefined {
  const module = unquoted(field(node, "source"));
  if (module === undefined) return undefined;
  const [list, space] = [child(node, "export_clause"), child(node, "namespace_export")];
  const all: Import = space
    ? named(module, [], nameOf(space.lastChild ?? undefined))
    : { kind: "open", module, chain: [] };
  return (list ? specifiers(list, module) : [all]).map((one) => ({ ...one, shared: true }));
}

/** `require("a")`, `import("a")` or `require("a").b`. */
function loaded(node: Node | undefined): Import | undefined {
  if (node?.type === "member_expression") {
    const inner = loaded(field(node, "object"));
    return inner && { ...inner, chain: [...inner.chain, nameOf(field(node, "property"))] };
  }
  const callee = node?.type === "call_expression" ? field(node, "function") : undefined;
  if (!callee || callee.type === "call_expression" || !LOADERS.includes(callee.text)) return undefined;
  const argument = field(node, "arguments")?.firstNamedChild ?? undefined;
  const isLiteral = /string$/.test(argument?.type ?? "") && !child(argument, "template_substitution");
  return { kind: "whole", module: isLiteral ? (unquoted(argument) ?? null) : null, chain: [] };
}

function requiredBy(declarator: Node): Import[] | undefined {
  const [pattern, value] = [field(declarator, "name"), loaded(field(declarator, "value"))];
  if (!pattern || !value) return undefined;
  if (pattern.type === "identifier") return [named(value.module, value.chain, pattern.text)];
  const shorthand = "shorthand_property_identifier_pattern";
  return pattern
    .descendantsOfType(["identifier", shorthand])
    .map(({ type, text, parent }) =>
      named(value.module, type === shorthand && parent?.id === pattern.id ? [...value.chain, text] : value.chain, text),
    );
}

function imports(node: Node): Import[] | undefined {
  if (node.type === "import_statement") return importStatement(node);
  if (node.type === "export_statement") return reExports(node);
  if (VARIABLES.includes(node.type)) {
    const each = parts(node).map(requiredBy);
    return each.every((found) => found !== undefined) ? each.flat() : undefined;
  }
  const call = loaded(node.type === "expression_statement" ? parts(node)[0] : node);
  return call && [call];
}

/** `exports.a = …` declares `a`. Any other statement that uses `module.exports` may re-export anything. */
function commonJs(node: Node): Partial<Naming> | undefined {
  const assignment = child(node, "assignment_expression");
  const name = field(assignment, "left")?.text.match(/^(?:module\.)?exports\.([\w$]+)$/)?.[1];
  if (name === undefined) return /^[^{(]*\bmodule\.exports\b/.test(node.text) ? { forwards: true } : undefined;
  return { names: [name], handles: [name], exports: [name], forwards: isAlias(field(assignment, "right")) };
}

/** A value that is only another name for something, or for a module. */
function isAlias(value: Node | undefined): boolean {
  if (value?.type === "await_expression") return isAlias(parts(value)[0]);
  return REFERENCES.includes(value?.type ?? "") || loaded(value) !== undefined;
}

function naming(node: Node, declared: string[]): Partial<Naming> | undefined {
  if (VARIABLES.includes(node.type)) return { forwards: parts(node).some((one) => isAlias(field(one, "value"))) };
  if (node.type !== "export_statement") return commonJs(node);
  const exports = declared.filter((name) => name.startsWith(EXPORT)).map((name) => name.slice(EXPORT.length));
  const handles = declared.filter((name) => !name.startsWith(EXPORT));
  const values = [node, ...parts(field(node, "declaration") ?? node)].map((one) => field(one, "value")?.type ?? "");
  const forwards =
    declared.length === 0 ||
    child(node, "export_clause") !== undefined ||
    values.some((type) => type === "object" || REFERENCES.includes(type));
  return { names: [...new Set([...handles, ...exports])], handles, exports, forwards };
}

export const javascript: Dialect = {
  imports,
  importTypes: ["call_expression", "import_statement"],
  naming,
  prose: (root) => root.descendantsOfType("string_fragment"),
  hasExports: true,
  resolve: resolveModule,
};
