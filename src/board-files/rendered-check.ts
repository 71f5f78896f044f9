import type { Board } from "../protocol/nouns/board.ts";
import { quote } from "../protocol/refusal.ts";
import { boardFlags, boardText } from "../protocol/words/board.ts";
import type { Fault } from "./faults.ts";
import { frameOf } from "./rendered-files.ts";
import type { Workspace } from "./slots.ts";

const FIELDS = ["Concern", "Owns", "Status", "Next", "Flags"];
const TITLE = /^Board of \S+ · version (\d+)$/;
const HEADING = /^(?:Seat [A-Z]+ · |BLOCKER \S+ · |Question \S+ · |Venue \S+ · |No seat is taken\.$)/;
const OPENING = /^ {9}┌─── AGENT ([A-Z]+-\d+) · (?:artifact|judgement) ───$/;
const CLOSING = /^ {9}└─── END AGENT ([A-Z]+-\d+)$/;
/** Box-drawing characters are removed from users' text when it is rendered, so any in the file belong to a fence. */
const FENCE_DRAWING = /[\u2500-\u257f]/;
const INDENTED = /^ {9}/;
const DONE_MARKER =
  /\b(?:DONE|HANDLED|RESOLVED|COMPLETED?)\b|[[(](?:[xX]|[Dd]one)[\])]|[✓✔✅☑]|~~|[-—·:] *[Dd]one\.?$/u;

/** Reads a rendered board a line at a time. */
class Reader {
  readonly faults: Omit<Fault, "file">[] = [];
  /** The item whose fence is open. */
  fence: { id: string; line: number } | undefined;
  #seat: { line: number; lacks: string[] } | undefined;
  #inFlags = false;

  fail(line: number, message: string): void {
    this.faults.push({ line, message });
  }

  read(text: string, line: number, next: string): void {
    if (text === "") return;
    if (FENCE_DRAWING.test(text)) this.#readFence(text, line);
    else if (!INDENTED.test(text)) this.#readLabel(text, line, next);
    else if (this.#inFlags && !this.fence) this.fail(line, "Broken fence: this text is in no item.");
  }

  endBlock(): void {
    this.#endFence();
    if (this.#seat?.lacks.length)
      this.fail(this.#seat.line, `Wrong field: the seat lacks ${this.#seat.lacks.join(", ")}.`);
    this.#seat = undefined;
    this.#inFlags = false;
  }

  #endFence(): void {
    if (this.fence) this.fail(this.fence.line, `Broken fence: ${this.fence.id} is never closed.`);
    this.fence = undefined;
  }

  #readFence(text: string, line: number): void {
    const [opened, closed] = [OPENING.exec(text)?.[1], CLOSING.exec(text)?.[1]];
    if (opened) {
      this.#endFence();
      if (!this.#inFlags) this.fail(line, `Broken fence: ${opened} is not under Flags.`);
    } else if (!closed) this.fail(line, "Broken fence: this line neither opens an item nor closes one.");
    else if (closed !== this.fence?.id) this.fail(line, `Broken fence: ${closed} is not open.`);
    this.fence = opened ? { id: opened, line } : undefined;
  }

  #readLabel(text: string, line: number, next: string): void {
    if (HEADING.test(text)) {
      this.endBlock();
      const ended = text.endsWith(" · ended") && next.startsWith("Flags:");
      if (text.startsWith("Seat ")) this.#seat = { line, lacks: ended ? ["Flags"] : [...FIELDS] };
      return;
    }
    const label = /^(\w+):/.exec(text)?.[1] ?? text;
    if (this.#seat?.lacks.includes(label)) {
      this.#endFence();
      this.#seat.lacks = this.#seat.lacks.filter((field) => field !== label);
      this.#inFlags = label === "Flags";
    } else this.fail(line, `Wrong field: ${quote(label)}. A seat has ${FIELDS.join(", ")}, once each.`);
  }
}

/** Finds text in the board's file that zz could not have written. A file that is only out of date is not a fault. */
export function renderedFaults(workspace: Workspace, file: string, board: Board): Fault[] {
  const { above, below } = frameOf(workspace);
  const text = workspace.tree.text(file);
  if (text === undefined) return [];
  const lines = text
    .trimEnd()
    .split("\n")
    .map((line) => line.trimEnd());
  const start = TITLE.test(lines[above.length] ?? "") ? above.length : lines.findIndex((line) => TITLE.test(line));
  if (start < 0)
    return [{ file, line: 1, message: `It holds no board. Run \`zz board read${boardFlags(board)}\` to render it.` }];
  const tail = below.join("\n").trimEnd().split("\n");
  while (tail.length > 0 && lines.at(-1) === tail.pop()?.trimEnd()) lines.pop();

  const isCurrent = Number(TITLE.exec(lines[start] ?? "")?.[1]) === board.version;
  const rendered = new Set(Buffer.from(boardText(board, workspace.slots.caps.width)).toString().split("\n"));
  const reader = new Reader();
  for (const [index, line] of lines.entries()) {
    if (index <= start) continue;
    reader.read(line, index + 1, lines[index + 1] ?? "");
    // People may write "DONE" in an item or a status. So it counts as a marker only on lines whose original text zz
    // knows.
    const isKnown =
      isCurrent ||
      FENCE_DRAWING.test(line) ||
      /^Flags:/.test(line) ||
      board.items.some(({ id }) => id === reader.fence?.id);
    if (isKnown && !rendered.has(line) && DONE_MARKER.test(line))
      reader.fail(index + 1, "Done marker: an item is not marked, but removed, with `zz board handle`.");
  }
  reader.endBlock();
  return reader.faults.map((fault) => ({ file, ...fault })).sort((a, b) => a.line - b.line);
}
