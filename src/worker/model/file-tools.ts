import { mkdir, readFile, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { type ToolSet, tool } from "ai";
import * as z from "zod";
import { quote } from "../../protocol/refusal.ts";
import { clip, MAX_TOOL_CHARACTERS } from "./clip.ts";
import { confine } from "./confine.ts";

const MAX_FILE_BYTES = 16 * 1024 * 1024;
/** Leaves room for the note that says which lines were shown. */
const PAGE_CHARACTERS = MAX_TOOL_CHARACTERS - 200;

const Path = z.string().describe("From the root of the working folder");

async function readText(real: string, path: string): Promise<string> {
  const file = await stat(real).catch(() => undefined);
  if (!file) throw new Error(`There is no file ${quote(path)}.`);
  if (!file.isFile()) throw new Error(`${quote(path)} is not a file.`);
  if (file.size > MAX_FILE_BYTES) throw new Error(`${quote(path)} is over 16 MiB. Use a command on it.`);
  const bytes = await readFile(real);
  const text = bytes.toString();
  // Text that does not encode back to the same bytes would be damaged by an edit.
  if (bytes.includes(0) || !bytes.equals(Buffer.from(text)))
    throw new Error(`${quote(path)} is not UTF-8 text. Use a command on it.`);
  return text;
}

function page(text: string, first: number, most: number): string {
  const lines = text.split(/(?<=\n)/);
  if (first > lines.length) throw new Error(`The file ends at line ${lines.length}.`);
  let shown = "";
  let last = first - 1;
  for (const line of lines.slice(last, last + most)) {
    if (shown && shown.length + line.length > PAGE_CHARACTERS) break;
    shown += clip(line, PAGE_CHARACTERS);
    last++;
  }
  return last === lines.length ? shown : `${shown}[Lines ${first} to ${last} of ${lines.length}.]`;
}

function replaced(text: string, old: string, fresh: string, all: boolean): string {
  // Models write \n, whatever the file has.
  const isCrlf = text.includes("\r\n") && !/(?<!\r)\n/.test(text);
  const fit = (given: string): string => (isCrlf ? given.replace(/\r?\n/g, "\r\n") : given);
  const pieces = text.split(fit(old));
  if (pieces.length === 1) throw new Error("old_text is not in the file. Read it again, and copy the text exactly.");
  if (pieces.length > 2 && !all)
    throw new Error(`old_text is in the file ${pieces.length - 1} times. Give more of what is around it, or set all.`);
  return pieces.join(fit(fresh));
}

export function readingTools(folder: string): ToolSet {
  return {
    read_file: tool({
      description: "Read a text file. A long one comes a page at a time.",
      inputSchema: z.object({ path: Path, first_line: z.int().min(1).nullish(), lines: z.int().min(1).nullish() }),
      execute: async ({ path, first_line, lines }) =>
        page(await readText(await confine(folder, path), path), first_line ?? 1, lines ?? Number.POSITIVE_INFINITY),
    }),
  };
}

export function editingTools(folder: string): ToolSet {
  return {
    write_file: tool({
      description: "Create a file and its folders, or replace all that a file holds.",
      inputSchema: z.object({ path: Path, content: z.string() }),
      async execute({ path, content }) {
        const real = await confine(folder, path);
        const existing = await stat(real).catch(() => undefined);
        if (existing && !existing.isFile()) throw new Error(`${quote(path)} is not a file.`);
        await mkdir(dirname(real), { recursive: true });
        await writeFile(real, content);
        return "Written.";
      },
    }),
    edit_file: tool({
      description: "Replace an exact piece of a file's text, which must be there once.",
      inputSchema: z.object({
        path: Path,
        old_text: z.string().min(1),
        new_text: z.string(),
        all: z.boolean().nullish().describe("Replace it wherever it is"),
      }),
      async execute({ path, old_text, new_text, all }) {
        const real = await confine(folder, path);
        await writeFile(real, replaced(await readText(real, path), old_text, new_text, all ?? false));
        return "Edited.";
      },
    }),
  };
}
