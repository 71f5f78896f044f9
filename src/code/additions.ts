import { isUtf8 } from "node:buffer";
import { isJson, languageOf } from "./languages.ts";
import { JobFailure, parserPool } from "./pool.ts";

export const MAX_SOURCE_BYTES = 1024 * 1024;

/**
 * Merges a file if, wherever the two sides conflict, each only adds whole imports, top-level declarations or JSON keys,
 * under different names. Returns null in any other or uncertain case.
 */
export async function keepBothAdditions(file: {
  path: string;
  base: Buffer;
  head: Buffer;
  proposal: Buffer;
}): Promise<Buffer | null> {
  const { path, base, head, proposal } = file;
  if (!isJson(path) && !languageOf(path)) return null;
  const isSource = (bytes: Buffer): boolean => bytes.length <= MAX_SOURCE_BYTES && isUtf8(bytes) && !bytes.includes(0);
  if (![base, head, proposal].every(isSource)) return null;
  const texts = { base: base.toString(), head: head.toString(), proposal: proposal.toString() };
  try {
    const merged = await parserPool.run("mergeAdditions", { path, texts });
    return merged === null ? null : Buffer.from(merged);
  } catch (error) {
    if (error instanceof JobFailure) return null;
    throw error;
  }
}
