import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import type {
  Batch,
  ChangeApplier,
  LargeFiles,
  MoveInTransaction,
  NewRef,
  RefMove,
  RemoteLink,
  RemoteTarget,
  Settle,
  TreeMerger,
} from "../../engine/ports/git.ts";
import { checkRef } from "../../git-objects/ids.ts";
import { keyOf } from "../../git-objects/lfs-pointers.ts";
import type { Commit } from "../../git-objects/objects.ts";
import type { RawName, Tree } from "../../git-objects/tree.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import { branchRef } from "../../protocol/names.ts";
import type { FileChange } from "../../protocol/nouns/changeset.ts";
import { malformed, missing, Refusal } from "../../protocol/refusal.ts";
import { listRefs } from "../git/refs.ts";
import { Repository } from "../git/repository.ts";
import { sqlSessionOf } from "../sql/storage.ts";
import type { CacheAccess, Held } from "./cache.ts";
import { areAtFrom, recordChange, tryToLock } from "./changes.ts";

const MOST_ATTEMPTS = 3;

/** No client is shown these refs. */
const FETCHING = "refs/zz/mirror/fetching-";

/** Whether an error may be due to a copy that was old, or was replaced meanwhile. Nothing has been committed then. */
function mayBeStale(error: unknown): boolean {
  return (
    !(error instanceof Refusal && error.kind === "unavailable") ||
    ["cache_changed", "no_such_folder"].includes(error.code)
  );
}

/** Runs each of an object's methods through `around`. */
function withEach<Methods extends object>(
  methods: Methods,
  around: (call: () => Promise<unknown>) => Promise<unknown>,
): Methods {
  const entries = Object.entries(methods) as [string, (...args: unknown[]) => Promise<unknown>][];
  return Object.fromEntries(
    entries.map(([name, method]) => [name, (...args: unknown[]) => around(() => method(...args))]),
  ) as Methods;
}

/**
 * A repo or shard that is kept in a bucket. Stock git works on a copy in the cache, as it would on any repo. Refs are read
 * as the catalog has them now, and the copy is brought up to date before any object is said to be missing.
 */
export class BucketRepository extends Repository {
  readonly #cache: CacheAccess;
  readonly #repos: string;
  readonly #folder: string;
  #copy: string | undefined;

  constructor(cache: CacheAccess, repos: string, folder: string) {
    super(join(repos, folder));
    [this.#cache, this.#repos, this.#folder] = [cache, repos, folder];
    const { inTree } = this.secrets;
    this.log = withEach(this.log, (call) => this.#use(true, call));
    this.secrets = {
      ...withEach(this.secrets, (call) => this.#use(true, call)),
      inTree: (...args) => this.#use(false, () => inTree(...args)),
    };
    this.largeFiles = this.#largeFilesOver(this.largeFiles);
  }

  async #hold(isFresh: boolean): Promise<Held> {
    const held = await this.#cache.hold(this.#folder, isFresh);
    if (held.copy !== (this.#copy ?? held.copy)) this.forget();
    this.#copy = held.copy;
    return held;
  }

  /** Keeps the copy on this disk while `work` runs, once. */
  async holding<T>(isFresh: boolean, work: (held: Held) => Promise<T>): Promise<T> {
    const held = await this.#hold(isFresh);
    return work(held).finally(() => this.#cache.release(held.ticket));
  }

  /** Like `holding`, but runs `work` again if it failed on a copy that has since gained anything. */
  async #use<T>(isFresh: boolean, work: (held: Held) => Promise<T>): Promise<T> {
    let failure: { error: unknown; contents: string } | undefined;
    for (let attempt = 1; ; attempt++) {
      const held = await this.#hold(isFresh || attempt > 1);
      try {
        if (failure?.contents === held.contents) break;
        return await work(held);
      } catch (error) {
        failure = { error, contents: held.contents };
        if (attempt === MOST_ATTEMPTS || !mayBeStale(error)) break;
      } finally {
        void this.#cache.release(held.ticket);
      }
    }
    throw failure?.error;
  }

  /** An object never changes, so one that is found needs no look at the catalog. */
  #read<T>(read: () => Promise<T | null>): Promise<T> {
    const again = (): Promise<T | null> => this.#use(true, read);
    return (this.#copy ? read().then((found) => found ?? again(), again) : again()) as Promise<T>;
  }

  /** The cache compacts its copies itself. */
  protected override tidy(): void {}

  override readRef(ref: string): Promise<string | null> {
    return this.#cache.readRef(this.#folder, checkRef(ref));
  }

  override listRefs(prefix: string): Promise<Map<string, string>> {
    return this.#cache.listRefs(this.#folder, prefix);
  }

  override async has(oid: string): Promise<boolean> {
    return (await this.objectType(oid)) !== null;
  }

  override objectType(oid: string): Promise<string | null> {
    return this.#read(() => super.objectType(oid));
  }

  override objectSize(oid: string): Promise<number | null> {
    return this.#read(() => super.objectSize(oid));
  }

  override readBlob(oid: string): Promise<Buffer> {
    return this.#read(() => super.readBlob(oid));
  }

  override readCommit(oid: string): Promise<Commit> {
    return this.#read(() => super.readCommit(oid));
  }

  override readTree(oid: string | null): Promise<Tree> {
    return this.#read(() => super.readTree(oid));
  }

  override isAncestor(ancestor: string, descendant: string): Promise<boolean> {
    return this.#use(false, () => super.isAncestor(ancestor, descendant));
  }

  override resolveCommit(hexPrefix: string): Promise<string | null> {
    return this.#use(true, () => super.resolveCommit(hexPrefix));
  }

  override firstParents(from: string | null, to: string, limit: number): Promise<string[]> {
    return this.#use(false, () => super.firstParents(from, to, limit));
  }

  override diff(base: string | null, head: string, options?: { path?: string }): Promise<string> {
    return this.#use(false, () => super.diff(base, head, options));
  }

  override changes(base: string | null, head: string): Promise<FileChange[]> {
    return this.#use(false, () => super.changes(base, head));
  }

  override filtersOf(batch: Batch, tree: string, paths: readonly RawName[]): Promise<Map<RawName, string>> {
    return this.#use(false, () => super.filtersOf(batch, tree, paths));
  }

  /** Holds the copy until the merges are over, since git does them in a folder inside it. */
  #whileOpen<Methods extends { close(): Promise<void> }>(inner: Methods, names: (keyof Methods)[]): Methods {
    let holding: Promise<Held> | undefined;
    const bound = Object.fromEntries(names.map((name) => [name, (inner[name] as () => unknown).bind(inner)]));
    const held = withEach(bound, async (call) => {
      holding ??= this.#hold(true);
      await holding;
      return call();
    });
    const release = (): unknown =>
      holding?.then(
        ({ ticket }) => this.#cache.release(ticket),
        () => {},
      );
    return { ...inner, ...held, close: () => inner.close().finally(release) };
  }

  override merger(batch: Batch, options?: { settle?: Settle }): TreeMerger {
    return this.#whileOpen(super.merger(batch, options), ["prefetch", "merge"]);
  }

  override changeApplier(): ChangeApplier {
    return this.#whileOpen(super.changeApplier(), ["apply", "applyWhatFits"]);
  }

  /** Makes the checks that git would, since every server must be able to apply what the catalog says. */
  async #checkTarget({ ref, to }: RefMove): Promise<void> {
    checkRef(ref);
    const type = to && (await super.objectType(to));
    if (to && !type) throw missing("no_such_commit", `The repo has no object ${to}.`, "Check that it was pushed.");
    if (type && type !== "commit" && ref.startsWith(branchRef("")))
      throw malformed("bad_ref", `${ref} is a branch, so it must lead to a commit.`, "Use a tag for anything else.");
  }

  override moveRefs(moves: readonly RefMove[]): Promise<boolean> {
    return this.#use(false, async ({ ticket }) => {
      await Promise.all(moves.map((move) => this.#checkTarget(move)));
      return this.#cache.publish(ticket, moves);
    });
  }

  prepareMove(): Promise<MoveInTransaction> {
    return this.#use(true, async (held) => {
      await this.#cache.publish(held.ticket, []);
      return async (db, move) => {
        const { sql, dialect } = sqlSessionOf(db);
        const asked = [
          tryToLock(sql, dialect, held),
          areAtFrom(sql, held.id, [move]),
          super.objectType(move.to as string),
        ] as const;
        const [locked, isAtFrom, type] = await Promise.all(asked);
        if (!locked || !isAtFrom || !type) return false;
        recordChange(sql, locked, { moves: [move] });
        return true;
      };
    });
  }

  /** Objects that went into a copy which was then replaced are lost, so this writes them again. */
  #write(oids: readonly string[], work: () => Promise<void>): Promise<void> {
    return this.#use(false, async ({ ticket }) => {
      await work();
      await this.#cache.checkHeld(ticket, oids);
    });
  }

  override store(batch: Batch, refs?: readonly NewRef[]): Promise<void> {
    const objects = [...batch.pending.values()];
    // They all go into one pack, so one of them stands for the rest.
    return this.#write(
      objects.slice(-1).map(({ oid }) => oid),
      () => {
        for (const object of objects) if (!batch.pending.has(object.oid)) batch.add(object);
        return super.store(batch, refs);
      },
    );
  }

  override async takeFromShard(options: Parameters<Repository["takeFromShard"]>[0]): Promise<void> {
    const { ticket } = await this.#cache.hold(relative(this.#repos, options.shardDir), true);
    await this.#write([], () => super.takeFromShard(options)).finally(() => this.#cache.release(ticket));
  }

  #largeFilesOver(local: LargeFiles): LargeFiles {
    const cache = this.#cache;
    return {
      ...withEach(local, (call) => this.#use(true, call)),
      count: () => this.#use(false, async ({ ticket }) => (await cache.storedLargeObjects(ticket)).length),
      lacking: async (given) => {
        const objects = [...given].filter(({ size }) => size > 0);
        if (objects.length === 0) return [];
        const stored = await this.#use(false, ({ ticket }) => cache.storedLargeObjects(ticket, objects));
        const keys = new Set(stored.map(keyOf));
        return objects.filter((object) => !keys.has(keyOf(object)));
      },
      storeBlob: (batch, blob, object) =>
        this.#use(true, async ({ ticket }) => {
          await local.storeBlob(batch, blob, object);
          await cache.publishLargeObjects(ticket, [object]);
        }),
    };
  }

  override withLargeObjects<T>(objects: readonly LfsObject[] | "all", work: () => Promise<T>): Promise<T> {
    return this.holding(true, async ({ ticket }) => {
      await this.#cache.fetchLargeObjects(ticket, objects === "all" ? undefined : objects);
      return work();
    });
  }

  override storeLargeObject(object: LfsObject, pieces: AsyncIterable<Uint8Array>): Promise<void> {
    return this.holding(true, async ({ ticket }) => {
      await super.storeLargeObject(object, pieces);
      await this.#cache.publishLargeObjects(ticket, [object]);
    });
  }

  /** Git would move the refs that it fetches in the copy alone. So it gets a folder of refs for itself. */
  #fetch<T>(fetch: (under: string) => Promise<T>): Promise<T> {
    const under = `${FETCHING}${randomUUID()}/`;
    return this.holding(true, async ({ ticket }) => {
      try {
        const result = await fetch(under);
        const fetched = [...(await listRefs(this.dir, under))].map(([ref, to]) => ({
          ref: `refs/${ref.slice(under.length)}`,
          to,
        }));
        for (;;) {
          const moves = await Promise.all(
            fetched.map(async (move) => ({ ...move, from: await this.readRef(move.ref) })),
          );
          if (await this.#cache.publish(ticket, moves)) return result;
        }
      } finally {
        await rm(join(this.dir, under), { recursive: true, force: true });
      }
    });
  }

  override remote(target: RemoteTarget): RemoteLink {
    const link = super.remote(target);
    return {
      ...withEach(link, (call) => this.holding(true, call)),
      fetch: (ref, into) => this.#fetch((under) => link.fetch(ref, under + into.slice("refs/".length))),
      fetchAll: () => this.#fetch((under) => link.fetchAll(under)),
      sign: (commit) =>
        this.holding(true, async ({ ticket }) => {
          const signed = await link.sign(commit);
          await this.#cache.publish(ticket, []);
          return signed;
        }),
      fetchLargeFiles: (files, limits) =>
        this.holding(true, async ({ ticket }) => {
          const wanted = await this.largeFiles.lacking(files);
          const outcome = await link.fetchLargeFiles(wanted, limits);
          await this.#cache.publishLargeObjects(ticket, wanted);
          return outcome;
        }),
      sendLargeFiles: (objects, branch) => this.withLargeObjects(objects, () => link.sendLargeFiles(objects, branch)),
    };
  }
}
