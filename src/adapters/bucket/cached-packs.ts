import { closeSync, linkSync, openSync, readdirSync, readSync, renameSync, rmSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { unlessMissingSync } from "../../git/files.ts";
import { INDEX_HEADER_BYTES, inScratch, OID_BYTES } from "../git/erase/storage.ts";
import type { Bucket } from "./bucket.ts";
import type { StoredFile } from "./folder-state.ts";
import { inTurns } from "./in-turns.ts";
import { download, isCopyOf } from "./transfer.ts";

/** A pack's file, and then its index, which is what makes it visible to git. */
export function packPaths(folder: string, name: string): [pack: string, index: string] {
  return [join(folder, `pack-${name}.pack`), join(folder, `pack-${name}.idx`)];
}

export function packFolderOf(dir: string): string {
  return join(dir, "objects/pack");
}

export function packsIn(dir: string): string[] {
  return readdirSync(packFolderOf(dir)).flatMap((name) => /^pack-([\da-f]{40})\.idx$/.exec(name)?.[1] ?? []);
}

/** Looks an object up in a pack's index on the disk. A running git might still find one whose pack has been deleted. */
export function isInPack(dir: string, name: string, oid: string): boolean {
  const wanted = Buffer.from(oid, "hex");
  const index = unlessMissingSync(() => openSync(packPaths(packFolderOf(dir), name)[1], "r"));
  if (index === null) return false;
  function read(start: number, bytes: number): Buffer {
    const buffer = Buffer.alloc(bytes);
    readSync(index as number, buffer, 0, bytes, start);
    return buffer;
  }
  try {
    // After its header, an index counts the ids up to each first byte, and then lists them in order.
    const countUpTo = (byte: number): number => (byte < 0 ? 0 : read(8 + 4 * byte, 4).readUInt32BE());
    const [from, to] = [countUpTo(wanted.readUInt8() - 1), countUpTo(wanted.readUInt8())];
    return read(INDEX_HEADER_BYTES + from * OID_BYTES, (to - from) * OID_BYTES).includes(wanted);
  } finally {
    closeSync(index);
  }
}

export function placePack(from: string, dir: string, name: string): void {
  const to = packPaths(packFolderOf(dir), name);
  for (const [at, path] of packPaths(from, name).entries()) renameSync(path, to[at] as string);
}

export function removePack(dir: string, name: string): void {
  for (const kind of ["idx", "pack", "rev"]) rmSync(join(packFolderOf(dir), `pack-${name}.${kind}`), { force: true });
}

/** Downloads packs into a repo. `onPlaced` is called in the same tick in which one appears there. */
export async function fetchPacks(
  bucket: Bucket,
  dir: string,
  files: readonly StoredFile[],
  onPlaced: (file: StoredFile) => void,
): Promise<void> {
  if (files.length === 0) return;
  await inScratch(dir, async (scratch) => {
    await inTurns(files, async (file) => {
      const [pack, index] = packPaths(scratch, file.name);
      await download(bucket, file, pack);
      const [both, packBytes] = [await open(pack, "r+"), file.bytes - file.index_bytes];
      try {
        await writeFile(index, both.createReadStream({ start: packBytes, autoClose: false }));
        await both.truncate(packBytes);
      } finally {
        await both.close();
      }
    });
    // A pack may need objects of another, so none appears until all are here.
    for (const file of files) {
      placePack(scratch, dir, file.name);
      onPlaced(file);
    }
  });
}

/** Takes a pack over from an older copy of the repo, if it is there and intact. */
export async function reusePack(file: StoredFile, from: string, to: string): Promise<boolean> {
  const [old, linked] = [packPaths(packFolderOf(from), file.name), packPaths(packFolderOf(to), file.name)];
  if (!(await isCopyOf(file, old))) return false;
  for (const [at, path] of old.entries()) linkSync(path, linked[at] as string);
  return true;
}
