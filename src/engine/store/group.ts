import { noSuchRepo } from "../../protocol/rules/access.ts";
import { assert } from "../assert.ts";
import { Hook } from "../hooks.ts";
import type { VersionedRepo } from "../ports/directory.ts";
import type { WritingSession } from "../ports/storage.ts";
import type { Sources } from "../ports.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import { WriteBuffer } from "./buffer.ts";
import type { RepoMemory } from "./memory.ts";
import type { Shared } from "./repo-state.ts";
import { IdTaken, type KnownReplies, Transaction } from "./transaction.ts";

/** A group takes no further command once it has changed this many rows, so that its commit stays short. */
const GROUP_CHANGES = 4_000;

export type Work<T> = (tx: Transaction) => Promise<T>;
export type Outcome = { value: unknown } | { error: unknown };

/**
 * Callbacks that run after each command, in its transaction, to record what follows from its entries. If one fails, the
 * command is rolled back.
 */
export const AFTER_COMMAND = new Hook<Work<void>>();

/** A command failed after the database was given some of its work, so the whole transaction has to be rolled back. */
export class CannotUndo extends Error {
  /** The command's place in its group. */
  readonly index: number;

  constructor(index: number, cause: unknown) {
    super("A command could not be undone alone.", { cause });
    this.index = index;
  }
}

interface GroupOptions extends Sources {
  db: WritingSession;
  locked: VersionedRepo;
  memory: RepoMemory;
  shared: Shared;
  /** The stored reply, if any, for the idempotency key of each of the group's commands. */
  replies: KnownReplies;
  fireTimers?: Work<void>;
}

/** Commands that share one commit. They decide one after another, in memory, while the repo is locked. */
export class Group {
  readonly topics = new Set<string>();
  /** One for each command that the group took. It may leave the last ones for the next group. */
  readonly outcomes: Outcome[] = [];
  readonly #options: GroupOptions;
  readonly #buffer: WriteBuffer;
  #repo: RepoRow;
  #firstTimerMs = 0;

  constructor(options: GroupOptions) {
    const { db, locked, memory } = options;
    this.#options = options;
    this.#repo = locked.repo;
    this.#buffer = new WriteBuffer(db, locked.repo.id, memory);
    if (memory.firstTimer?.directoryVersion === locked.directoryVersion) this.#firstTimerMs = memory.firstTimer.atMs;
  }

  async run(works: readonly Work<unknown>[]): Promise<void> {
    const { db, locked, memory } = this.#options;
    await this.#fireTimers();
    for (const work of works) {
      if (this.outcomes.length > 0 && this.#buffer.changes > GROUP_CHANGES) break;
      const isDeleted = this.topics.has("deleted");
      this.outcomes.push(isDeleted ? { error: noSuchRepo(this.#repo.slug) } : await this.#attempt(work));
    }
    this.#buffer.sendAll();
    db.repos.update(locked.repo, this.#repo, this.#buffer.needsNewVersion ? memory.nextVersion : undefined);
    if (this.topics.size > 0) db.announce({ repoId: this.#repo.id, topics: this.topics });
  }

  /** Call this once the group is durable. Returns false if the memory can't be used again. */
  remember(): boolean {
    const { memory, locked } = this.#options;
    memory.repo = this.#repo;
    const atMs = Math.min(this.#firstTimerMs, this.#buffer.firstTimerMs);
    memory.firstTimer = { atMs, directoryVersion: locked.directoryVersion };
    return this.#buffer.remember() && !this.topics.has("deleted");
  }

  async #fireTimers(): Promise<void> {
    const { fireTimers, clock } = this.#options;
    if (!fireTimers || clock() < this.#firstTimerMs) return;
    const outcome = await this.#attempt(async (tx) => {
      const firstMs = async (): Promise<number> => (await tx.rows("timers").find("earliest"))[0]?.due_ms ?? Infinity;
      this.#firstTimerMs = await firstMs();
      if (this.#firstTimerMs <= tx.nowMs) await fireTimers(tx);
    }).catch((error) => ({ error: error instanceof CannotUndo ? error.cause : error }));
    if ("error" in outcome) throw outcome.error;
  }

  async #attempt(work: Work<unknown>): Promise<Outcome> {
    const { db, shared, replies } = this.#options;
    const tx = new Transaction(db, this.#repo, this.#options, { ...shared, buffer: this.#buffer }, replies);
    this.#buffer.beginCommand();
    try {
      const value = await work(tx);
      for (const follow of tx.hooks.of(AFTER_COMMAND)) await follow(tx);
      assert(tx.repo.seq >= this.#repo.seq + tx.appended.length, "a history only grows");
      this.#repo = tx.repo;
      for (const topic of tx.topics) this.topics.add(topic);
      return { value };
    } catch (error) {
      if (!this.#buffer.undoCommand()) throw new CannotUndo(this.outcomes.length, error);
      return error instanceof IdTaken ? this.#attempt(work) : { error };
    }
  }
}
