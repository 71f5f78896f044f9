import { randomUUID } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sharingRounds } from "../../engine/store/shared-rounds.ts";
import { LFS_OBJECTS, objectPath, objectsIn } from "../../git/lfs/folder.ts";
import { rawName } from "../../git-objects/tree.ts";
import { branchRef } from "../../protocol/names.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { PROC_RECEIVE_HOOK, SHARD_HOOK } from "../git/hooks.ts";
import { createRepository } from "../git/repository.ts";
import { writeShardLayout } from "../git/shard.ts";
import type { Bucket } from "./bucket.ts";
import { fetchPacks, removePack, reusePack } from "./cached-packs.ts";
import { CachedRefs, replace } from "./cached-refs.ts";
import type { CatalogAccess, Mark } from "./catalog.ts";
import type { FolderState, Position, StoredFile } from "./folder-state.ts";
import { inTurns } from "./in-turns.ts";

/** Says what a folder is a copy of, for a later process that takes the cache over. */
export const MARK_FILE = "zz-cache.json";

/** What an empty repo takes on disk, roughly. */
const LAYOUT_BYTES = 64 * 1024;

/** Where repos are kept. */
export interface Origin {
  catalog: CatalogAccess;
  bucket: Bucket;
}

/** One bare repo on this disk. After a purge, a new one takes its place. */
export interface Copy extends Position {
  /** Tells it from the other copies that this process has had. */
  serial: number;
  root: string | null;
  defaultBranch: string;
  isPaused: boolean;
  refs: CachedRefs;
  /** The packs on disk that the catalog has, each with a version at which it did. Any other has yet to be published. */
  packs: Map<string, { bytes: number; version: number }>;
  /** The uploads of those others, by pack. */
  uploads: Map<string, Promise<StoredFile>>;
}

/** A folder and its copy, after its root and that one's copy if it is a shard. */
export type Holding = (readonly [CachedFolder, Copy])[];

export function positionOf({ id, version, generation, erasures }: Copy): Position {
  return { id, version, generation, erasures };
}

let serials = 0;

/** Keeps a copy of one repo or shard up to date with the catalog. */
export class CachedFolder {
  readonly origin: Origin;
  readonly folder: string;
  readonly dir: string;
  /** Unset if nothing is on disk. */
  mark: Mark | undefined;
  /** Unset until this process has brought what is on disk up to date. */
  copy: Copy | undefined;
  /** The size of what `copy.packs` doesn't count. */
  otherBytes = 0;
  holds = 0;
  usedAtMs = -Infinity;
  compacting: Promise<void> | undefined;
  readonly #pathOfRoot: (root: string) => Promise<string>;
  readonly #refresh = sharingRounds<void, Copy>(() => this.#update());

  constructor(origin: Origin, folder: string, dir: string, pathOfRoot: (root: string) => Promise<string>) {
    this.origin = origin;
    this.folder = folder;
    this.dir = dir;
    this.#pathOfRoot = pathOfRoot;
  }

  get bytes(): number {
    let bytes = this.mark ? LAYOUT_BYTES + this.otherBytes : 0;
    for (const pack of this.copy?.packs.values() ?? []) bytes += pack.bytes;
    return bytes;
  }

  /** Afterwards the copy has all that was committed before this call. */
  refresh(): Promise<Copy> {
    return this.#refresh();
  }

  /** The copy is gone when this returns, and its space is free when the promise resolves. */
  discard(): Promise<void> {
    [this.copy, this.mark, this.otherBytes] = [undefined, undefined, 0];
    const aside = `${this.dir}.old-${randomUUID().slice(0, 8)}`;
    if (existsSync(this.dir)) renameSync(this.dir, aside);
    return rm(aside, { recursive: true, force: true, maxRetries: 5 });
  }

  async #update(): Promise<Copy> {
    for (let failedAt: number | undefined; ; ) {
      // Someone may have emptied the cache by hand.
      const known = existsSync(join(this.dir, MARK_FILE)) ? this.copy : undefined;
      const state = await this.origin.catalog.read(this.folder, known && positionOf(known));
      const isSame = known?.id === state.id && known.erasures === state.erasures && known.version <= state.version;
      try {
        return await (isSame ? this.#catchUp(known, state) : this.#build(state));
      } catch (error) {
        // A pack goes from the bucket only after the catalog has dropped it, so a newer reading doesn't need it.
        if (!(error instanceof Refusal && error.code === "bucket_file_missing") || failedAt === state.version)
          throw error;
        failedAt = state.version;
      }
    }
  }

  async #catchUp(copy: Copy, state: FolderState): Promise<Copy> {
    const { version, generation, default_branch } = state;
    copy.isPaused = state.is_paused;
    if (version === copy.version && !state.is_whole) return copy;
    const listed = state.packs;
    const note = ({ name, bytes }: StoredFile): void => void copy.packs.set(name, { bytes, version });
    const isHere = ({ name }: StoredFile): boolean => existsSync(join(this.dir, `objects/pack/pack-${name}.idx`));
    const unknown = listed.filter(({ name }) => !copy.packs.has(name));
    for (const file of unknown.filter(isHere)) note(file);
    await fetchPacks(
      this.origin.bucket,
      this.dir,
      unknown.filter(({ name }) => !copy.packs.has(name)),
      note,
    );
    copy.refs.apply(state.refs, state.is_whole);
    if (default_branch !== copy.defaultBranch)
      replace(this.dir, "HEAD", rawName(`ref: ${branchRef(default_branch)}\n`));
    const names = new Set(listed.map(({ name }) => name));
    for (const [name, pack] of copy.packs) {
      // This process may have published a pack since the reading.
      if (names.has(name) || pack.version > version) continue;
      removePack(this.dir, name);
      copy.packs.delete(name);
    }
    if (generation !== copy.generation) copy.uploads.clear();
    return Object.assign(copy, { version, generation, defaultBranch: default_branch });
  }

  /**
   * Makes a new copy beside the old one, and swaps them. A git that was writing to the old one goes on doing so, or
   * fails. So nothing that rests on purged objects gets into the new one.
   */
  async #build(state: FolderState): Promise<Copy> {
    const { id, version, generation, erasures, root, default_branch: defaultBranch } = state;
    const [draft, listed] = [`${this.dir}.new-${randomUUID().slice(0, 8)}`, state.packs];
    const refs = new CachedRefs(this.dir);
    try {
      if (root === null) await createRepository(draft, { defaultBranch, hook: PROC_RECEIVE_HOOK });
      else
        await writeShardLayout({ dir: draft, rootDir: await this.#pathOfRoot(root), defaultBranch, hook: SHARD_HOOK });
      const reused = await inTurns(listed, (file) => reusePack(file, this.dir, draft));
      await fetchPacks(
        this.origin.bucket,
        draft,
        listed.filter((_, at) => !reused[at]),
        () => {},
      );
      refs.apply(state.refs, true, draft);
      const largeBytes = root === null ? await this.#keepListedLargeFiles(id) : undefined;
      await writeFile(join(draft, MARK_FILE), JSON.stringify({ id, erasures } satisfies Mark));
      if (largeBytes) renameSync(join(this.dir, "lfs"), join(draft, "lfs"));
      const discarding = this.discard();
      renameSync(draft, this.dir);
      const packs = new Map(listed.map(({ name, bytes }) => [name, { bytes, version }]));
      const known = { id, version, generation, erasures, root, defaultBranch, isPaused: state.is_paused };
      const copy: Copy = { ...known, serial: ++serials, refs, packs, uploads: new Map() };
      [this.copy, this.mark, this.otherBytes] = [copy, { id, erasures }, largeBytes ?? 0];
      await discarding;
      return copy;
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }

  /** Deletes the old copy's LFS objects that the catalog lacks, and returns the size of the rest. */
  async #keepListedLargeFiles(id: string): Promise<number> {
    const folder = join(this.dir, LFS_OBJECTS);
    const objects = await objectsIn(folder);
    if (objects.length === 0) return 0;
    const listed = new Set((await this.origin.catalog.files(id, "lfs")).map(({ name }) => name));
    for (const { oid } of objects) if (!listed.has(oid)) await rm(objectPath(folder, oid), { force: true });
    return objects.reduce((sum, { oid, size }) => sum + (listed.has(oid) ? size : 0), 0);
  }
}
