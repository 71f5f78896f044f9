import { link, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fetchLfsObjects, offerLfsObjects } from "../checkout/lfs-transfer.ts";
import type { Access } from "../checkout/transfer.ts";
import { unlessMissing } from "../git/files.ts";
import { pointersAmong } from "../git/lfs/find-pointers.ts";
import { lackedBy, objectPath } from "../git/lfs/folder.ts";
import type { RawName } from "../git-objects/tree.ts";
import type { LfsObject } from "../protocol/lfs-pointer.ts";
import { missing } from "../protocol/refusal.ts";
import { changedEntries, type Entry, entriesOf } from "./entries.ts";
import { lfsObjectsOf, type Store } from "./store.ts";
import { pathsText } from "./unsubmittable.ts";
import { filtersOf, type WorkTree } from "./work-tree.ts";

export const LFS_MISSING = "git_lfs_missing";

interface Transfer {
  work: WorkTree;
  store: Store;
  access: Access;
  signal: AbortSignal;
}

type Named = [RawName, Entry | undefined];

/** Returns the files that are LFS pointers, and that the attributes of `tree` assign to Git LFS. */
async function largeFilesAmong(work: WorkTree, tree: string, files: readonly Named[]): Promise<[RawName, LfsObject][]> {
  const index = join(work.scratch, "attributes-index");
  await work.git(["read-tree", tree], { index });
  const filters = await filtersOf(
    work,
    files.map(([name]) => name),
    index,
  );
  const inLfs = files.flatMap(([name, entry]) =>
    entry && filters.get(name) === "lfs" ? [{ name, id: entry.id }] : [],
  );
  const pointers = await pointersAmong(
    work.store,
    inLfs.map(({ id }) => id),
  );
  return inLfs.flatMap(({ name, id }): [RawName, LfsObject][] =>
    pointers.has(id) ? [[name, pointers.get(id) as LfsObject]] : [],
  );
}

function namesOf(files: [RawName, LfsObject][], objects: readonly LfsObject[]): RawName[] {
  const ids = new Set(objects.map(({ oid }) => oid));
  return files.filter(([, { oid }]) => ids.has(oid)).map(([name]) => name);
}

/** Fetches the content of a tree's large files, and of `others`. Returns the paths of those that zz lacks. */
export async function fetchLargeFiles(
  { work, store, access, signal }: Transfer,
  tree: string,
  others: Named[],
): Promise<RawName[]> {
  const files = await largeFilesAmong(work, tree, [...(await entriesOf(work.store, tree)), ...others]);
  if (files.length === 0) return [];
  if (!work.filters.hasLfs) {
    throw missing(
      LFS_MISSING,
      `The repo keeps ${pathsText(files.map(([name]) => name))} in Git LFS, and git-lfs is not installed.`,
      "Install it, as with `sudo apt install git-lfs` or `brew install git-lfs`, and run the command again.",
    );
  }
  const wanted = await lackedBy(
    lfsObjectsOf(store.gitDir),
    files.map(([, object]) => object),
  );
  return namesOf(files, await fetchLfsObjects(access, wanted, lfsObjectsOf(store.sharedGitDir), signal));
}

/** Links into `target` the content that a run wrote for the large files that differ between two trees. */
export async function copyLargeFiles(work: WorkTree, target: Store, from: string, to: string): Promise<void> {
  const files = await largeFilesAmong(work, to, [...(await changedEntries(work.store, from, to))]);
  for (const oid of new Set(files.map(([, object]) => object.oid))) {
    const copy = objectPath(lfsObjectsOf(target.gitDir), oid);
    await mkdir(dirname(copy), { recursive: true });
    await unlessMissing(link(objectPath(lfsObjectsOf(work.store), oid), copy));
  }
}

/** Sends the content of the large files that a change adds. Returns the paths of those whose content nobody has. */
export async function sendLargeFiles(
  { work, store, access, signal }: Transfer,
  from: string,
  to: string,
): Promise<RawName[]> {
  const files = await largeFilesAmong(work, to, [...(await changedEntries(work.store, from, to))]);
  if (files.length === 0) return [];
  return namesOf(
    files,
    await offerLfsObjects(
      access,
      files.map(([, object]) => object),
      lfsObjectsOf(store.gitDir),
      signal,
    ),
  );
}
