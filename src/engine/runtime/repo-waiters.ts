import type { Change } from "../ports/storage.ts";
import type { RepoRow, Settings } from "../schema/repo-row.ts";
import { type AccessChanges, IDENTITY, tellConcerned, type Waiter } from "./access-changes.ts";
import { type Engine, perEngine } from "./engine.ts";
import { TurnQueue } from "./turn-queue.ts";

const ROLE_TOPIC = "role:";
/** Answering a waiter takes about a tenth of a millisecond, so this many leave room for other requests. */
const WAKES_IN_A_TURN = 128;

export interface TopicListener {
  notify(): void;
}

const byRepoOf = perEngine(() => new Map<string, RepoWaiters>());

/**
 * All who wait in one repo. They share one subscription to its commits, so a commit costs nothing for the waiters that
 * it doesn't concern.
 */
export class RepoWaiters {
  readonly wakeQueue = new TurnQueue(WAKES_IN_A_TURN);
  readonly #engine: Engine;
  readonly #repo: RepoRow;
  readonly #waiters = new Set<Waiter>();
  readonly #byTopic = new Map<string, Set<TopicListener>>();
  readonly #unsubscribes: (() => void)[];
  #settings: Settings;
  #untold: AccessChanges | undefined;
  #isTelling = false;

  /** The caller must `add` a waiter at once, since the subscription ends only when the last one is removed. */
  static of(engine: Engine, repo: RepoRow): RepoWaiters {
    return byRepoOf(engine).get(repo.id) ?? new RepoWaiters(engine, repo);
  }

  private constructor(engine: Engine, repo: RepoRow) {
    this.#engine = engine;
    this.#repo = repo;
    this.#settings = repo.settings;
    this.#unsubscribes = [
      engine.store.changes.subscribe(repo.id, (change) => this.#hear(change)),
      engine.store.changes.subscribe(IDENTITY, (change) => change && this.#note({ tokens: true })),
    ];
    byRepoOf(engine).set(repo.id, this);
  }

  add(waiter: Waiter): void {
    this.#waiters.add(waiter);
  }

  remove(waiter: Waiter): void {
    if (!this.#waiters.delete(waiter) || this.#waiters.size > 0) return;
    for (const unsubscribe of this.#unsubscribes) unsubscribe();
    byRepoOf(this.#engine).delete(this.#repo.id);
  }

  /** Notifies the listener of each commit with one of these topics, and of any whose topics are not known. */
  listen(topics: readonly string[], listener: TopicListener): void {
    for (const topic of topics) this.#byTopic.set(topic, (this.#byTopic.get(topic) ?? new Set()).add(listener));
  }

  stopListening(topics: readonly string[], listener: TopicListener): void {
    for (const topic of topics) {
      const listeners = this.#byTopic.get(topic);
      if (listeners?.delete(listener) && listeners.size === 0) this.#byTopic.delete(topic);
    }
  }

  #notify(topics: Iterable<string>): void {
    for (const topic of topics) for (const listener of this.#byTopic.get(topic) ?? []) listener.notify();
  }

  #hear(change: Change | undefined): void {
    if (!change || change.topics.has("rebuilt") || change.topics.has("deleted")) {
      this.#note({ isUnknown: true });
      return;
    }
    this.#notify(change.topics);
    if (!change.topics.has("rules")) return;
    const regranted = [...change.topics].filter((topic) => topic.startsWith(ROLE_TOPIC));
    this.#note(
      { rules: true },
      regranted.map((topic) => topic.slice(ROLE_TOPIC.length)),
    );
  }

  #note(changes: Partial<AccessChanges>, principals: string[] = []): void {
    this.#untold ??= { rules: false, tokens: false, isUnknown: false, principals: new Set() };
    Object.assign(this.#untold, changes);
    for (const principal of principals) this.#untold.principals.add(principal);
    if (!this.#isTelling) void this.#tell();
  }

  /** Changes that arrive meanwhile are handled together in the next round. */
  async #tell(): Promise<void> {
    this.#isTelling = true;
    for (let changes = this.#untold; changes; changes = this.#untold) {
      this.#untold = undefined;
      const waiters = [...this.#waiters];
      try {
        const now = await tellConcerned(this.#engine, this.#repo, waiters, changes, this.#settings);
        // These settings may include a commit whose announcement is still to come. That one may have no topics, and
        // would then be missed if they were taken as known.
        if (changes.isUnknown) this.#settings = now;
        else this.#settings = { ...now, seq: this.#settings.seq };
      } catch {
        // The repo has been deleted, or the database is failing. Each waiter finds out which for itself.
        for (const waiter of waiters) waiter.admitAgain();
      }
      if (changes.isUnknown) this.#notify(this.#byTopic.keys());
    }
    this.#isTelling = false;
  }
}
