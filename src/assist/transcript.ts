import { styled, wrapped } from "../terminal/lines.tsx";
import type { Text } from "../terminal/text.ts";

const MAX_LINES = 50_000;
/** A streamed line is broken at this length, so that a very long one is not wrapped again for every word. */
const MAX_STREAMED_LINE = 2_000;

interface Line {
  text: Text;
  rows?: { columns: number; rows: string[] };
}

/** A scrolling log of the session. Only the lines in view are wrapped. */
export interface Transcript {
  add(...lines: readonly Text[]): void;
  addAll(lines: readonly Text[]): void;
  /** Continues the last line, if that was streamed too. */
  stream(text: string, style?: (text: Text) => Text): void;
  /** The rows in view, and whether there are newer ones below them. */
  window(columns: number, height: number): { rows: string[]; isScrolled: boolean };
  /** Scrolls by rows or by pages. A negative amount goes back to older lines. */
  scroll(amount: number, unit: "row" | "page"): void;
  toEnd(): void;
}

export function createTranscript(onChange: () => void): Transcript {
  const lines: Line[] = [];
  let open: string | undefined;
  let size = { columns: 80, height: 1 };
  /** The top of the window, while it is scrolled back. It stays put as more is written. */
  let top: { line: number; row: number } | undefined;

  function rowsOf(at: number): string[] {
    const line = lines[at];
    if (!line) return [];
    if (line.rows?.columns !== size.columns)
      line.rows = { columns: size.columns, rows: wrapped(styled(line.text), size.columns) };
    return line.rows.rows;
  }

  function moved(from: { line: number; row: number }, rows: number): { line: number; row: number } {
    let { line } = from;
    let row = from.row + rows;
    while (row < 0 && line > 0) row += rowsOf(--line).length;
    while (line < lines.length && row >= rowsOf(line).length) row -= rowsOf(line++).length;
    return { line, row: Math.max(0, row) };
  }

  const lastPage = (): { line: number; row: number } => moved({ line: lines.length, row: 0 }, -size.height);

  function changed(): void {
    // Trimmed in bulk, since each trim moves every line.
    if (lines.length > 2 * MAX_LINES) {
      const dropped = lines.splice(0, lines.length - MAX_LINES).length;
      top &&= { line: Math.max(0, top.line - dropped), row: 0 };
    }
    onChange();
  }

  function addAll(texts: readonly Text[]): void {
    open = undefined;
    for (const text of texts) lines.push({ text });
    changed();
  }

  return {
    add: (...texts) => addAll(texts),
    addAll,
    stream(text, style = (plain) => plain) {
      if (open) lines.pop();
      const parts = ((open ?? "") + text).split(/\r?\n/);
      const last = parts.pop() ?? "";
      for (const part of last ? [...parts, last] : parts) lines.push({ text: style(part) });
      open = last.length < MAX_STREAMED_LINE ? last : undefined;
      changed();
    },
    window(columns, height) {
      size = { columns, height };
      const { line, row } = top ?? lastPage();
      const rows = rowsOf(line).slice(row, row + height);
      for (let at = line + 1; at < lines.length && rows.length < height; at++)
        rows.push(...rowsOf(at).slice(0, height - rows.length));
      return { rows, isScrolled: top !== undefined };
    },
    scroll(amount, unit) {
      const end = lastPage();
      const next = moved(top ?? end, amount * (unit === "page" ? Math.max(1, size.height - 1) : 1));
      top = next.line < end.line || (next.line === end.line && next.row < end.row) ? next : undefined;
    },
    toEnd() {
      top = undefined;
    },
  };
}
