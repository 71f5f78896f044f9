import { checkOid } from "../../git-objects/ids.ts";
import { parsePointer } from "../../git-objects/lfs-pointers.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import { POINTER_BYTES } from "../../protocol/lfs-pointer.ts";
import { runGit } from "../run.ts";

/** A pointer's hash alone is this long, so a shorter blob need not be read. */
const SHORTEST_POINTER_BYTES = 64;

/** Bounds the memory that one call of git needs to about this many KiB. */
const BLOBS_AT_ONCE = 20_000;

async function catFile(gitDir: string, mode: string, ids: readonly string[]): Promise<Buffer> {
  if (ids.length === 0) return Buffer.alloc(0);
  return (await runGit(["cat-file", mode, "--buffer"], { gitDir, input: `${ids.join("\n")}\n` })).stdout;
}

async function smallBlobsAmong(gitDir: string, ids: readonly string[]): Promise<string[]> {
  const lines = (await catFile(gitDir, "--batch-check", ids)).toString().split("\n");
  return lines.flatMap((line) => {
    const [id = "", type, size] = line.split(" ");
    return type === "blob" && Number(size) >= SHORTEST_POINTER_BYTES && Number(size) < POINTER_BYTES ? [id] : [];
  });
}

/** Returns the LFS pointers among these blobs, by blob id. Skips ids that are missing or are not blobs. */
export async function pointersAmong(gitDir: string, blobs: readonly string[]): Promise<Map<string, LfsObject>> {
  const ids = [...new Set(blobs)].map((id) => checkOid(id));
  const pointers = new Map<string, LfsObject>();
  for (let first = 0; first < ids.length; first += BLOBS_AT_ONCE) {
    const small = await smallBlobsAmong(gitDir, ids.slice(first, first + BLOBS_AT_ONCE));
    const output = await catFile(gitDir, "--batch", small);
    // Each blob comes as a line "ID blob SIZE", then its bytes and a newline.
    for (let at = 0; at < output.length; ) {
      const start = output.indexOf("\n", at) + 1;
      const [id = "", , size] = output.toString("latin1", at, start - 1).split(" ");
      const pointer = parsePointer(output.subarray(start, start + Number(size)));
      if (pointer) pointers.set(id, pointer);
      at = start + Number(size) + 1;
    }
  }
  return pointers;
}
