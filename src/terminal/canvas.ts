import { Writable } from "node:stream";

/** Switches to the alternate screen, hides the cursor, turns off line wrapping, and turns on bracketed paste. */
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
const LEAVE = "\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";

export interface Size {
  columns: number;
  rows: number;
}

export function terminalSize(): Size {
  return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
}

export interface Canvas {
  /** Each write to this stream is one whole frame. */
  stream: NodeJS.WriteStream;
  /** Makes the next frame repaint every row, as is needed after a resize. */
  forget(): void;
  close(): void;
}

/**
 * Paints only the rows that differ from the previous frame. This replaces ink's own output, which erases the scrollback
 * for each frame that fills the terminal, and paints nothing when CI is set.
 */
export function openCanvas(): Canvas {
  let painted: string[] = [];
  let isOpen = true;

  function paint(frame: string): void {
    const given = frame.split("\n");
    const lines = Array.from({ length: terminalSize().rows }, (_, row) => given[row] ?? "");
    const edits = lines.map((line, row) => (line === painted[row] ? "" : `\x1b[${row + 1};1H\x1b[2K${line}`)).join("");
    painted = lines;
    if (edits) process.stdout.write(edits);
  }

  function close(): void {
    if (isOpen) process.stdout.write(LEAVE);
    isOpen = false;
    process.off("exit", close);
  }

  const stream = new Writable({
    decodeStrings: false,
    write(frame: string, _encoding, done) {
      if (isOpen) paint(frame);
      done();
    },
  });
  Object.defineProperty(stream, "columns", { get: () => terminalSize().columns });
  process.stdout.write(ENTER);
  process.on("exit", close);
  return {
    stream: stream as NodeJS.WriteStream,
    forget() {
      painted = [];
    },
    close,
  };
}
