import { malformed, quote } from "../protocol/refusal.ts";
import type { Tree } from "./tree.ts";

const BOM = "\xef\xbb\xbf";

/**
 * A user's file, for editing line by line. Each byte is held as one character, so untouched lines keep their bytes in
 * any encoding.
 */
export class Lines {
  readonly #bom: string;
  readonly #end: string;
  /** The lines, each with its line ending. */
  readonly #raw: string[];

  constructor(bytes: Buffer = Buffer.alloc(0)) {
    const raw = bytes.toString("latin1");
    this.#bom = raw.startsWith(BOM) ? BOM : "";
    this.#end = /\r\n?|\n/.exec(raw)?.[0] ?? "\n";
    this.#raw = raw.slice(this.#bom.length).match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
  }

  static of(tree: Tree, path: string): Lines {
    const bytes = tree.bytes(path);
    if (bytes?.includes(0))
      throw malformed("not_text", `${quote(path)} is UTF-16 or binary, so zz can't edit it.`, "Save it as UTF-8.");
    return new Lines(bytes);
  }

  get texts(): string[] {
    return this.#raw.map((line) => Buffer.from(line.replace(/[\r\n]+$/, ""), "latin1").toString());
  }

  get bytes(): Buffer {
    return Buffer.from(this.#bom + this.#raw.join(""), "latin1");
  }

  /** Returns the indexes of the lines that pass a test, ignoring those in fenced code blocks. */
  find(test: (text: string) => boolean): number[] {
    const found: number[] = [];
    let fence: { marks: string; before: number } | undefined;
    for (const [index, text] of this.texts.entries()) {
      const [, marks, rest = ""] = /^ {0,3}(`{3,}(?!.*`)|~{3,})(.*)/.exec(text) ?? [];
      if (marks && !fence) fence = { marks, before: found.length };
      else if (fence && marks?.startsWith(fence.marks) && rest.trim() === "") {
        // Matches are dropped only once the fence closes. Otherwise an unclosed fence would hide zz's own line, and
        // every run would add another.
        found.length = fence.before;
        fence = undefined;
      } else if (test(text)) found.push(index);
    }
    return found;
  }

  /**
   * Replaces `count` lines with `texts`. The last new line gets the line ending of the last replaced line, if that had
   * one.
   */
  replace(index: number, count: number, texts: readonly string[]): this {
    const last = /[\r\n]*$/.exec(this.#raw[index + count - 1] ?? this.#end)?.[0] ?? "";
    const raw = texts.map(
      (text, at) => Buffer.from(text).toString("latin1") + (at < texts.length - 1 ? this.#end : last),
    );
    this.#raw.splice(index, count, ...raw);
    return this;
  }

  insertAfter(index: number, texts: readonly string[]): this {
    const line = this.#raw[index] ?? "";
    this.replace(index, 1, ["", ...texts]);
    this.#raw[index] = /[\r\n]$/.test(line) ? line : line + this.#end;
    return this;
  }

  /** Adds a paragraph at the end. */
  add(texts: readonly string[]): this {
    const last = this.texts.at(-1);
    if (last === undefined) return this.replace(0, 0, texts);
    return this.insertAfter(this.#raw.length - 1, last.trim() === "" ? texts : ["", ...texts]);
  }
}
