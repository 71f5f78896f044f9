import type { Batch } from "../../../engine/ports/git.ts";
import type { GitObject } from "../../../git-objects/objects.ts";
import { Tree, type TreeEntry } from "../../../git-objects/tree.ts";
import { makeObject } from "../encode.ts";
import { type ReadObject, walk } from "./graph.ts";

/** These headers are dropped: a signature is invalid once its object changes, and a `mergetag` embeds a whole tag. */
const SIGNED_HEADERS = /^(?:gpgsig|gpgsig-sha256|mergetag) .*(?:\n .*)*\n/gm;

export interface Edits {
  /** Whether the object, or anything below it, is to change. Nothing else is read. */
  isAffected(oid: string): boolean;
  file(blob: GitObject): Buffer;
  /** Edits a file's name, a message, or a person's name and address. */
  words(bytes: Buffer): Buffer;
  /** The identity that replaces a person's, if `words` changes their name or address. */
  replacementIdentity: string;
}

function editedHeaders(headers: string, edits: Edits, renamed: (oid: string) => string): string {
  return headers
    .replace(SIGNED_HEADERS, "")
    .replace(/^(tree|parent|object) ([0-9a-f]{40})$/gm, (_, field, oid) => `${field} ${renamed(oid)}`)
    .replace(/^(author|committer|tagger) ([^\n]*>)/gm, (whole, field, who) => {
      const bytes = Buffer.from(who, "latin1");
      return edits.words(bytes).equals(bytes) ? whole : `${field} ${edits.replacementIdentity}`;
    });
}

/**
 * Adds to the batch an edited copy of each affected object that the tips reach, and returns a map from old ids to new.
 * The same objects and edits always produce the same ids, so it is safe to repeat after a crash.
 */
export async function rewriteObjects(
  read: ReadObject,
  batch: Batch,
  tips: Iterable<string>,
  edits: Edits,
): Promise<Map<string, string>> {
  const renames = new Map<string, string>();
  const renamed = (oid: string): string => renames.get(oid) ?? oid;

  async function editedTree(bytes: Buffer): Promise<Buffer> {
    const tree = Tree.from(bytes);
    const changes = new Map<string, TreeEntry | null>();
    for (const [name, { mode, oid }] of tree.entries()) {
      const blob = edits.isAffected(oid) && !renames.has(oid) && (await read(oid));
      if (blob) await rewrite(blob);
      const newName = edits.words(Buffer.from(name, "latin1")).toString("latin1");
      if (newName !== name) changes.set(name, null);
      if (newName !== name || renames.has(oid)) changes.set(newName, { mode, oid: renamed(oid) });
    }
    return tree.rewrite(changes);
  }

  async function edited(object: GitObject): Promise<Buffer> {
    const { type, bytes } = object;
    if (type === "blob") return edits.file(object);
    if (type === "tree") return editedTree(bytes);
    const end = bytes.indexOf("\n\n") + 1 || bytes.length;
    const headers = editedHeaders(bytes.toString("latin1", 0, end), edits, renamed);
    return Buffer.concat([Buffer.from(headers, "latin1"), edits.words(bytes.subarray(end))]);
  }

  async function rewrite(object: GitObject): Promise<void> {
    renames.set(object.oid, batch.add(makeObject(object.type, await edited(object))));
  }

  await walk(tips, { read, seen: new Set(), skip: (oid) => !edits.isAffected(oid), visit: rewrite });
  return renames;
}
