import type { Batch, Git, TreeEdit } from "../../engine/ports/git.ts";
import { changedPaths } from "../../git-objects/changed-paths.ts";
import { EMPTY_TREE } from "../../git-objects/ids.ts";
import type { GitObject, NewCommit } from "../../git-objects/objects.ts";
import { treeOfCommit } from "../../git-objects/objects.ts";
import { Tree } from "../../git-objects/tree.ts";
import type { FileChange } from "../../protocol/nouns/changeset.ts";
import { editedTrees } from "./edit-tree.ts";
import { makeCommit, makeObject } from "./encode.ts";

type ObjectSource = Pick<Git, "readCommit" | "readTree" | "readBlob">;

/** The objects that are not stored yet, among these trees and all that is in them. */
export function pendingBelow({ pending }: Batch, roots: readonly (string | null)[]): GitObject[] {
  const reached = new Set(roots.flatMap((oid) => pending.get(oid ?? "") ?? []));
  for (const { type, bytes } of reached) {
    for (const [, { oid }] of type === "tree" ? Tree.from(bytes).entries() : []) {
      const object = pending.get(oid);
      if (object) reached.add(object);
    }
  }
  return [...reached];
}

/** Objects built in memory, on top of a repo. Nothing is on disk until `Repository.store`. */
export class ObjectBatch implements Batch {
  readonly #repository: ObjectSource;
  readonly #pending = new Map<string, GitObject>();

  constructor(repository: ObjectSource) {
    this.#repository = repository;
  }

  get pending(): ReadonlyMap<string, GitObject> {
    return this.#pending;
  }

  add(object: GitObject): string {
    this.#pending.set(object.oid, object);
    return object.oid;
  }

  forget(objects: readonly GitObject[]): void {
    for (const { oid } of objects) this.#pending.delete(oid);
  }

  keepOnly(tree: string): void {
    const reached = new Set(pendingBelow(this, [tree]).map(({ oid }) => oid));
    for (const oid of this.#pending.keys()) if (!reached.has(oid)) this.#pending.delete(oid);
  }

  blob(bytes: Uint8Array | string): string {
    return this.add(makeObject("blob", Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes)));
  }

  async editTree(tree: string | null, edits: readonly TreeEdit[]): Promise<string> {
    const { root, below } = await editedTrees(this, tree, edits);
    for (const folder of below) this.add(folder);
    return this.add(root);
  }

  commit(commit: NewCommit): string {
    // Git pretends to have the empty tree, but `git fsck` wants it on disk.
    if (commit.tree === EMPTY_TREE) this.add(makeObject("tree", Buffer.alloc(0)));
    return this.add(makeCommit(commit));
  }

  async treeOf(commit: string): Promise<string> {
    const bytes = this.#pendingBytes(commit, "commit");
    return bytes ? treeOfCommit(bytes) : (await this.#repository.readCommit(commit)).tree;
  }

  async readTree(oid: string | null): Promise<Tree> {
    const bytes = oid && this.#pendingBytes(oid, "tree");
    return bytes ? Tree.from(bytes) : this.#repository.readTree(oid);
  }

  async readBlob(oid: string): Promise<Buffer> {
    return this.#pendingBytes(oid, "blob") ?? this.#repository.readBlob(oid);
  }

  changedPaths(oldTree: string | null, newTree: string): Promise<FileChange[]> {
    return changedPaths(this, oldTree, newTree);
  }

  #pendingBytes(oid: string, type: GitObject["type"]): Buffer | undefined {
    const object = this.#pending.get(oid);
    return object?.type === type ? object.bytes : undefined;
  }
}
