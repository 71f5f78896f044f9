import { LRUCache } from "lru-cache";
import { Refusal } from "../../protocol/refusal.ts";
import { noSuchRepo } from "../../protocol/rules/access.ts";
import type { Hooks } from "../hooks.ts";
import type { Session, Storage, WritingSession } from "../ports/storage.ts";
import type { Sources } from "../ports.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import { yieldToEventLoop } from "../sleep.ts";
import { NOT_IN_MEMORY, WriteBuffer } from "./buffer.ts";
import { Changes } from "./changes.ts";
import { CannotUndo, Group, type Outcome, type Work } from "./group.ts";
import { Memories } from "./memories.ts";
import type { RepoMemory } from "./memory.ts";
import { RepoState, type RoleCache, type Shared } from "./repo-state.ts";
import { IdTaken, Transaction } from "./transaction.ts";

const GROUP_COMMANDS = 256;
const CACHED_ROLES = 50_000;

export type RepoRef = Pick<RepoRow, "id" | "slug">;

interface Command {
  work: Work<unknown>;
  replyKey: string | undefined;
  settle(outcome: Outcome): void;
}

interface StoreOptions extends Sources {
  storage: Storage;
  hooks: Hooks;
  /** Runs ahead of a group of commands if a timer is due. */
  fireTimers?: Work<void>;
}

/** Reads and writes repos. Commands that arrive together share one durable commit. */
export class Store {
  readonly storage: Storage;
  readonly changes: Changes;
  readonly memories: Memories;
  readonly #options: StoreOptions;
  readonly #shared: Shared;
  readonly #waiting = new Map<string, Command[]>();

  constructor(options: StoreOptions) {
    const roles: RoleCache = new LRUCache({ maxSize: CACHED_ROLES, sizeCalculation: () => 1 });
    this.#options = options;
    this.#shared = { hooks: options.hooks, roles };
    this.storage = options.storage;
    this.changes = new Changes(options.storage);
    this.memories = new Memories(options.storage);
  }

  read<T>({ id, slug }: RepoRef, work: (state: RepoState) => Promise<T>): Promise<T> {
    const memoryAt = this.memories.beforeRead(id);
    return this.storage.read(async (db) => {
      const found = await db.repos.withVersion(id);
      if (!found) throw noSuchRepo(slug);
      const buffer = new WriteBuffer(db, id, memoryAt(found));
      return work(new RepoState(db, found.repo, { ...this.#shared, buffer }));
    });
  }

  /** Like `read`, for slow work that must not block other transactions. It bypasses the memory. */
  readAtLength<T>({ id, slug }: RepoRef, work: (state: RepoState) => Promise<T>): Promise<T> {
    return this.storage.readAtLength(async (db) => {
      const repo = await db.repos.withId(id);
      if (!repo) throw noSuchRepo(slug);
      return work(new RepoState(db, repo, { hooks: this.#options.hooks }));
    });
  }

  /**
   * Like `read`, for a few rows that are in constant use. If they are all in memory, it needs no transaction, and shares
   * its one query with other callers. The work may be run twice.
   */
  async readHeld<T>(repo: RepoRef, work: (state: RepoState) => Promise<T>): Promise<T> {
    await this.memories.refresh();
    const held = await this.fromMemory(this.memories.withId(repo.id), work);
    return held ? held.result : this.read(repo, work);
  }

  /** Runs `work` on a memory alone, as of the last `refresh`. Returns undefined if it needs more than that has. */
  async fromMemory<T>(
    memory: RepoMemory | undefined,
    work: (state: RepoState) => Promise<T>,
  ): Promise<{ result: T } | undefined> {
    if (!memory) return undefined;
    const buffer = new WriteBuffer(undefined, memory.repo.id, memory);
    const { directory } = this.memories;
    try {
      return { result: await work(new RepoState(undefined, memory.repo, { ...this.#shared, buffer, directory })) };
    } catch (error) {
      if (error === NOT_IN_MEMORY) return undefined;
      throw error;
    }
  }

  /** Returns a view of a repo inside a read transaction that is already open. */
  stateOf(db: Session, repo: RepoRow): RepoState {
    return new RepoState(db, repo, this.#shared);
  }

  /**
   * Resolves once the work is durable. The work may be run again, so it must have no effect outside `tx`. If it will
   * look for a stored reply, `replyKey` lets the whole group look at once.
   */
  write<T>(repo: RepoRef, work: Work<T>, replyKey?: string): Promise<T> {
    return new Promise((resolve, reject) => {
      const command: Command = {
        work,
        replyKey,
        settle: (outcome) => ("error" in outcome ? reject(outcome.error) : resolve(outcome.value as T)),
      };
      const waiting = this.#waiting.get(repo.id);
      if (waiting) waiting.push(command);
      else void this.#commitWaiting(repo, [command]);
    });
  }

  /** Adds a repo together with its first entries. Returns false if the slug is taken. */
  create(repo: RepoRow, work: Work<void>): Promise<boolean> {
    return this.storage.write(async (db) => {
      if (!(await db.repos.insert(repo))) return false;
      const tx = new Transaction(db, repo, this.#options, { hooks: this.#options.hooks });
      await work(tx);
      tx.flush();
      db.repos.update(repo, tx.repo);
      return true;
    });
  }

  async #commitWaiting(repo: RepoRef, waiting: Command[]): Promise<void> {
    this.#waiting.set(repo.id, waiting);
    while (waiting.length > 0) {
      // Lets the requests that have already arrived join this group.
      await yieldToEventLoop();
      waiting.unshift(...(await this.#commit(repo, waiting.splice(0, GROUP_COMMANDS))));
    }
    this.#waiting.delete(repo.id);
  }

  /** Commits and settles some commands. Returns the last ones, if they are left for another commit. */
  async #commit(repo: RepoRef, commands: Command[]): Promise<Command[]> {
    const endWrite = this.memories.beforeWrite(repo.id);
    let group: Group;
    try {
      group = await this.storage.write((db) => this.#decide(db, repo, commands), { locksItsRows: true });
    } catch (error) {
      endWrite({ keepsMemory: false });
      return this.#afterFailure(repo, commands, error);
    }
    endWrite({ keepsMemory: group.remember() });
    for (const [index, outcome] of group.outcomes.entries()) commands[index]?.settle(outcome);
    if (group.topics.size > 0) this.changes.emit({ repoId: repo.id, topics: group.topics });
    return commands.slice(group.outcomes.length);
  }

  async #decide(db: WritingSession, { id, slug }: RepoRef, commands: Command[]): Promise<Group> {
    const keys = commands.flatMap(({ replyKey }) => replyKey ?? []);
    // Statements run in the order of asking, so the replies are read under the lock, and in the same round trip.
    const [locked, stored] = await Promise.all([db.repos.lock(id), db.replies.get(keys)]);
    if (!locked) throw noSuchRepo(slug);
    const group = new Group({
      ...this.#options,
      db,
      locked,
      memory: this.memories.at(locked),
      shared: { ...this.#shared, directory: this.memories.directoryAt(locked.directoryVersion) },
      replies: new Map(keys.map((key) => [key, stored.get(key)])),
    });
    await group.run(commands.map(({ work }) => work));
    return group;
  }

  /**
   * The failure of one command must not fail the others. So they are tried again in smaller groups, unless the storage
   * has refused them all, or does not know whether it committed them.
   */
  async #afterFailure(repo: RepoRef, commands: Command[], error: unknown): Promise<Command[]> {
    const cause = error instanceof CannotUndo ? error.cause : error;
    if (cause instanceof IdTaken) return commands;
    if (commands.length === 1 || error instanceof Refusal) {
      for (const command of commands) command.settle({ error: cause });
      return [];
    }
    const end = error instanceof CannotUndo ? Math.max(error.index, 1) : commands.length >> 1;
    return [...(await this.#commit(repo, commands.slice(0, end))), ...commands.slice(end)];
  }
}
