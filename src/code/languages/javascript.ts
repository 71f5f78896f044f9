import type { Node } from "web-tree-sitter";
import {
  applyRules,
  bracketed,
  byName,
  child,
  declares,
  field,
  imports,
  importsList,
  type Meaning,
  parts,
  type Rule,
  type Rules,
  unquoted,
} from "./rules.ts";

/** Exports are a separate namespace: `export { a }` does not declare `a`, and a file has only one `export default`. */
const exported = (name: string | undefined): string => `export ${name}`;
const specified = (node: Node): string | undefined => (field(node, "alias") ?? field(node, "name"))?.text;

function boundNames(pattern: Node | undefined): (string | undefined)[] {
  if (!pattern) return [undefined];
  if (pattern.type.includes("identifier")) return [pattern.text];
  const inner = field(pattern, "left") ?? field(pattern, "value");
  return inner ? boundNames(inner) : parts(pattern).flatMap(boundNames);
}

const variables: Rule = (node) => declares(...parts(node).flatMap((one) => boundNames(field(one, "name"))));

function importStatement(node: Node): Meaning | null {
  const key = `import ${unquoted(field(node, "source"))}`;
  const required = child(node, "import_require_clause");
  if (required) return imports(child(required, "identifier")?.text);
  const clause = child(node, "import_clause");
  if (!clause) return imports(key);
  const list = child(clause, "named_imports");
  const whole = parts(clause).filter(({ type }) => type !== "named_imports");
  const names = whole.map((part) => (child(part, "identifier") ?? part).text);
  return list
    ? importsList(
        key,
        bracketed(list, (one) => imports(specified(one))),
        names,
      )
    : imports(...names);
}

function exportStatement(node: Node): Meaning | null {
  const inner = applyRules(javascript, field(node, "declaration"));
  if (node.children.some(({ type }) => type === "default"))
    return declares(exported("default"), ...(inner?.names ?? []));
  if (inner) return declares(...inner.names, ...inner.names.map(exported));
  const source = unquoted(field(node, "source"));
  const list = child(node, "export_clause");
  if (list) {
    const found = importsList(
      `export from ${source}`,
      bracketed(list, (one) => imports(exported(specified(one)))),
    );
    return found && source === undefined ? { ...found, kind: "declaration" } : found;
  }
  if (source === undefined) return null;
  return imports(exported(child(node, "namespace_export")?.lastChild?.text ?? `* from ${source}`));
}

/** TypeScript's grammars extend JavaScript's, so one set of rules serves all three. */
export const javascript: Rules = {
  ...byName(
    "function_declaration",
    "generator_function_declaration",
    "function_signature",
    "class_declaration",
    "abstract_class_declaration",
    "interface_declaration",
    "type_alias_declaration",
    "enum_declaration",
    "internal_module",
    "module",
  ),
  lexical_declaration: variables,
  variable_declaration: variables,
  import_statement: importStatement,
  export_statement: exportStatement,
  ambient_declaration: (node) => applyRules(javascript, node.firstNamedChild),
  expression_statement: (node) => applyRules(javascript, child(node, "internal_module")),
};
