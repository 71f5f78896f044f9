import { type ChangedFile, changedFiles } from "../../../git-objects/changed-paths.ts";
import { LFS_FILTER, parsePointer } from "../../../git-objects/lfs-pointers.ts";
import {
  folderOid,
  GITMODULES,
  isRegularFile,
  type RawName,
  rawName,
  SUBMODULE_MODE,
  type TreeEntry,
  textOf,
} from "../../../git-objects/tree.ts";
import type { LfsObject } from "../../../protocol/lfs-pointer.ts";
import { formatPointer, POINTER_BYTES } from "../../../protocol/lfs-pointer.ts";
import { checkLimit, type Limits } from "../../../protocol/limits.ts";
import { malformed, quote, type Refusal } from "../../../protocol/refusal.ts";
import type { Batch, Git, TreeEdit } from "../../ports/git.ts";

export interface ProposedTree {
  /** The repo or shard that has the objects which the batch lacks. */
  git: Git;
  batch: Batch;
  before: string | null;
  tree: string;
  limits: Limits;
  /** Whether the sender's own git made this file's blob, and so has run its filter. */
  wasFiltered(path: string): boolean;
}

export interface VettedTree {
  /** The proposed tree, with the content of each LFS file replaced by a pointer. */
  tree: string;
  /** Stores that content as LFS objects, and drops it from the batch. Call it before storing the batch. */
  storeLfsObjects(): Promise<void>;
}

/** A plain file whose content is new at its path. */
interface NewFile extends TreeEntry {
  path: RawName;
  size: number;
  pointer: LfsObject | undefined;
}

async function isSubmoduleIn(batch: Batch, tree: string, path: RawName): Promise<boolean> {
  const names = path.split("/");
  let folder: string | null = tree;
  for (const name of names.slice(0, -1)) folder = folderOid((await batch.readTree(folder)).get(name));
  return (await batch.readTree(folder)).get(names.at(-1) ?? "")?.mode === SUBMODULE_MODE;
}

function unlistedSubmodule(path: RawName): Refusal {
  return malformed(
    "unlisted_submodule",
    `${quote(textOf(path))} is a commit of another repo, and ${GITMODULES} gives no address for it, so nobody could fetch it.`,
    "Add it with `git submodule add URL PATH`. Or, to submit its files, delete its .git folder, then `git rm --cached` and `git add` it.",
  );
}

async function checkSubmodules(
  { git, batch, before, tree }: ProposedTree,
  changed: readonly ChangedFile[],
): Promise<void> {
  const moved = changed.filter(({ after }) => after?.mode === SUBMODULE_MODE).map(({ path }) => path);
  const isListEdited = changed.some(({ path }) => path === GITMODULES);
  if (moved.length === 0 && !isListEdited) return;
  const listed = await git.submodulePaths(batch, tree);
  for (const path of [...moved, ...(isListEdited ? await git.submodulePaths(batch, before) : [])])
    if (!listed.has(path) && (await isSubmoduleIn(batch, tree, path))) throw unlistedSubmodule(path);
}

async function newFilesAmong({ git, batch }: ProposedTree, changed: readonly ChangedFile[]): Promise<NewFile[]> {
  async function read(path: RawName, entry: TreeEntry): Promise<NewFile> {
    const size = batch.pending.get(entry.oid)?.bytes.length ?? (await git.objectSize(entry.oid)) ?? 0;
    const pointer = size < POINTER_BYTES ? parsePointer(await batch.readBlob(entry.oid)) : undefined;
    return { ...entry, path, size, pointer };
  }
  return Promise.all(
    changed.flatMap(({ path, before, after }) =>
      after && isRegularFile(after) && before?.oid !== after.oid ? [read(path, after)] : [],
    ),
  );
}

/**
 * Refuses a new pointer whose object is missing. A moved pointer is allowed, since an imported repo may lack old
 * objects.
 */
async function checkPointers(git: Git, changed: readonly ChangedFile[], files: NewFile[]): Promise<void> {
  const earlier = new Set(changed.map(({ before }) => before?.oid));
  const added = files.flatMap(({ path, oid, pointer }) => (pointer && !earlier.has(oid) ? [{ ...pointer, path }] : []));
  const [lacking] = added.length > 0 ? await git.largeFiles.lacking(added) : [];
  if (!lacking) return;
  throw malformed(
    "lfs_object_missing",
    `${quote(textOf(lacking.path))} points to the LFS object ${lacking.oid}, which zz does not have, so nobody could check it out.`,
    "Send the file's content in place of its pointer, or submit from a checkout that has the object: zz repo submit",
  );
}

function unfiltered(path: string, filter: string): Refusal {
  return malformed(
    "filter_not_run",
    `${quote(path)} must go through the filter ${quote(filter)} before it is stored, and zz runs no such filter.`,
    "Make the change in a checkout that has the filter, and submit it from there: zz repo submit",
  );
}

/**
 * Refuses a change that a fresh clone could not check out, or that has a file which skipped its git filter. LFS is the
 * only filter that zz applies itself. Nothing is stored until the caller calls `storeLfsObjects`.
 */
export async function vetTree(proposed: ProposedTree): Promise<VettedTree> {
  const { git, batch, before, tree, limits, wasFiltered } = proposed;
  const changed = await changedFiles(batch, before, tree);
  await checkSubmodules(proposed, changed);
  const files = await newFilesAmong(proposed, changed);
  await checkPointers(git, changed, files);

  const paths = files.map(({ path }) => path);
  const filters = await git.filtersOf(batch, tree, paths);
  const contents = new Map<string, LfsObject>();
  const pointers: TreeEdit[] = [];
  for (const { path: rawPath, oid, mode, size, pointer } of files) {
    const [path, filter] = [textOf(rawPath), filters.get(rawPath)];
    if (filter !== undefined && filter !== LFS_FILTER && !wasFiltered(path)) throw unfiltered(path, filter);
    // Like git-lfs, store an empty file as it is.
    if (filter !== LFS_FILTER || pointer || size === 0) continue;
    if (rawName(path) !== rawPath)
      throw malformed("bad_path", `zz can't make a pointer of ${quote(path)}, whose name is not UTF-8.`, "Rename it.");
    checkLimit(limits, "lfs_object_bytes", size, `The LFS file ${quote(path)}`);
    const object = contents.get(oid) ?? (await git.largeFiles.objectOfBlob(batch, oid));
    contents.set(oid, object);
    pointers.push({ path, mode, oid: batch.blob(formatPointer(object)) });
  }
  const vetted = pointers.length > 0 ? await batch.editTree(tree, pointers) : tree;
  return {
    tree: vetted,
    async storeLfsObjects() {
      for (const [blob, object] of contents) await git.largeFiles.storeBlob(batch, blob, object);
      if (contents.size > 0) batch.keepOnly(vetted);
    },
  };
}
