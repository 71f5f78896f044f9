import type { Commit, GitObject, NewCommit } from "../../git-objects/objects.ts";
import type { RawName, TreeEntry, TreeSource } from "../../git-objects/tree.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import type { Limits } from "../../protocol/limits.ts";
import type { Conflict, FileChange } from "../../protocol/nouns/changeset.ts";
import type { AddedSecret } from "../../protocol/nouns/secret.ts";
import type { Remote } from "../../protocol/rules/mirror-address.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import type { GitLog } from "./git-log.ts";
import type { Session } from "./storage.ts";

export interface RefMove {
  ref: string;
  from: string | null;
  to: string | null;
}

/** Moves a ref if the transaction commits. Returns false if it is not at its `from`, or the repo lacks its `to`. */
export type MoveInTransaction = (db: Session, move: RefMove) => Promise<boolean>;

export interface NewRef {
  ref: string;
  to: string;
}

export type TreeEdit = { path: string; oid: string; mode: string } | { path: string; delete: true };

/** The three tree ids of a three-way merge. */
export interface MergeSides {
  base: string;
  head: string;
  proposal: string;
}

/** `settled` lists the files that git could not merge and `settle` did. A clean merge has no such field. */
export type MergeResult = { tree: string; settled?: string[] } | { conflicts: Conflict[] };

export interface ConflictedFile {
  /** Where the file ends up, after any rename. */
  path: string;
  base: Buffer;
  head: Buffer;
  proposal: Buffer;
}

/** Returns the merged content of a file that git could not merge, or null to leave the conflict. */
export type Settle = (file: ConflictedFile) => Promise<Buffer | null>;

/** A change, given as the trees before and after it. */
export interface TreeChange {
  from: string;
  to: string;
}

/** One version of an LFS file. */
export interface LfsFile extends LfsObject {
  path: string;
  /** The id of the git blob that holds its pointer. */
  blob: string;
}

/** The commits that are reachable from `tips` but not from `without`. The repo may lack any of these ids. */
export interface CommitRange {
  tips: readonly string[];
  without?: readonly (string | null | undefined)[];
  /** Looks only at the files of those commits, and not at their history. */
  treesOnly?: boolean;
}

/** `behind` means that the remote branch has newer commits. `refused` holds the remote's message. */
export type PushOutcome = "pushed" | "behind" | { refused: string };

/** Decides a push. Moves the refs that it accepts, and returns the reason for each ref that it refuses. */
export type Decide = (updates: RefMove[], options: { atomic: boolean }) => Promise<Map<string, string>>;

/** Objects built in memory, on top of a repo. Nothing is durable until `Git.store`. */
export interface Batch extends TreeSource {
  /** The objects not yet stored, by id. */
  readonly pending: ReadonlyMap<string, GitObject>;
  add(object: GitObject): string;
  blob(bytes: Uint8Array | string): string;
  /** Returns the edited tree. Deletes apply first, and empty folders are removed. A refused edit adds nothing. */
  editTree(tree: string | null, edits: readonly TreeEdit[]): Promise<string>;
  commit(commit: NewCommit): string;
  treeOf(commit: string): Promise<string>;
  readBlob(oid: string): Promise<Buffer>;
  /** Lists the changed files. A file counts as renamed only if its content is the same. */
  changedPaths(oldTree: string | null, newTree: string): Promise<FileChange[]>;
  /** Drops every object that this tree does not reach. */
  keepOnly(tree: string): void;
  /** Drops objects that the repo now has. */
  forget(objects: readonly GitObject[]): void;
}

/**
 * Thrown when git aborts a merge with complicated renames. The repo is fine, and callers usually treat it as a
 * conflict.
 */
export class MergeAborted extends Error {}

/** Does three-way merges, with the same results as stock git. A clean merge adds its objects to the merger's batch. */
export interface TreeMerger {
  /** Reads ahead the trees that merging these commits onto a tree will need. */
  prefetch(proposals: readonly { base: string | null; head: string }[], onto: string): Promise<void>;
  /** May throw `MergeAborted`. */
  merge(sides: MergeSides): Promise<MergeResult>;
  close(): Promise<void>;
}

/** Applies changes to trees by three-way merge. New objects go into its batch. */
export interface ChangeApplier {
  readonly batch: Batch;
  apply(change: TreeChange, tree: string): Promise<MergeResult>;
  /** Applies a change, skipping the lines that conflict. Where that is not possible, it skips the whole file. */
  applyWhatFits(change: TreeChange, tree: string): Promise<string>;
  close(): Promise<void>;
}

/**
 * Returns commits that every reader of the repo can already see. A secret in one of them is not reported as new. The
 * scanner calls this only after it has found a secret.
 */
export type Published = () => Promise<(string | null | undefined)[]>;

/** Finds well-known kinds of key in added lines. `revisions` are arguments of `git rev-list`. */
export interface SecretScanner {
  /** Scans the difference between two trees. Each secret is reported once per file, at its first line. */
  inTree(published: Published, batch: Batch, from: string | null, to: string): Promise<AddedSecret[]>;
  /** Scans the files and messages of the commits. */
  inCommits(published: Published, revisions: readonly string[]): Promise<AddedSecret[]>;
  messagesOf(revisions: readonly string[]): Promise<string>;
  /** Returns the parent of each landed commit that the message says it reverts. */
  beforeReverted(message: string, base: string | null): Promise<string[]>;
}

/** A repo's Git LFS objects. A shard shares its root's. */
export interface LargeFiles {
  count(): Promise<number>;
  /** Returns the objects that are not stored. */
  lacking<T extends LfsObject>(objects: Iterable<T>): Promise<T[]>;
  /** Every pointer in a range, with one of the paths that it has. */
  filesIn(range: CommitRange): Promise<LfsFile[]>;
  /** Every version of every LFS file on the branches and tags and, if asked, in the Changesets. */
  allFiles(options?: { withChangesets: boolean }): Promise<LfsFile[]>;
  /** Returns those of the files that a checkout of the commit needs. */
  neededAt(commit: string, files: readonly LfsFile[]): Promise<LfsFile[]>;
  /** The LFS server that a commit's `.lfsconfig` names. Any change can edit that file, so zz never connects to it. */
  serverNamedAt(commit: string): Promise<string | undefined>;
  /** Computes the LFS id and size of a blob's content. */
  objectOfBlob(batch: Batch, blob: string): Promise<LfsObject>;
  /** Stores a blob's content durably, as that object. */
  storeBlob(batch: Batch, blob: string, object: LfsObject): Promise<void>;
}

/** An outside remote, reached with the user's own git configuration. */
export interface RemoteLink {
  /** Returns the commit of each of these refs that the remote has. One that ends in a `*` stands for a whole folder. */
  tips(refs: string[]): Promise<Map<string, string>>;
  fetch(ref: string, into: string): Promise<void>;
  /** Fetches the remote's branches, tags, notes and Changesets into an empty repo. Returns the branch of its HEAD. */
  fetchAll(under?: string): Promise<string | undefined>;
  /** Pushes a commit, never by force. */
  push(commit: string, ref: string): Promise<PushOutcome>;
  /** Moves, makes or deletes a branch of zz's own there, by force if need be. It is `behind` unless it is at `from`. */
  replace(move: RefMove): Promise<PushOutcome>;
  /** Returns a signed copy of a stored commit if git's settings ask for signing, and otherwise the commit itself. */
  sign(commit: NewCommit & { oid: string }): Promise<string>;
  /** Downloads the LFS objects that the repo lacks. Returns the files that are still missing, and why. */
  fetchLargeFiles(files: readonly LfsFile[], limits: Limits): Promise<{ lacking: LfsFile[]; why: string }>;
  /** Uploads LFS objects before a push to the branch. Returns an error message if that fails. */
  sendLargeFiles(objects: readonly LfsObject[], branch: string): Promise<string | undefined>;
}

export interface RemoteTarget {
  remote: Remote;
  /** Its LFS server, if that is not the one that git-lfs would guess from its address. */
  lfs?: Remote;
  signal: AbortSignal;
}

/** The refs and objects of one repo or shard. Many instances, in many processes, may use the same repo at once. */
export interface Git extends TreeSource {
  readonly log: GitLog;
  readonly largeFiles: LargeFiles;
  readonly secrets: SecretScanner;

  readRef(ref: string): Promise<string | null>;
  /** Object ids by the refs' full names. */
  listRefs(prefix: string): Promise<Map<string, string>>;
  /** Moves all the refs atomically and durably. Returns false if one was not at its `from`. Null means no ref. */
  moveRefs(moves: readonly RefMove[]): Promise<boolean>;

  /** Present where the storage keeps the refs. The function serves for a move to any commit that was stored before. */
  prepareMove?(): Promise<MoveInTransaction>;
  has(oid: string): Promise<boolean>;
  objectType(oid: string): Promise<string | null>;
  /** Returns an object's size in bytes, without reading it. */
  objectSize(oid: string): Promise<number | null>;
  readBlob(oid: string): Promise<Buffer>;
  readCommit(oid: string): Promise<Commit>;
  /** What a commit has at a path. The empty path is its root folder. */
  entryAt(commit: string, path: string): Promise<TreeEntry | null>;
  /** Finds the one commit whose id starts with these four or more hex digits. Branch names are ignored. */
  resolveCommit(hexPrefix: string): Promise<string | null>;
  /** Returns false if either commit is missing, unless the two ids are equal. */
  isAncestor(ancestor: string, descendant: string): Promise<boolean>;
  /** The newest `limit` commits on the first-parent line after `from` and up to `to`, oldest first. */
  firstParents(from: string | null, to: string, limit: number): Promise<string[]>;
  diff(base: string | null, head: string, options?: { path?: string }): Promise<string>;
  changes(base: string | null, head: string): Promise<FileChange[]>;
  /** The filter that a tree's own `.gitattributes` files give each path. Paths with none are left out. No filter runs. */
  filtersOf(batch: Batch, tree: string, paths: readonly RawName[]): Promise<Map<RawName, string>>;
  /** The paths that have a URL in a tree's `.gitmodules`. Empty if git can't parse that file. */
  submodulePaths(batch: Batch, tree: string | null): Promise<Set<RawName>>;

  batch(): Batch;
  merger(batch: Batch, options?: { settle?: Settle }): TreeMerger;
  changeApplier(): ChangeApplier;
  /** Makes the batch's objects durable, then creates the refs. The batch can be used, and stored, again. */
  store(batch: Batch, refs?: readonly NewRef[]): Promise<void>;
  /** Copies `base..head` from a shard, checks every object, and creates `ref` at `head`. */
  takeFromShard(options: { shardDir: string; base: string | null; head: string; ref: string }): Promise<void>;
  remote(target: RemoteTarget): RemoteLink;

  /** Waits for writes in progress, and frees resources. The instance may still be used afterwards. */
  close(): Promise<void>;
}

export interface NewShard {
  root: RepoRow;
  /** The commit at which the shard's branch starts. It must stay reachable from some ref of the root. */
  base: string | null;
  /** The text of `meta.json`. */
  meta: string;
  time: Date;
}

/** All the repos and shards of a host. Each is identified by its `folder`. */
export interface Repositories {
  /** Returns a shared instance, which the caller need not close. */
  of(repo: RepoRow): Git;
  /** Opens a shard, or a repo that has no row yet. The caller must close it. */
  open(folder: string): Git;
  /** The path by which git on this machine reaches the repo. */
  pathOf(folder: string): string;

  /** Returns a new, empty folder. Two names never share one. */
  reserve(slug: string): Promise<string>;
  create(folder: string, defaultBranch: string): Promise<void>;
  /** Makes a fork that borrows the root's objects, at a cost that doesn't depend on the root's size. */
  createShard(folder: string, shard: NewShard): Promise<void>;
  setDefaultBranch(folder: string, branch: string): Promise<void>;
  move(from: string, to: string): Promise<void>;
  /** Deletes a folder. Does nothing if it is gone already. */
  remove(folder: string): Promise<void>;
}
