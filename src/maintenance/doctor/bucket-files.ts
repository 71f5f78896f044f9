import type { Origin } from "../../adapters/bucket/cached-folder.ts";
import type { StoredFile } from "../../adapters/bucket/folder-state.ts";
import { prefixOf } from "../../adapters/bucket/keys.ts";
import { sha256Of } from "../../adapters/bucket/sha256.ts";
import type { Problem } from "./problem.ts";

/** A pack that is merged away during the check is not missed, since only what the catalog has before and after counts. */
async function badFiles({ catalog, bucket }: Origin, id: string, full: boolean): Promise<[StoredFile, string][]> {
  const inUse = async (): Promise<StoredFile[]> => [
    ...(await catalog.files(id, "pack")),
    ...(await catalog.files(id, "lfs")),
  ];
  const files = await inUse();
  const sizes = files.length > 0 ? await bucket.list(prefixOf(id)) : new Map();
  const bad: [StoredFile, string][] = [];
  for (const file of files) {
    if (sizes.get(file.key) !== file.bytes) bad.push([file, sizes.has(file.key) ? "damaged" : "missing"]);
    else if (full) {
      const pieces = await bucket.get(file.key);
      if (!pieces || (await sha256Of(pieces)) !== file.sha256) bad.push([file, "damaged"]);
    }
  }
  const still = new Set(bad.length > 0 ? (await inUse()).map(({ key }) => key) : []);
  return bad.filter(([{ key }]) => still.has(key));
}

/** Compares a folder's files in the bucket with the catalog, since a cache would hide a loss. A full check reads them. */
export async function checkFiles(
  origin: Origin,
  { id, folder }: { id: string; folder: string },
  full: boolean,
): Promise<(Omit<Problem, "hint"> & { file: StoredFile })[]> {
  return (await badFiles(origin, id, full)).map(([file, how]) => ({
    code: `bucket_file_${how}`,
    message: `The file ${file.key} of ${origin.bucket.url} is ${how}. It is ${file.kind === "pack" ? "a pack" : "an LFS object"} of ${folder}.`,
    file,
  }));
}
