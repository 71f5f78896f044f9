import { join } from "node:path";
import { LFS_OBJECTS, lackedBy, objectPath, writeObject } from "../../git/lfs/folder.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import type { CachedFolder, Copy } from "./cached-folder.ts";
import type { StoredFile } from "./folder-state.ts";
import { inTurns } from "./in-turns.ts";
import { commitUploads } from "./publishing.ts";
import { contentOf, upload } from "./transfer.ts";

// A repo's LFS objects come to this disk only when they are asked for. `root` is never a shard.

/** Those of these objects that are stored, or with none named, all that are. */
export async function storedObjects(
  root: CachedFolder,
  { id }: Copy,
  objects?: readonly LfsObject[],
): Promise<(LfsObject & StoredFile)[]> {
  if (objects?.length === 0) return [];
  const files = await root.origin.catalog.files(
    id,
    "lfs",
    objects?.map(({ oid }) => oid),
  );
  return files.map((file) => ({ ...file, oid: file.name, size: file.bytes }));
}

export async function fetchObjects(root: CachedFolder, copy: Copy, objects?: readonly LfsObject[]): Promise<void> {
  const folder = join(root.dir, LFS_OBJECTS);
  await inTurns(await lackedBy(folder, await storedObjects(root, copy, objects)), async (file) => {
    await writeObject(folder, file, contentOf(root.origin.bucket, file));
    root.otherBytes += file.size;
  });
}

/** Makes durable those of these objects that are on this disk. */
export async function publishObjects(root: CachedFolder, copy: Copy, objects: readonly LfsObject[]): Promise<void> {
  const folder = join(root.dir, LFS_OBJECTS);
  const skipped = [...(await storedObjects(root, copy, objects)), ...(await lackedBy(folder, objects))];
  const unwanted = new Set(skipped.map(({ oid }) => oid));
  const names = new Set(objects.flatMap(({ oid, size }) => (size === 0 || unwanted.has(oid) ? [] : oid)));
  const { added } = await commitUploads(root, copy, () =>
    inTurns(names, (name) => upload(root.origin.bucket, copy, { kind: "lfs", name }, [objectPath(folder, name)])),
  );
  for (const { bytes } of added) root.otherBytes += bytes;
}
