import { dim, jsonText, render, type Text } from "../terminal/text.ts";
import { askYesOrNo, preparePrompts } from "./prompts.ts";
import { showInPager } from "./user-programs.ts";

/** Commands write to the terminal only through this, which escapes the control characters in every string. */
export interface Output {
  readonly json: boolean;
  /** True if a person is at the terminal and can answer a prompt. */
  readonly interactive: boolean;
  /** The command's result: `value` under `--json`, and otherwise the lines. */
  result(value: unknown, lines: () => readonly Text[]): void;
  /** One of a stream of results: under `--json`, one line of JSON. */
  event(value: unknown, lines: () => readonly Text[]): void;
  /** Lines on standard output, left out under `--json`. */
  print(lines: readonly Text[]): void;
  /** Like `print`, but uses the pager if the session is interactive and the lines don't fit on the screen. */
  page(lines: readonly Text[]): Promise<void>;
  /** Prints a warning or a progress message on standard error. */
  note(line: Text): void;
  /** Asks a yes-or-no question, with no as the default. Call it only if `interactive`. */
  confirm(question: string): Promise<boolean>;
  /** Runs `work`. On a terminal, a spinner shows the label, and the latest text given to `update`. */
  progress<T>(label: string, work: (update: (text: string) => void) => Promise<T>): Promise<T>;
}

const SPINNER_FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SPINNER_FRAME_MS = 120;
const DEFAULT_ROWS = 24;
const CLEAR_LINE = "\r\x1b[K";

function isTerminal(stream: { isTTY?: boolean }): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

function textFor(stream: NodeJS.WriteStream, lines: readonly Text[]): string {
  const colours = isTerminal(stream) && !process.env.NO_COLOR;
  return lines.map((line) => `${render(line, colours)}\n`).join("");
}

function write(stream: NodeJS.WriteStream, lines: readonly Text[]): void {
  stream.write(textFor(stream, lines));
}

/** True while a prompt is open, so that the spinner does not draw over it. */
let isAsking = false;

async function confirm(question: string): Promise<boolean> {
  isAsking = true;
  process.stderr.write(CLEAR_LINE);
  try {
    return await askYesOrNo(await preparePrompts(), render(question));
  } finally {
    isAsking = false;
  }
}

async function progress<T>(label: string, work: (update: (text: string) => void) => Promise<T>): Promise<T> {
  if (!isTerminal(process.stderr)) return work(() => {});
  let latest = label;
  let frame = 0;
  const timer = setInterval(() => {
    if (isAsking) return;
    const line = render(`${SPINNER_FRAMES[frame++ % SPINNER_FRAMES.length]} ${latest.replace(/\s+/g, " ")}`);
    const fitted = line.slice(0, (process.stderr.columns || 80) - 1);
    process.stderr.write(CLEAR_LINE + render(dim(fitted), !process.env.NO_COLOR));
  }, SPINNER_FRAME_MS);
  try {
    return await work((text) => {
      latest = `${label}: ${text}`;
    });
  } finally {
    clearInterval(timer);
    if (frame > 0) process.stderr.write(CLEAR_LINE);
  }
}

export function createOutput({ json }: { json: boolean }): Output {
  function show(value: unknown, lines: () => readonly Text[], indent?: number): void {
    if (json) process.stdout.write(`${jsonText(value, indent)}\n`);
    else write(process.stdout, lines());
  }
  const interactive = !json && isTerminal(process.stdin) && isTerminal(process.stdout);
  return {
    json,
    interactive,
    result: (value, lines) => show(value, lines, process.stdout.isTTY ? 2 : undefined),
    event: show,
    print(lines) {
      if (!json) write(process.stdout, lines);
    },
    async page(lines) {
      if (json) return;
      const text = textFor(process.stdout, lines);
      const overflows = interactive && lines.length >= (process.stdout.rows || DEFAULT_ROWS);
      if (!(overflows && (await showInPager(text)))) process.stdout.write(text);
    },
    note: (line) => write(process.stderr, [line]),
    confirm,
    progress,
  };
}
