import type { Change, Storage } from "../ports/storage.ts";

/** `change` is undefined when another process has committed and it is not known what changed. */
type Listener = (change?: Change) => void;

/** Notifies listeners of commits, whether made by this process or by another. */
export class Changes {
  readonly #storage: Storage;
  readonly #listeners = new Map<string | null, Set<Listener>>();
  #listening: Promise<void> | undefined;

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  /** Starts listening for other processes' commits. It is started on demand, so that short commands avoid the cost. */
  ready(): Promise<void> {
    this.#listening ??= this.#storage.listen((change) => this.emit(change && { ...change, isForeign: true }));
    return this.#listening;
  }

  /** Listens to one repo, or to all if `repoId` is null. Returns an unsubscribe function. */
  subscribe(repoId: string | null, listener: Listener): () => void {
    const listeners = this.#listeners.get(repoId) ?? new Set();
    this.#listeners.set(repoId, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(repoId);
    };
  }

  emit(change?: Change): void {
    const groups = change
      ? [this.#listeners.get(change.repoId), this.#listeners.get(null)]
      : [...this.#listeners.values()];
    for (const listeners of groups) for (const listener of [...(listeners ?? [])]) listener(change);
  }
}
