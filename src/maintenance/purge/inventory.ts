import { createReadStream } from "node:fs";
import { basename } from "node:path";
import { type ReadObject, walk, withObjects } from "../../adapters/git/erase/graph.ts";
import { eachObjectIn } from "../../adapters/git/erase/origins.ts";
import { listStored, type Stored } from "../../adapters/git/erase/storage.ts";
import { listRefs } from "../../adapters/git/refs.ts";
import { MIRROR_REFS } from "../../engine/core/repo/mirror-refs.ts";
import type { RepoCall } from "../../engine/runtime/call.ts";
import { targetsOf } from "../../engine/schema/repo-row.ts";
import type { ShardRecord } from "../../engine/schema/working-tables.ts";
import { unlessMissing } from "../../git/files.ts";
import { hostedFolder, objectPath, objectsIn } from "../../git/lfs/folder.ts";
import { parsePointer } from "../../git-objects/lfs-pointers.ts";
import type { GitObject } from "../../git-objects/objects.ts";
import { parseCommit } from "../../git-objects/objects.ts";
import { Tree } from "../../git-objects/tree.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { textIsStructure } from "../../protocol/rules/purge.ts";
import { targetAt } from "../../protocol/rules/targets.ts";
import { diskOf, repositoryOf } from "../disk/disk.ts";
import { OVERLAP_BYTES, type PurgedText } from "./text.ts";

/** Enough reads to keep git busy, and few enough that large files don't exhaust memory. */
const READS_AT_ONCE = 16;

/** The repo's own git folder, or a shard's. */
export interface GitFolder {
  dir: string;
  shard?: ShardRecord;
  stored: Stored;
  refs: Map<string, string>;
}

export interface CommitFacts {
  tree: string;
  parents: string[];
  /** Its Zz-Seq trailer, if it is a checkpoint. */
  seq?: number;
  /** Its Zz-Changeset trailer, if the queue made it. */
  changeset?: string;
}

/** Ignores the error for a missing folder, since a shard may be deleted at any time. */
export function unlessFolderIsGone(error: unknown): undefined {
  if (error instanceof Refusal && error.code === "no_such_folder") return undefined;
  throw error;
}

export function objectsOf({ stored }: GitFolder): Set<string> {
  return new Set([...stored.values()].flat());
}

/** Facts about every object of a repo and its shards, reachable or not. Objects never change, so each is read once. */
export class Inventory {
  /** The root is first. */
  folders: GitFolder[] = [];
  /** Every object that the folders have now. */
  stored = new Set<string>();
  /** The objects that are never rewritten: those that a target or a mirror's fetched refs reach. */
  readonly permanent = new Set<string>();
  readonly commits = new Map<string, CommitFacts>();
  /** Trees and tags. */
  readonly containers = new Set<string>();
  /** The LFS object that each pointer names. */
  readonly pointers = new Map<string, string>();
  /** The objects that contain the text, and the pointers to LFS objects that contain it. */
  readonly matches = new Set<string>();
  readonly largeMatches = new Set<string>();
  /** The file names of the matches that are permanent. */
  readonly permanentNames = new Set<string>();
  readonly #call: RepoCall;
  readonly #text: PurgedText | undefined;
  readonly #read = new Set<string>();
  readonly #permanentTips = new Set<string>();

  constructor(call: RepoCall, text?: PurgedText) {
    this.#call = call;
    this.#text = text;
  }

  get root(): GitFolder {
    return this.folders[0] as GitFolder;
  }

  /** Reads whatever has been stored or moved since the last call. */
  async update(): Promise<void> {
    const { repo } = this.#call;
    const shards = await this.#call.read((state) => state.rows("shards").all());
    this.folders = [await this.#open(repo.folder)];
    for (const shard of shards) {
      const folder = await this.#open(shard.folder).catch(unlessFolderIsGone);
      if (folder) this.folders.push({ ...folder, shard });
    }
    this.stored = new Set(this.folders.flatMap((folder) => [...objectsOf(folder)]));
    const text = this.#text;
    if (text) await repositoryOf(this.#call).withLargeObjects("all", () => this.#searchLargeFiles(text));
    const isPermanent = (ref: string): boolean =>
      targetAt(targetsOf(repo), ref) !== undefined || ref.startsWith(MIRROR_REFS);
    await this.#notePermanent([...this.root.refs].flatMap(([ref, oid]) => (isPermanent(ref) ? [oid] : [])));
  }

  /** Runs `work` on each git folder in turn. */
  async inEachFolder(work: (folder: GitFolder, read: ReadObject) => Promise<unknown>): Promise<void> {
    for (const folder of this.folders)
      await withObjects(folder.dir, (read) => work(folder, read)).catch(unlessFolderIsGone);
  }

  /** Returns these objects, and every object from which one of them can be reached. */
  async leadingTo(objects: Iterable<string>): Promise<Set<string>> {
    const found = new Set(objects);
    if (found.size === 0) return found;
    const seen = new Set<string>();
    await this.inEachFolder((folder, read) =>
      walk(
        [...objectsOf(folder)].filter((oid) => this.commits.has(oid) || this.containers.has(oid)),
        {
          read,
          seen,
          skip: (oid) => this.permanent.has(oid),
          visit: ({ oid }, links) => links.some((link) => found.has(link)) && found.add(oid),
        },
      ),
    );
    return found;
  }

  /** Returns these objects and all that they reach, except permanent objects. */
  async reachedFrom(tips: readonly string[]): Promise<Set<string>> {
    const seen = new Set<string>();
    if (tips.length > 0)
      await this.inEachFolder((_, read) => walk(tips, { read, seen, skip: (oid) => this.permanent.has(oid) }));
    return seen;
  }

  /** Returns the LFS objects that contain the text, and whose pointers are all unwanted or already gone. */
  erasableLargeFiles(unwanted: ReadonlySet<string>): string[] {
    const kept = this.largeFilesInUse((blob) => !unwanted.has(blob));
    return [...this.largeMatches].filter((oid) => !kept.has(oid));
  }

  largeFilesInUse(counts: (blob: string) => boolean = () => true): Set<string> {
    const used = [...this.pointers].filter(([blob]) => this.stored.has(blob) && counts(blob));
    return new Set(used.map(([, oid]) => oid));
  }

  async #open(name: string): Promise<GitFolder> {
    const { repositories } = diskOf(this.#call.engine);
    const git = repositories.open(name);
    // Where the disk is only a cache, this makes it the same as the storage: one gains what the other has.
    await repositories.onDisk(name, () => git.moveRefs([])).finally(() => git.close());
    const { dir } = git;
    // Objects are stored before their refs, so in this order every ref's objects are listed.
    const refs = await listRefs(dir, "refs/");
    const folder = { dir, refs, stored: await listStored(dir) };
    const unread = [...objectsOf(folder)].filter((oid) => !this.#read.has(oid));
    await withObjects(dir, async (read) => {
      for (let first = 0; first < unread.length; first += READS_AT_ONCE) {
        for (const object of await Promise.all(unread.slice(first, first + READS_AT_ONCE).map(read)))
          if (object) this.#note(object);
      }
    });
    return folder;
  }

  #note(object: GitObject): void {
    const { oid, type, bytes } = object;
    this.#read.add(oid);
    if (type === "commit") {
      const { tree, parents, message } = parseCommit(bytes);
      const trailer = (name: string): string | undefined => new RegExp(`^Zz-${name}: (\\S+)$`, "m").exec(message)?.[1];
      this.commits.set(oid, {
        tree,
        parents,
        seq: Number(trailer("Seq")) || undefined,
        changeset: trailer("Changeset"),
      });
    } else if (type !== "blob") this.containers.add(oid);
    const pointer = type === "blob" && parsePointer(bytes);
    if (pointer) this.pointers.set(oid, pointer.oid);

    const text = this.#text;
    if (text?.isPartOf(oid)) throw textIsStructure("a git object's id");
    if (!text?.isIn(bytes)) return;
    if (pointer) throw textIsStructure("an LFS pointer");
    const hasIt = ([name]: [string, unknown]): boolean => text.isIn(Buffer.from(name, "latin1"));
    if (type !== "tree" || [...Tree.from(bytes).entries()].some(hasIt)) this.matches.add(oid);
  }

  async #searchLargeFiles(text: PurgedText): Promise<void> {
    const folder = hostedFolder(this.root.dir);
    async function search(oid: string): Promise<boolean> {
      let before = Buffer.alloc(0);
      for await (const piece of createReadStream(objectPath(folder, oid), { highWaterMark: 8 * OVERLAP_BYTES })) {
        if (text.isIn(Buffer.concat([before, piece]))) return true;
        before = piece.subarray(-OVERLAP_BYTES);
      }
      return false;
    }
    for (const { oid } of await objectsIn(folder)) {
      if (!this.#read.has(oid) && (await unlessMissing(search(oid)))) this.largeMatches.add(oid);
      this.#read.add(oid);
    }
    for (const [blob, oid] of this.pointers) if (this.largeMatches.has(oid)) this.matches.add(blob);
  }

  async #notePermanent(all: string[]): Promise<void> {
    const tips = all.filter((oid) => !this.#permanentTips.has(oid));
    if (tips.length === 0) return;
    await eachObjectIn(this.root.dir, { tips, without: [...this.#permanentTips] }, (oid, path) => {
      this.permanent.add(oid);
      if (path && this.matches.has(oid)) this.permanentNames.add(basename(path));
    });
    for (const oid of tips) this.#permanentTips.add(oid);
  }
}
