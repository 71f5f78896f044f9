import type { Node } from "web-tree-sitter";
import {
  bracketed,
  byName,
  child,
  declares,
  field,
  imports,
  importsList,
  parts,
  type Rule,
  type Rules,
  unquoted,
} from "./rules.ts";

export const ruby: Rules = {
  ...byName("method", "singleton_method", "class", "module"),
  assignment: (node) => (field(node, "left")?.type === "constant" ? declares(field(node, "left")?.text) : null),
  call: (node) => {
    const method = field(node, "method")?.text ?? "";
    const path = unquoted(child(field(node, "arguments"), "string"));
    const isImport = path && !field(node, "receiver") && ["require", "require_relative"].includes(method);
    return isImport ? imports(`${method} ${path}`) : null;
  },
};

/** PHP ignores the case of the names of classes and functions. */
const phpName = (node: Node | undefined): string | undefined => node?.text.split("\\").at(-1)?.toLowerCase();
const phpUsed = (clause: Node): string | undefined => phpName(field(clause, "alias") ?? parts(clause).at(-1));
const phpDeclaration: Rule = (node) => declares(phpName(field(node, "name")));

export const php: Rules = {
  function_definition: phpDeclaration,
  class_declaration: phpDeclaration,
  interface_declaration: phpDeclaration,
  trait_declaration: phpDeclaration,
  enum_declaration: phpDeclaration,
  const_declaration: (node) => declares(...parts(node).map((element) => child(element, "name")?.text)),
  namespace_use_declaration: (node) => {
    const group = field(node, "body");
    if (!group) return imports(...parts(node).map(phpUsed));
    return importsList(
      `use ${child(node, "namespace_name")?.text}`,
      bracketed(group, (one) => imports(phpUsed(one))),
    );
  },
};

/** An assignment in a shell script is an ordinary statement, not a declaration, so it has no rule. */
export const shell: Rules = {
  ...byName("function_definition"),
  command: (node) => {
    const path = field(node, "argument")?.text.replace(/["']/g, "");
    return path && ["source", "."].includes(field(node, "name")?.text ?? "") ? imports(`source ${path}`) : null;
  },
};
