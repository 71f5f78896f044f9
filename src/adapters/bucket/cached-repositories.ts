import { Readable } from "node:stream";
import { assert } from "../../engine/assert.ts";
import type { Decide, NewShard, RefMove } from "../../engine/ports/git.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { checkGitVersion } from "../../git/run.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import { branchRef, META_BRANCH } from "../../protocol/names.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { Repository } from "../git/repository.ts";
import { metaObjects } from "../git/shard.ts";
import type { Home } from "../home/home.ts";
import { HomeRepositories } from "../home/repositories.ts";
import { Cache, type CacheAccess } from "./cache.ts";
import type { CatalogAccess } from "./catalog.ts";
import { BucketRepository } from "./repository.ts";

/** Lets a push to a shard move any ref, as git does by itself on a disk. */
function moveAsAsked(git: Repository): Decide {
  async function problemWith(moves: RefMove[]): Promise<string | undefined> {
    try {
      return (await git.moveRefs(moves)) ? undefined : "it has moved meanwhile; fetch first";
    } catch (error) {
      if (error instanceof Refusal && error.status < 500) return error.message;
      throw error;
    }
  }
  return async (updates, { atomic }) => {
    const refused = new Map<string, string>();
    for (const moves of atomic ? [updates] : updates.map((update) => [update])) {
      const problem = await problemWith(moves);
      if (problem) for (const { ref } of moves) refused.set(ref, problem);
    }
    return refused;
  };
}

/** The repos of a bucket, by way of a cache. `home.repos` is in that cache. */
export class CachedRepositories extends HomeRepositories {
  readonly catalog: CatalogAccess;
  readonly cache: CacheAccess;

  constructor(home: Home, catalog: CatalogAccess, cache: CacheAccess) {
    super(home);
    this.catalog = catalog;
    this.cache = cache;
  }

  get ownCache(): Cache {
    assert(this.cache instanceof Cache, "maintenance runs on the thread that has the cache");
    return this.cache;
  }

  override open(folder: string): BucketRepository {
    return new BucketRepository(this.cache, this.home.repos, folder);
  }

  async #with<T>(folder: string, work: (git: BucketRepository) => Promise<T>): Promise<T> {
    const git = this.open(folder);
    return work(git).finally(() => git.close());
  }

  override async create(folder: string, defaultBranch: string): Promise<void> {
    await checkGitVersion();
    await this.catalog.describe(folder, defaultBranch);
  }

  override async createShard(folder: string, { root, base, meta, time }: NewShard): Promise<void> {
    await this.catalog.describe(folder, root.default_branch, root.folder);
    await this.#with(folder, (git) => {
      const batch = git.batch();
      const commit = metaObjects(meta, time)
        .map((object) => batch.add(object))
        .at(-1) as string;
      const branch = base === null ? [] : [{ ref: branchRef(root.default_branch), to: base }];
      return git.store(batch, [{ ref: branchRef(META_BRANCH), to: commit }, ...branch]);
    });
  }

  override setDefaultBranch(folder: string, branch: string): Promise<void> {
    return this.catalog.describe(folder, branch);
  }

  /** `from` stays taken, and empty, until it is removed. */
  override async move(from: string, to: string): Promise<void> {
    await this.catalog.swapNames(from, to);
    await this.cache.discard(from);
  }

  override async remove(folder: string): Promise<void> {
    await this.catalog.remove(folder);
    await this.cache.discard(folder);
  }

  override exists(folder: string): Promise<boolean> {
    return this.catalog.exists(folder);
  }

  override onDisk<T>(folder: string, work: () => Promise<T>): Promise<T> {
    return this.#with(folder, (git) => git.holding(true, work));
  }

  override receivePush<T>(
    folder: string,
    decide: Decide | undefined,
    work: (decide: Decide) => Promise<T>,
  ): Promise<T> {
    return this.#with(folder, (git) =>
      git.holding(true, ({ ticket }) =>
        work(async (updates, options) => {
          await this.cache.publish(ticket, []);
          // A push may name an object that it did not bring, which the rules then refuse.
          const brought = await Promise.all(updates.map(async ({ to }) => (to && (await git.has(to)) ? [to] : [])));
          await this.cache.checkHeld(ticket, brought.flat());
          return (decide ?? moveAsAsked(git))(updates, options);
        }),
      ),
    );
  }

  /** It comes straight from the bucket, since a client would give up while a large one was being cached. */
  override async readLargeObject({ folder }: RepoRow, object: LfsObject): Promise<Readable | undefined> {
    const file = await this.catalog.largeFile(folder, object);
    const pieces = file && (await this.ownCache.origin.bucket.get(file.key));
    return pieces && Readable.from(pieces, { objectMode: false });
  }
}
