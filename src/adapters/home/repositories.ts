import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { LRUCache } from "lru-cache";
import type { Decide, NewShard, Repositories } from "../../engine/ports/git.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { hostedFolder, readObject } from "../../git/lfs/folder.ts";
import { checkGitVersion } from "../../git/run.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import { PROC_RECEIVE_HOOK, SHARD_HOOK } from "../git/hooks.ts";
import { createRepository, Repository, setDefaultBranch } from "../git/repository.ts";
import { createShard } from "../git/shard.ts";
import type { Home } from "./home.ts";
import { reserveFolder } from "./home.ts";
import { type Eraser, type PurgeState, purgeStateIn, withDiskEraser } from "./purging.ts";
import { foldersIn } from "./recovery.ts";

/** How many repos keep their caches of git objects. */
const OPEN_REPOS = 32;

/** The bare repos in a home's `repos` folder. */
export class HomeRepositories implements Repositories {
  readonly home: Home;
  readonly #wrap: (repository: Repository) => Repository;
  readonly #open = new LRUCache<string, Repository>({ max: OPEN_REPOS });
  /** For each repo, the `seq` of the newest purge that this process knows of. */
  readonly #purges = new Map<string, number>();

  constructor(home: Home, wrap = (repository: Repository): Repository => repository) {
    this.home = home;
    this.#wrap = wrap;
  }

  of({ id, folder, settings: { purged = 0 } }: RepoRow): Repository {
    const repository = this.#open.get(id) ?? this.#wrap(this.open(folder));
    this.#open.set(id, repository);
    if (purged > (this.#purges.get(id) ?? 0)) {
      this.#purges.set(id, purged);
      repository.forget();
    }
    return repository;
  }

  open(folder: string): Repository {
    return new Repository(this.pathOf(folder));
  }

  pathOf(folder: string): string {
    return join(this.home.repos, folder);
  }

  reserve(slug: string): Promise<string> {
    return reserveFolder(this.home, slug);
  }

  async create(folder: string, defaultBranch: string): Promise<void> {
    await checkGitVersion();
    await createRepository(this.pathOf(folder), { defaultBranch, hook: PROC_RECEIVE_HOOK });
  }

  createShard(folder: string, { root, ...shard }: NewShard): Promise<void> {
    const dir = this.pathOf(folder);
    return createShard({ dir, root: this.of(root), defaultBranch: root.default_branch, hook: SHARD_HOOK, ...shard });
  }

  setDefaultBranch(folder: string, branch: string): Promise<void> {
    return setDefaultBranch(this.pathOf(folder), branch);
  }

  move(from: string, to: string): Promise<void> {
    return rename(this.pathOf(from), this.pathOf(to));
  }

  remove(folder: string): Promise<void> {
    return rm(this.pathOf(folder), { recursive: true, force: true, maxRetries: 5 });
  }

  /** Every folder, whether or not a repo or shard owns it. */
  folders(): Promise<string[]> {
    return foldersIn(this.home.repos);
  }

  async exists(folder: string): Promise<boolean> {
    return existsSync(join(this.pathOf(folder), "HEAD"));
  }

  /** Runs `work` while the folder is at its path, with all that had been written to it before this call. */
  onDisk<T>(_folder: string, work: () => Promise<T>): Promise<T> {
    return work();
  }

  /** Like `onDisk`, for a git that takes a push. Without `decide`, any ref may move. */
  receivePush<T>(
    _folder: string,
    decide: Decide | undefined,
    work: (decide: Decide | undefined) => Promise<T>,
  ): Promise<T> {
    return work(decide);
  }

  /** The object's bytes, unchecked, or undefined if the repo lacks it. The caller reads or destroys the stream. */
  readLargeObject({ folder }: RepoRow, object: LfsObject): Promise<Readable | undefined> {
    return readObject(hostedFolder(this.pathOf(folder)), object);
  }

  async purgeState(folder: string): Promise<PurgeState> {
    return purgeStateIn(this.pathOf(folder));
  }

  withEraser<T>(root: string, signal: AbortSignal, work: (eraser: Eraser) => Promise<T>): Promise<T> {
    return withDiskEraser(this.home.repos, root, signal, work);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map((repository) => repository.close()));
  }
}
