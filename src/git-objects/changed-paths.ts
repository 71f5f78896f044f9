import { addToGroup } from "../protocol/groups.ts";
import type { FileChange } from "../protocol/nouns/changeset.ts";
import {
  type Difference,
  folderOid,
  isFolder,
  isRegularFile,
  type RawName,
  type TreeEntry,
  type TreeSource,
  textOf,
} from "./tree.ts";

export interface ChangedFile extends Difference {
  path: RawName;
}

/**
 * Lists every file that differs, sorted by path. Only the folders that differ are read, and they are read concurrently.
 */
export async function changedFiles(source: TreeSource, from: string | null, to: string | null): Promise<ChangedFile[]> {
  const files: ChangedFile[] = [];

  async function walk(prefix: RawName, oldOid: string | null, newOid: string | null): Promise<void> {
    const [oldTree, newTree] = await Promise.all([source.readTree(oldOid), source.readTree(newOid)]);
    const folders: Promise<void>[] = [];
    for (const [name, { before, after }] of oldTree.differences(newTree)) {
      const path = prefix + name;
      if (isFolder(before) || isFolder(after)) folders.push(walk(`${path}/`, folderOid(before), folderOid(after)));
      const file = { path, before: isFolder(before) ? null : before, after: isFolder(after) ? null : after };
      if (file.before || file.after) files.push(file);
    }
    await Promise.all(folders);
  }

  await walk("", from, to);
  return files.sort((a, b) => (a.path < b.path ? -1 : 1));
}

function contentKey(entry: TreeEntry): string {
  return isRegularFile(entry) ? entry.oid : `${entry.mode} ${entry.oid}`;
}

/**
 * Maps new paths to old paths for files that moved unchanged. Among identical files, those that kept their name pair
 * first.
 */
function exactRenames(files: readonly ChangedFile[]): Map<RawName, RawName> {
  const renames = new Map<RawName, RawName>();
  const paired = new Set<RawName>();
  for (const byName of [true, false]) {
    const keyOf = (path: RawName, entry: TreeEntry): string =>
      contentKey(entry) + (byName ? path.slice(path.lastIndexOf("/") + 1) : "");
    const deleted = new Map<string, RawName[]>();
    for (const { path, before, after } of files.toReversed()) {
      if (before && !after && !paired.has(path)) addToGroup(deleted, keyOf(path, before), path);
    }
    for (const { path, before, after } of files) {
      const from = !before && after && !renames.has(path) ? deleted.get(keyOf(path, after))?.pop() : undefined;
      if (from === undefined) continue;
      renames.set(path, from);
      paired.add(from);
    }
  }
  return renames;
}

export async function changedPaths(source: TreeSource, from: string | null, to: string): Promise<FileChange[]> {
  const files = await changedFiles(source, from, to);
  const renames = exactRenames(files);
  const moved = new Set(renames.values());
  return files
    .filter(({ path }) => !moved.has(path))
    .map(({ path, before, after }): FileChange => {
      const oldPath = renames.get(path);
      if (oldPath !== undefined) return { path: textOf(path), status: "renamed", from: textOf(oldPath) };
      return { path: textOf(path), status: before ? (after ? "modified" : "deleted") : "added" };
    });
}
