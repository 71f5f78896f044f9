import type { Node } from "web-tree-sitter";
import { byName, child, field, parts, unquoted } from "../languages/rules.ts";
import type { Dialect, Exports, Found, Noun } from "./dialect.ts";

const FUNCTIONS = ["arrow_function", "function_expression", "generator_function"];
const TRANSPARENT_WRAPPERS = ["parenthesized_expression", "satisfies_expression", "as_expression", "unary_expression"];
const COMMON_JS = /^(?:module\.)?exports(?:\.(.+))?$/;

function bare(node: Node | null | undefined): Node | undefined {
  return node && TRANSPARENT_WRAPPERS.includes(node.type) ? bare(node.firstNamedChild) : (node ?? undefined);
}

function bound(name: string, value: Node): Found {
  const { type } = value;
  const noun: Noun = FUNCTIONS.includes(type) ? "function" : type === "class" ? "class" : "value";
  return { name, noun, node: value };
}

function required(value: Node): string | undefined {
  const isRequire = value.type === "call_expression" && field(value, "function")?.text === "require";
  return isRequire ? unquoted(child(field(value, "arguments"), "string")) : undefined;
}

/** Reads the value of `module.exports =` or `export default`. */
function wholeExport(value: Node, exports: Exports): Found[] | Node {
  const source = required(value);
  if (source) exports.sources.add(source);
  else if (value.type === "identifier") exports.names.add(value.text);
  else if (value.type === "object") {
    for (const member of parts(value)) {
      const name =
        member.type === "shorthand_property_identifier" ? member : (field(member, "key") ?? field(member, "name"));
      if (name) exports.names.add(name.text);
    }
    return value;
  } else return [{ ...bound(field(value, "name")?.text ?? "default", value), isPublic: true }];
  return [];
}

/** The targets of `a = b = value`, and the value. */
function chain(start: Node | undefined): { targets: string[]; value: Node | undefined } {
  const targets: string[] = [];
  let value = bare(start);
  for (; value?.type === "assignment_expression"; value = bare(field(value, "right")))
    targets.push(field(value, "left")?.text ?? "");
  return { targets, value };
}

function statement(node: Node, exports: Exports): Found[] | Node | undefined {
  const { targets, value } = chain(node.firstNamedChild ?? undefined);
  if (!value) return [];
  if (targets.length === 0) {
    if (value.type === "internal_module") return value;
    // Many older files wrap all their code in a function that is called at once, or is passed to a module loader.
    const callee = value.type === "call_expression" ? bare(field(value, "function")) : undefined;
    const called = callee?.type === "member_expression" ? bare(field(callee, "object")) : callee;
    if (!called || !FUNCTIONS.includes(called.type)) return [];
    return child(field(value, "arguments"), ...FUNCTIONS) ?? called;
  }
  const exported = targets.map((target) => COMMON_JS.exec(target)).find(Boolean);
  if (exported) return exported[1] ? [{ ...bound(exported[1], value), isPublic: true }] : wholeExport(value, exports);
  const found = bound((targets[0] ?? "").replace(".prototype.", "."), value);
  return found.noun === "value" ? [] : [found];
}

function variables(node: Node, exports: Exports): Found[] {
  const declarators = parts(node);
  return declarators.flatMap((one) => {
    const name = field(one, "name");
    const { targets, value = one } = chain(field(one, "value"));
    if (name?.type !== "identifier" || required(value)) return [];
    if (targets.some((target) => COMMON_JS.test(target))) exports.names.add(name.text);
    return [{ ...bound(name.text, value), extent: declarators.length > 1 ? one : undefined }];
  });
}

/** Reads an export statement that contains no declaration. */
function exportStatement(node: Node, exports: Exports): Found[] | Node {
  const source = unquoted(field(node, "source"));
  const list = child(node, "export_clause");
  const value = bare(field(node, "value") ?? child(node, "identifier"));
  if (source) exports.sources.add(source);
  else if (list)
    for (const one of parts(list)) exports.names.add((field(one, "alias") ?? field(one, "name") ?? one).text);
  else if (value)
    return value.type === "object" ? [{ ...bound("default", value), isPublic: true }] : wholeExport(value, exports);
  return [];
}

function property(node: Node): Found[] {
  const name = field(node, "name") ?? field(node, "property") ?? field(node, "key");
  const value = bare(field(node, "value"));
  return name && value && FUNCTIONS.includes(value.type) ? [bound(name.text.replace(/^["']|["']$/g, ""), value)] : [];
}

const READERS: Record<string, Dialect["read"]> = {
  expression_statement: statement,
  lexical_declaration: variables,
  variable_declaration: variables,
  export_statement: exportStatement,
  import_statement: () => [],
  public_field_definition: property,
  field_definition: property,
  pair: property,
};

export const javascript: Dialect = {
  hasExports: true,
  wrappers: { export_statement: "declaration", ambient_declaration: "" },
  scopes: ["internal_module", "module", "statement_block"],
  hides: (scope) => scope.type === "internal_module" && scope.parent?.type === "expression_statement",
  members: byName("method_definition", "method_signature", "abstract_method_signature"),
  read: (node, exports) => READERS[node.type]?.(node, exports),
  isPublic: (_name, head) => /^(export|declare)\b/.test(head),
};
