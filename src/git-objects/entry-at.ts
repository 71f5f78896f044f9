import type { Commit } from "./objects.ts";
import { FOLDER_MODE, isFolder, rawName, type TreeEntry, type TreeSource } from "./tree.ts";

/** What a commit has at a path. The empty path is its root folder. */
export async function entryAt(source: TreeSource, { tree }: Commit, path: string): Promise<TreeEntry | null> {
  let entry: TreeEntry | null = { mode: FOLDER_MODE, oid: tree };
  for (const name of path === "" ? [] : rawName(path).split("/")) {
    if (!entry || !isFolder(entry)) return null;
    entry = (await source.readTree(entry.oid)).get(name);
  }
  return entry;
}
