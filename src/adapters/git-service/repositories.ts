import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import { assert } from "../../engine/assert.ts";
import type { NewShard, Repositories } from "../../engine/ports/git.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { Tree } from "../../git-objects/tree.ts";
import type { Catalog } from "../bucket/catalog.ts";
import { type GitServiceCalls, repoIdOf } from "./calls.ts";
import { type ObjectCache, ServedGit } from "./git.ts";

/** Several repos' objects may share one Worker's memory. */
const CACHE_BYTES = 4 * 1024 * 1024;
const CACHE_OVERHEAD_BYTES = 500;
const OPEN_REPOS = 32;

/** Every repo, as the git service has it. An engine can make folders only for its own repo, whose catalog it keeps. */
export class ServedRepositories implements Repositories {
  readonly #service: GitServiceCalls;
  readonly #own: { repoId: string; catalog: Catalog } | undefined;
  readonly #open = new LRUCache<string, ServedGit>({ max: OPEN_REPOS });
  readonly #objects: ObjectCache = new LRUCache({
    maxSize: CACHE_BYTES,
    sizeCalculation: (object) => CACHE_OVERHEAD_BYTES + (object instanceof Tree ? object.bytes : object.message).length,
  });

  constructor(service: GitServiceCalls, own?: { repoId: string; catalog: Catalog }) {
    this.#service = service;
    this.#own = own;
  }

  of({ folder }: RepoRow): ServedGit {
    const git = this.#open.get(folder) ?? this.open(folder);
    this.#open.set(folder, git);
    return git;
  }

  open(folder: string): ServedGit {
    const catalog = repoIdOf(folder) === this.#own?.repoId ? this.#own.catalog : undefined;
    return new ServedGit(folder, this.#service, this.#objects, catalog);
  }

  /** Only the service has paths, and it takes a folder for one. */
  pathOf(folder: string): string {
    return folder;
  }

  async reserve(): Promise<string> {
    assert(this.#own, "only a repo's own engine makes its folders");
    const folder = `${this.#own.repoId}/${randomUUID()}`;
    await this.#own.catalog.add(folder, folder);
    return folder;
  }

  create(folder: string, defaultBranch: string): Promise<void> {
    return this.#service.create(folder, defaultBranch);
  }

  createShard(folder: string, shard: NewShard): Promise<void> {
    return this.#service.createShard(folder, shard);
  }

  setDefaultBranch(folder: string, branch: string): Promise<void> {
    return this.#service.setDefaultBranch(folder, branch);
  }

  move(from: string, to: string): Promise<void> {
    return this.#service.move(from, to);
  }

  remove(folder: string): Promise<void> {
    return this.#service.remove(folder);
  }
}
