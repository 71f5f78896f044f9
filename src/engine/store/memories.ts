import { LRUCache } from "lru-cache";
import type { VersionedRepo } from "../ports/directory.ts";
import type { Storage } from "../ports/storage.ts";
import { DirectoryMemory } from "./directory-memory.ts";
import { RepoMemory } from "./memory.ts";
import { sharingRounds } from "./shared-rounds.ts";

const REPOS_HELD = 8;

/**
 * What this process holds of the directory and of its busiest repos. The database has a version for each, which every
 * write changes, and a memory is used only for the version that it is of. So it can save reads, but never be wrong.
 */
export class Memories {
  /** The newest that has been seen. */
  directory: DirectoryMemory | undefined;
  readonly #repos = new LRUCache<string, RepoMemory>({ max: REPOS_HELD });
  /** The memories that were begun from a snapshot, which may have been old by then. */
  readonly #unconfirmed = new WeakSet<RepoMemory>();
  readonly #beingWritten = new Set<string>();
  /** Counts the writes that have begun, in any repo. */
  #writes = 0;

  /** Drops whatever other processes have changed, and returns the memory of the directory as it is now. */
  readonly refresh: () => Promise<DirectoryMemory>;

  constructor(storage: Storage) {
    const share = sharingRounds<void, DirectoryMemory>(async () => {
      const held = [...this.#repos.values()];
      const versions = await storage.readLatest((db) => db.repos.versions(held.map(({ repo }) => repo.id)));
      for (const memory of held) {
        const { id } = memory.repo;
        if (memory.covers(versions.repos.get(id))) this.#unconfirmed.delete(memory);
        else if (this.#repos.peek(id) === memory) this.#repos.delete(id);
      }
      return this.directoryAt(versions.directory);
    });
    this.refresh = () => share();
  }

  directoryAt(version: string): DirectoryMemory {
    if (this.directory?.version !== version) this.directory = new DirectoryMemory(version);
    return this.directory;
  }

  /** Returns a memory that is no older than the last `refresh`. */
  withId(id: string): RepoMemory | undefined {
    const memory = this.#repos.get(id);
    return memory && !this.#unconfirmed.has(memory) ? memory : undefined;
  }

  withSlug(slug: string): RepoMemory | undefined {
    for (const { repo } of this.#repos.values()) if (repo.slug === slug) return this.withId(repo.id);
    return undefined;
  }

  /** The memory for a writer that has locked the repo. It is empty if another process was the last to write. */
  at({ repo, version }: VersionedRepo): RepoMemory {
    const known = this.#repos.get(repo.id);
    if (known?.version === version && known.repo.seq === repo.seq) return known;
    const memory = new RepoMemory(repo, version);
    this.#repos.set(repo.id, memory);
    return memory;
  }

  /** Call this before a snapshot is taken. The function that it returns gives the memory for that snapshot, if any. */
  beforeRead(id: string): (found: VersionedRepo) => RepoMemory | undefined {
    const writes = this.#beingWritten.has(id) ? undefined : this.#writes;
    return (found) => {
      const known = this.#repos.get(id);
      if (known?.version === found.version && known.repo.seq === found.repo.seq) return known;
      // A snapshot that crossed a write of this process may be older than what that write left in memory.
      if (known || writes !== this.#writes) return undefined;
      const memory = this.at(found);
      this.#unconfirmed.add(memory);
      return memory;
    };
  }

  /** Returns the function to call when the write has ended. */
  beforeWrite(id: string): (outcome: { keepsMemory: boolean }) => void {
    this.#writes++;
    this.#beingWritten.add(id);
    return ({ keepsMemory }) => {
      this.#beingWritten.delete(id);
      if (!keepsMemory) this.#repos.delete(id);
    };
  }
}
