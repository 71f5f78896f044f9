import type { Node } from "web-tree-sitter";
import { declaredName } from "../languages/c-family.ts";
import { child, field, parts } from "../languages/rules.ts";
import { declaratorOf, type Found } from "./dialect.ts";
import { clipped } from "./prose.ts";

const SIGNATURE_CHARS = 240;
const CALL_CHARS = 80;
const PARAMETERS_SHOWN = 5;
const ANNOTATION = /^(decorator|attribute_list|(marker_)?annotation)$/;

/** Returns the offset at which a declaration starts, after any annotations. */
function afterAnnotations(node: Node): number {
  const marks = node.namedChildren
    .flatMap((one) => (one.type === "modifiers" ? one.namedChildren : [one]))
    .filter(({ type }) => ANNOTATION.test(type));
  return marks.at(-1)?.endIndex ?? node.startIndex;
}

/** A declaration's text as far as its body, on one line. */
export function signatureOf(text: string, statement: Node, { node, noun }: Found): string {
  let start = statement.startIndex;
  if (/[@[#]/.test(text[start] ?? "") && !node.type.startsWith("preproc"))
    start = statement.equals(node) ? afterAnnotations(node) : node.startIndex;
  if (node.type === "macro_definition") return `macro_rules! ${field(node, "name")?.text}`;
  const block = field(node, "body");
  // A C++ constructor's initialisers are part of its body.
  const before = node.type === "function_definition" ? block?.previousSibling : undefined;
  const body = before?.type === "field_initializer_list" ? before : block;
  const whole = text.slice(start, Math.min(body?.startIndex ?? statement.endIndex, start + 4 * SIGNATURE_CHARS));
  const head =
    body || (noun === "function" && !whole.startsWith("#"))
      ? whole
      : whole.replace(/(\s*[{\\]\s*)?\n\s*(?![\s|])[\s\S]*/, "");
  const tidy = head
    .replace(/(?<=\s)(\/\/|#(?=\s|$)).*|\/\*[\s\S]*?\*\/|\n\s*end$/g, "")
    .replace(/([(<[])\s*\n\s*/g, "$1")
    .replace(/,?\s*\n\s*([)>\]])/g, "$1");
  return clipped(tidy, SIGNATURE_CHARS).replace(/\s*(=>|[:;,{=])$/, "");
}

function parameterName(node: Node): string {
  const { type } = node;
  if (type === "object_pattern") return "{…}";
  if (type === "array_pattern" || type === "tuple_pattern") return "[…]";
  const names = node.childrenForFieldName("name").filter(({ isNamed }) => isNamed);
  if (names.length > 0) return names.map(({ text }) => text).join(", ");
  const declarator = field(node, "declarator");
  if (declarator) return declaredName(declarator) || node.text;
  const inner = field(node, "pattern") ?? field(node, "left") ?? (type === "typed_parameter" && node.firstNamedChild);
  return inner ? parameterName(inner) : (child(node, "variable_declarator") ?? node).text;
}

/** As in `slugify(text)`. Anything but a function is just its name. */
export function callOf(name: string, { node, noun }: Found): string {
  if (noun !== "function") return name;
  if (node.type === "macro_definition") return `${name}!`;
  const list = field(node, "parameters") ?? field(declaratorOf(node, "function_declarator"), "parameters");
  const names = (list ? parts(list).map(parameterName) : [field(node, "parameter")?.text ?? ""]).filter(
    (one) => !/^(&?('\w+ )?(mut )?self|cls|void|[*/]|)$/.test(one),
  );
  const shown = names.length > PARAMETERS_SHOWN ? [...names.slice(0, PARAMETERS_SHOWN - 1), "…"] : names;
  const call = `${name}(${shown.join(", ")})`;
  return clipped(call.length > CALL_CHARS ? `${name}(…)` : call);
}
