import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import type * as z from "zod";
import { tryParse } from "./parse.ts";
import { malformed } from "./refusal.ts";

/** Returns the offset of the key at `path` or, if the file lacks it, of its nearest ancestor. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

/**
 * Replaces no-break spaces with plain ones where YAML's syntax needs a space, as in an indent or after a key. Text
 * copied from a web page or a chat often has them, and YAML treats them as letters.
 */
function withPlainSpaces(text: string): string {
  return text.replace(/^[ \u00a0]*(?:-[ \u00a0]+)*(?:[\w.-]+[ \u00a0]*:[ \u00a0]*)?|[ \u00a0]+$/gm, (syntax) =>
    syntax.replaceAll("\u00a0", " "),
  );
}

/** Reads the text of the YAML file `name`. A fault is refused with its line. */
export function parseYaml<T extends z.ZodType>(
  schema: T,
  name: string,
  given: string,
  hint: string,
  subject = "it",
): z.output<T> {
  const text = withPlainSpaces(given.replace(/\r\n?/g, "\n"));
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false });
  const place = (offset: number): string => {
    const { line } = lineCounter.linePos(offset);
    const isOdd = text.split("\n")[line - 1]?.includes("\u00a0");
    return `${name}, line ${line}${isOdd ? ", which has a no-break space" : ""}`;
  };
  const [error] = document.errors;
  if (error) throw malformed("invalid_yaml", `${place(error.pos[0])}: ${error.message}.`, "Correct it, and try again.");
  let value: unknown;
  try {
    value = document.toJS();
  } catch (cause) {
    // An unquoted glob such as *.pem reads as an alias.
    throw malformed(
      "invalid_yaml",
      `${name}: ${(cause as Error).message}.`,
      "Put a text that starts with * in quotes.",
    );
  }
  const result = tryParse(schema, value ?? {}, subject);
  if ("value" in result) return result.value;
  const { path, sentence } = result.fault;
  throw malformed("invalid_input", `${place(offsetOf(document, path))}: ${sentence}`, hint);
}
