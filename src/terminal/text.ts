import picocolors from "picocolors";
import { escapeControls } from "../protocol/words/plain.ts";

export { counted } from "../protocol/text.ts";
export { escapeControls, headline, jsonText, shellWord, shortCommit } from "../protocol/words/plain.ts";

type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

/** Text to print. Styles are kept apart from strings until `render`, which can therefore escape every string. */
export type Text = string | { style: Style; text: Text } | readonly Text[];

function styler(style: Style): (text: Text) => Text {
  return (text) => ({ style, text });
}

export const bold = styler("bold");
export const dim = styler("dim");
export const red = styler("red");
export const green = styler("green");
export const yellow = styler("yellow");
export const cyan = styler("cyan");

const palette = picocolors.createColors(true);

export function render(text: Text, colours = false): string {
  if (typeof text === "string") return escapeControls(text);
  if (!("style" in text)) return text.map((part) => render(part, colours)).join("");
  const inner = render(text.text, colours);
  return colours ? palette[text.style](inner) : inner;
}

/** Formats a path for one line. It is quoted if it contains a tab, a line break or a quote. */
export function pathText(path: string): string {
  return /[\t\n"]/.test(path) ? JSON.stringify(path) : path;
}

export function indented(text: string): Text[] {
  return text
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => (line === "" ? "" : `    ${line}`));
}

/** Lines with their cells in columns. */
export function table(rows: readonly (readonly Text[])[]): Text[] {
  const lengths = rows.map((row) => row.map((cell) => render(cell).length));
  const widths: number[] = [];
  for (const row of lengths)
    for (const [column, length] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, length);
  return rows.map((row, index) => {
    const own = lengths[index] ?? [];
    const last = own.findLastIndex((length) => length > 0);
    return row.map((cell, column) =>
      column < last ? [cell, " ".repeat((widths[column] ?? 0) - (own[column] ?? 0) + 2)] : cell,
    );
  });
}

/** A table under headings, or one sentence if it has no rows. */
export function listing(headings: readonly string[], rows: readonly (readonly Text[])[], empty: string): Text[] {
  return rows.length === 0 ? [empty] : table([headings.map(dim), ...rows]);
}

/** Labelled values, one to a line. Those with no value are left out. */
export function fields(values: Record<string, Text | null | undefined>): Text[] {
  return table(Object.entries(values).flatMap(([label, value]) => (value ? [[dim(label), value]] : [])));
}
