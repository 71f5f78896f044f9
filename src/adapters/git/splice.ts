import type { Batch, MergeSides } from "../../engine/ports/git.ts";
import type { GitObject } from "../../git-objects/objects.ts";
import { FOLDER_MODE, folderOid, isFolder, type RawName, sameEntry, type TreeEntry } from "../../git-objects/tree.ts";
import { makeObject } from "./encode.ts";

/**
 * Merges without git if the two sides changed different names, and returns null otherwise.
 *
 * Renames can't change the result. Git follows a file's rename only when the other side changed the file, and a
 * folder's only when one side removed the folder and the other changed it. In both cases, both sides changed a name.
 */
export async function splice(batch: Batch, { base, head, proposal }: MergeSides): Promise<string | null> {
  if (head === base || head === proposal) return proposal;
  if (proposal === base) return head;
  const made: GitObject[] = [];

  async function spliceFolder(baseOid: string | null, headOid: string, proposalOid: string): Promise<GitObject | null> {
    const [baseTree, headTree, proposalTree] = await Promise.all([
      batch.readTree(baseOid),
      batch.readTree(headOid),
      batch.readTree(proposalOid),
    ]);
    const changes = new Map<RawName, TreeEntry | null>();
    for (const [name, { before, after }] of baseTree.differences(proposalTree)) {
      const current = headTree.get(name);
      if (sameEntry(current, before)) {
        changes.set(name, after);
        continue;
      }
      const headFolder = folderOid(current);
      const proposalFolder = folderOid(after);
      if (!headFolder || !proposalFolder || (before && !isFolder(before))) return null;
      const folder = await spliceFolder(folderOid(before), headFolder, proposalFolder);
      if (!folder) return null;
      if (folder.bytes.length > 0) made.push(folder);
      changes.set(name, folder.bytes.length > 0 ? { mode: FOLDER_MODE, oid: folder.oid } : null);
    }
    return makeObject("tree", headTree.rewrite(changes));
  }

  const root = await spliceFolder(base, head, proposal);
  if (!root) return null;
  for (const folder of made) batch.add(folder);
  return batch.add(root);
}
