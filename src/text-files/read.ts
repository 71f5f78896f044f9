import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { missing, quote } from "../protocol/refusal.ts";

/** Reads a file, or standard input for `-`. */
export function readBytes(file: string): Promise<Buffer> {
  return (file === "-" ? buffer(process.stdin) : readFile(file)).catch(({ code }: NodeJS.ErrnoException) => {
    throw missing("unreadable_file", `Can't read ${quote(file)}: ${code}.`, "Check the path, then try again.");
  });
}

/** Reads and decodes a file, or standard input for `-`. */
export async function readText(file: string): Promise<string> {
  // Most commands read no file, so the decoder is loaded on first use.
  const { decodeText } = await import("./decode.ts");
  return decodeText(await readBytes(file));
}
