import { createHash, randomBytes } from "node:crypto";
import { constants } from "node:fs";
import { lstat, mkdir, open, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { LFS_OID } from "../../git-objects/lfs-pointers.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import { malformed, quote, Refusal } from "../../protocol/refusal.ts";
import { readLine, syncFolder, unlessMissing } from "../files.ts";
import { OWNER } from "../liveness.ts";

// A folder of objects has git-lfs's own layout, `aa/bb/<oid>`. An agent may be able to write to one, so no symbolic
// link in it is followed.

/** Where a git folder keeps its objects, unless `lfs.storage` says otherwise. */
export const LFS_OBJECTS = "lfs/objects";
/** Starts the name of a file that is still being received. */
const PARTIAL_PREFIX = "incoming-";

/** The LFS object folder of a hosted repo. A shard uses its root repo's folder, found through its git alternate. */
export function hostedFolder(dir: string): string {
  const alternate = readLine(join(dir, "objects/info/alternates"));
  return join(alternate ? resolve(dir, "objects", alternate, "..") : dir, LFS_OBJECTS);
}

/** The folders that lead to an object, outermost first. */
function foldersOf(folder: string, oid: string): string[] {
  if (!LFS_OID.test(oid))
    throw malformed("bad_lfs_oid", `${quote(oid)} is not an LFS object's id.`, "Give its SHA-256 hash, in lower case.");
  return [folder, join(folder, oid.slice(0, 2)), join(folder, oid.slice(0, 2), oid.slice(2, 4))];
}

export function objectPath(folder: string, oid: string): string {
  return join(foldersOf(folder, oid).at(-1) as string, oid);
}

/** Whether the folder has a plain file of the object's name and size. Its hash is checked when it is copied. */
export async function hasObject(folder: string, { oid, size }: LfsObject): Promise<boolean> {
  for (const path of foldersOf(folder, oid)) if (!(await unlessMissing(lstat(path)))?.isDirectory()) return false;
  const file = await unlessMissing(lstat(objectPath(folder, oid)));
  return file?.isFile() === true && file.size === size;
}

/** Returns the objects that the folder does not have. */
export async function lackedBy<T extends LfsObject>(folder: string, objects: Iterable<T>): Promise<T[]> {
  const lacked: T[] = [];
  for (const object of objects) if (object.size > 0 && !(await hasObject(folder, object))) lacked.push(object);
  return lacked;
}

/** The object's bytes, unchecked, or undefined if the folder lacks it. The caller reads or destroys the stream. */
export async function readObject(folder: string, object: LfsObject): Promise<Readable | undefined> {
  if (!(await hasObject(folder, object))) return undefined;
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  return (await unlessMissing(open(objectPath(folder, object.oid), flags)))?.createReadStream();
}

function wrongContent({ oid }: LfsObject, how: string): Refusal {
  return malformed(
    "lfs_object_corrupt",
    `The content given for the LFS object ${oid} ${how}.`,
    "The copy that it came from is damaged. `git lfs fsck` finds such copies in a checkout.",
  );
}

/** Yields the chunks, and throws as soon as their size or hash shows that they are not the object. */
export async function* verified(
  object: LfsObject,
  pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  const hash = createHash("sha256");
  let size = 0;
  for await (const piece of pieces) {
    size += piece.length;
    if (size > object.size) throw wrongContent(object, `is longer than its ${object.size} bytes`);
    hash.update(piece);
    // Check before yielding the last chunk, so that no receiver ever gets a complete but wrong object.
    if (size === object.size && hash.copy().digest("hex") !== object.oid)
      throw wrongContent(object, "has another hash");
    yield piece;
  }
  if (size < object.size) throw wrongContent(object, `has ${size} of its ${object.size} bytes`);
  if (hash.digest("hex") !== object.oid) throw wrongContent(object, "has another hash");
}

async function makePlainFolder(path: string): Promise<void> {
  const found = await unlessMissing(lstat(path));
  if (!found) await mkdir(path, { recursive: true });
  else if (!found.isDirectory()) {
    throw malformed(
      "bad_lfs_folder",
      `${quote(path)} should be a folder of LFS objects, but is a link or a file.`,
      "Remove it, and try again.",
    );
  }
}

/** Stores an object durably. It gets its final name only after its size and hash are verified. */
export async function writeObject(
  folder: string,
  object: LfsObject,
  pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): Promise<void> {
  const folders = foldersOf(folder, object.oid);
  await makePlainFolder(folder);
  const partial = join(folder, `${PARTIAL_PREFIX}${OWNER}-${randomBytes(3).toString("hex")}`);
  const file = await open(partial, "wx", 0o644);
  try {
    for await (const piece of verified(object, pieces)) await file.appendFile(piece);
    await file.sync();
    for (const path of folders) await makePlainFolder(path);
    await rename(partial, objectPath(folder, object.oid));
  } finally {
    await file.close();
    await rm(partial, { force: true });
  }
  await syncObject(folder, object);
}

/** Makes an object and its name durable. The two folders above `folder` may be new as well. */
export async function syncObject(folder: string, { oid }: LfsObject): Promise<void> {
  const paths = [objectPath(folder, oid), ...foldersOf(folder, oid), dirname(folder), dirname(dirname(folder))];
  await Promise.all(paths.map(syncFolder));
}

/** Whether the folder has the object, with the right content. It reads all of it. */
export async function isIntact(folder: string, object: LfsObject): Promise<boolean> {
  const bytes = await readObject(folder, object);
  if (!bytes) return false;
  try {
    for await (const _piece of verified(object, bytes));
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

/** Every object in a folder, by its name and its present size. */
export async function objectsIn(folder: string): Promise<LfsObject[]> {
  const objects: LfsObject[] = [];
  for (const path of (await unlessMissing(readdir(folder, { recursive: true }))) ?? []) {
    const oid = basename(path);
    const file = LFS_OID.test(oid) ? await unlessMissing(lstat(join(folder, path))) : null;
    if (file?.isFile() && join(folder, path) === objectPath(folder, oid)) objects.push({ oid, size: file.size });
  }
  return objects;
}

/** Copies an object, and checks it on the way. False if `from` lacks it. */
export async function copyObject(from: string, to: string, object: LfsObject, signal?: AbortSignal): Promise<boolean> {
  signal?.throwIfAborted();
  const bytes = await readObject(from, object);
  if (!bytes) return false;
  const stop = (): void => void bytes.destroy(signal?.reason);
  bytes.on("error", () => {});
  signal?.addEventListener("abort", stop);
  try {
    await writeObject(to, object, bytes);
  } finally {
    signal?.removeEventListener("abort", stop);
    bytes.destroy();
  }
  return true;
}
