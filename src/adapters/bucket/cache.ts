import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { RefMove } from "../../engine/ports/git.ts";
import { PUSH_HOOK } from "../../git/files.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { MAX_PACKS } from "../git/upkeep.ts";
import { abandonedPlaces, leftIn, prepare, touch } from "./cache-place.ts";
import { CachedFolder, type Copy, type Holding, type Origin } from "./cached-folder.ts";
import type { Mark } from "./catalog.ts";
import { cacheChanged } from "./changes.ts";
import { compact } from "./compaction.ts";
import { fetchObjects, publishObjects, storedObjects } from "./large-objects.ts";
import { checkHas, publish } from "./publishing.ts";

/** A folder that was used this lately stays, so that one which is larger than the limit is not fetched for every read. */
const IN_USE_MS = 10_000;
const COMPACTION_RETRY_MS = 5_000;
/** How often a cache's owner calls `tidy`. */
export const TIDY_EVERY_MS = 5_000;

/** A copy that stays on disk until it is released. */
export interface Held extends Mark {
  ticket: number;
  /** Changes when the copy, or the one that it borrows from, is replaced. */
  copy: string;
  /** Changes whenever either gains anything. */
  contents: string;
}

/** What repos need of the cache. Only plain data goes in and out, so that another thread can use it too. */
export interface CacheAccess {
  /** With `isFresh`, the copy has all that was committed before the call. Otherwise it may be older. */
  hold(folder: string, isFresh: boolean): Promise<Held>;
  release(ticket: number): Promise<void>;
  /** Refuses if the copy has been replaced since it was held, or one of these objects is not durable. */
  checkHeld(ticket: number, oids: readonly string[]): Promise<void>;
  readRef(folder: string, ref: string): Promise<string | null>;
  listRefs(folder: string, prefix: string): Promise<Map<string, string>>;
  /** Makes every object of the held copy durable, and moves refs. Returns false if one was not at its `from`. */
  publish(ticket: number, moves: readonly RefMove[]): Promise<boolean>;
  storedLargeObjects(ticket: number, among?: readonly LfsObject[]): Promise<LfsObject[]>;
  fetchLargeObjects(ticket: number, among?: readonly LfsObject[]): Promise<void>;
  publishLargeObjects(ticket: number, objects: readonly LfsObject[]): Promise<void>;
  discard(folder: string): Promise<void>;
}

export interface CacheOptions extends Origin {
  home: string;
  place: string;
  limitBytes: number;
  onError(error: unknown): void;
}

/** This process's copies of repos and shards. */
export class Cache implements CacheAccess {
  readonly #options: CacheOptions;
  readonly #folders = new Map<string, CachedFolder>();
  readonly #holdings = new Map<number, Holding>();
  #tickets = 0;
  #purges = 0;
  #compactsAtMs = 0;

  constructor(options: CacheOptions) {
    this.#options = options;
  }

  get origin(): Origin {
    return this.#options;
  }

  get bytes(): number {
    return [...this.#folders.values()].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /** Takes in what an earlier process left. Each copy is checked when it is first used. */
  async takeOver(): Promise<void> {
    for (const { folder, mark, bytes } of await leftIn(join(this.#options.place, "repos")))
      Object.assign(this.#entryFor(folder), { mark, otherBytes: bytes });
  }

  #entryFor(folder: string): CachedFolder {
    const { place } = this.#options;
    const pathOfRoot = (root: string): Promise<string> => this.#use(root, false, async ({ dir }) => dir);
    const cached =
      this.#folders.get(folder) ?? new CachedFolder(this.#options, folder, join(place, "repos", folder), pathOfRoot);
    this.#folders.set(folder, cached);
    return cached;
  }

  async #take(folder: string, isFresh: boolean): Promise<Holding> {
    const cached = this.#entryFor(folder);
    const isNew = !cached.copy;
    cached.holds++;
    try {
      const copy = cached.copy && !isFresh ? cached.copy : await cached.refresh();
      // The root comes second, so that it has every object that the shard's refs need.
      const root = copy.root === null ? [] : await this.#take(copy.root, isFresh || isNew);
      if (isNew) this.#evict();
      return [...root, [cached, copy]];
    } catch (error) {
      cached.holds--;
      throw error;
    }
  }

  #letGo(holding: Holding): void {
    for (const [cached] of holding) Object.assign(cached, { holds: cached.holds - 1, usedAtMs: performance.now() });
  }

  async #use<T>(folder: string, isFresh: boolean, work: (cached: CachedFolder, copy: Copy) => Promise<T>): Promise<T> {
    const holding = await this.#take(folder, isFresh);
    return work(...(holding.at(-1) as Holding[number])).finally(() => this.#letGo(holding));
  }

  #holding(ticket: number): Holding {
    const holding = this.#holdings.get(ticket);
    if (!holding || holding.some(([cached, copy]) => cached.copy !== copy)) throw cacheChanged();
    return holding;
  }

  #root(ticket: number): Holding[number] {
    return this.#holding(ticket)[0] as Holding[number];
  }

  async hold(folder: string, isFresh: boolean): Promise<Held> {
    const holding = await this.#take(folder, isFresh);
    const copies = holding.map(([, copy]) => copy);
    const { id, erasures } = copies.at(-1) as Copy;
    this.#holdings.set(++this.#tickets, holding);
    const [copy, versions] = [copies.map(({ serial }) => serial).join(), copies.map(({ version }) => version).join()];
    return { ticket: this.#tickets, id, erasures, copy, contents: `${copy} ${versions}` };
  }

  async release(ticket: number): Promise<void> {
    this.#letGo(this.#holdings.get(ticket) ?? []);
    this.#holdings.delete(ticket);
  }

  async checkHeld(ticket: number, oids: readonly string[]): Promise<void> {
    checkHas(this.#holding(ticket), oids);
  }

  readRef(folder: string, ref: string): Promise<string | null> {
    return this.#use(folder, true, async (_, { refs }) => refs.read(ref));
  }

  listRefs(folder: string, prefix: string): Promise<Map<string, string>> {
    return this.#use(folder, true, async (_, { refs }) => refs.list(prefix));
  }

  async publish(ticket: number, moves: readonly RefMove[]): Promise<boolean> {
    const holding = this.#holding(ticket);
    let moved = true;
    // A shard's objects may refer to any of its root's.
    for (const [at, [cached, copy]] of holding.entries()) {
      moved = await publish(holding.slice(0, at + 1), at === holding.length - 1 ? moves : []);
      if (copy.root === null && copy.packs.size > MAX_PACKS) this.#startCompacting(cached, copy);
    }
    return moved;
  }

  /** A failure only costs speed. It is expected if another server has compacted first. */
  #startCompacting(cached: CachedFolder, copy: Copy): void {
    if (cached.compacting || this.#purges > 0 || performance.now() < this.#compactsAtMs) return;
    cached.compacting = this.#use(cached.folder, false, () => compact(cached, copy))
      .catch(() => {
        this.#compactsAtMs = performance.now() + COMPACTION_RETRY_MS;
      })
      .finally(() => {
        cached.compacting = undefined;
      });
  }

  async storedLargeObjects(ticket: number, among?: readonly LfsObject[]): Promise<LfsObject[]> {
    return (await storedObjects(...this.#root(ticket), among)).map(({ oid, size }) => ({ oid, size }));
  }

  async fetchLargeObjects(ticket: number, among?: readonly LfsObject[]): Promise<void> {
    await fetchObjects(...this.#root(ticket), among).finally(() => this.#evict());
  }

  async publishLargeObjects(ticket: number, objects: readonly LfsObject[]): Promise<void> {
    await publishObjects(...this.#root(ticket), objects);
  }

  async discard(folder: string): Promise<void> {
    await this.#folders.get(folder)?.discard();
  }

  /** A purge reads many folders directly, so none is evicted or compacted while it runs. */
  async duringPurge<T>(work: () => Promise<T>): Promise<T> {
    this.#purges++;
    await this.idle();
    return work().finally(() => this.#purges--);
  }

  #remove(cached: CachedFolder): Promise<void> {
    this.#folders.delete(cached.folder);
    return cached.discard().catch(this.#options.onError);
  }

  #unheld(): CachedFolder[] {
    return this.#purges > 0 ? [] : [...this.#folders.values()].filter(({ holds }) => holds === 0);
  }

  #evict(nowMs = performance.now()): void {
    let excess = this.bytes - this.#options.limitBytes;
    if (excess <= 0) return;
    for (const cached of this.#unheld().sort((one, other) => one.usedAtMs - other.usedAtMs || 0)) {
      if (excess <= 0 || nowMs - cached.usedAtMs < IN_USE_MS) break;
      excess -= cached.bytes;
      void this.#remove(cached);
    }
  }

  /** Keeps to the limit, and deletes the copies of what has been deleted or purged through another server. */
  async tidy(nowMs = performance.now()): Promise<void> {
    const { home, place } = this.#options;
    if (!existsSync(join(place, PUSH_HOOK))) prepare(place);
    touch(place);
    this.#evict(nowMs);
    await this.#dropOutdated();
    for (const other of abandonedPlaces(home)) await rm(other, { recursive: true, force: true });
  }

  async #dropOutdated(): Promise<void> {
    const marks = new Map([...this.#folders.values()].map((cached) => [cached, cached.mark]));
    const rows = await this.#options.catalog.marks?.([...marks.values()].flatMap((mark) => mark?.id ?? []));
    if (!rows) return;
    const erasures = new Map(rows.map((row) => [row.id, row.erasures]));
    const isOutdated = ([cached, mark]: [CachedFolder, Mark | undefined]): boolean =>
      cached.mark === mark && (!mark || erasures.get(mark.id) !== mark.erasures);
    for (const [cached] of this.#purges > 0 ? [] : [...marks].filter(isOutdated)) {
      if (this.#folders.get(cached.folder) !== cached) continue;
      if (cached.holds === 0) await this.#remove(cached);
      else await cached.refresh().catch((error) => error instanceof Refusal || this.#options.onError(error));
    }
  }

  async idle(): Promise<void> {
    await Promise.all([...this.#folders.values()].map(({ compacting }) => compacting));
  }
}
