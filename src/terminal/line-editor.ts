import type { Key } from "ink";

/** Ink passes these sequences on without their leading escape character. */
const PASTE_START = "[200~";
const PASTE_END = "[201~";

const graphemes = new Intl.Segmenter();

/** The line that the person is typing, split at the cursor. */
export interface Editor {
  readonly before: string;
  readonly after: string;
  press(input: string, key: Key): void;
}

export function firstCharacter(text: string): string {
  return graphemes.segment(text).containing(0)?.segment ?? "";
}

function lastCharacter(text: string): string {
  return graphemes.segment(text).containing(text.length - 1)?.segment ?? "";
}

function withoutLast(text: string): string {
  return text.slice(0, text.length - lastCharacter(text).length);
}

/**
 * A pasted line break is inserted, and does not count as Enter. If `onEnter` returns false, the line stays so that it
 * can be corrected.
 */
export function createEditor(onEnter: (line: string) => boolean): Editor {
  const editor = { before: "", after: "", isPasting: false, press };

  function set(before: string, after: string): void {
    Object.assign(editor, { before, after });
  }

  /** Handles one character. Fast typing arrives as one string, which can include control characters. */
  function type(character: string): void {
    const { before, after } = editor;
    if (character === "\r" || character === "\n") {
      if (onEnter(before + after)) set("", "");
    } else if (character === "\x7f" || character === "\b") set(withoutLast(before), after);
    else if (character === "\x01") set("", before + after);
    else if (character === "\x05") set(before + after, "");
    else if (character === "\x0b") set(before, "");
    else if (character === "\x15") set("", after);
    else if (character === "\x17") set(before.replace(/\S*\s*$/, ""), after);
    else if (character >= " ") set(before + character, after);
  }

  function press(input: string, key: Key): void {
    const { before, after } = editor;
    if (input === PASTE_START || input === PASTE_END) editor.isPasting = input === PASTE_START;
    else if (editor.isPasting) set(before + (key.tab ? "\t" : input.replace(/\r\n?/g, "\n")), after);
    else if (key.leftArrow) set(withoutLast(before), lastCharacter(before) + after);
    else if (key.rightArrow) set(before + firstCharacter(after), after.slice(firstCharacter(after).length));
    else if (key.home) type("\x01");
    else if (key.end) type("\x05");
    // Ink reports the Backspace of most terminals as Delete.
    else if (key.backspace || key.delete) type("\x7f");
    else if (key.ctrl) type(String.fromCharCode(input.charCodeAt(0) % 32));
    else if (!key.meta) for (const character of input) type(character);
  }

  return editor;
}
