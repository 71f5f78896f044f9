import type { Entry } from "../../protocol/nouns/entry.ts";
import type { LinkWrite, ReplyWrite, Session, StoredRow } from "../ports/storage.ts";
import type { LinkKind, TableName } from "../schema/tables.ts";
import type { Timer } from "../schema/working-tables.ts";
import { mayBeHeld, type RepoMemory } from "./memory.ts";
import { type Slot, UNREAD, Unsent } from "./unsent.ts";

/** A command that appends more entries than this sends them as it goes. */
const MOST_UNSENT_ENTRIES = 2_000;

/** Keeping a longer list of links up to date would cost more than reading it again. */
const MOST_KNOWN_TARGETS = 16;

/** Thrown by a read that has no database, when memory does not have its answer. */
export const NOT_IN_MEMORY = new Error("That is not in memory.");

/**
 * One repo's tables, as a transaction sees them. Reads are answered from memory where they can be, and writes wait here
 * until the end, so that a command can be undone without the database. Only a question that a waiting write could affect
 * sends that write early.
 */
export class WriteBuffer {
  readonly #db: Session | undefined;
  readonly #repoId: string;
  #heldIn: RepoMemory | undefined;
  readonly #version: string | undefined;
  readonly #slots = new Map<TableName, Map<string, Slot>>();
  /** The targets of each kind of link and source. They are undefined if they have changed, and are not known. */
  readonly #links = new Map<string, string[] | undefined>();
  /** The steps of the running totals, sent or not. */
  readonly #steps = new Map<string, number>();
  readonly #unsent = new Unsent();
  readonly #changed = new Set<string>();
  /** How to undo the running command. Undefined if none is running, or if the database may have some of its work. */
  #undo: (() => void)[] | undefined;
  /** How many times a row has been changed. */
  changes = 0;
  /** The entries up to this `seq` are committed. */
  committedSeq = Infinity;
  /** The earliest time for which a timer has been set. */
  firstTimerMs = Infinity;

  /** `memory` must be of the version that `db` sees. With no `db`, whatever is not in memory throws `NOT_IN_MEMORY`. */
  constructor(db: Session | undefined, repoId: string, memory?: RepoMemory) {
    this.#db = db;
    this.#repoId = repoId;
    this.#heldIn = memory;
    this.#version = memory?.version;
  }

  /** A reader loses the memory when a commit moves it on to another version. */
  get #memory(): RepoMemory | undefined {
    return this.#heldIn?.version === this.#version ? this.#heldIn : undefined;
  }

  /** The database, for a read that no waiting write can affect. */
  get unsynced(): Session {
    if (!this.#db) throw NOT_IN_MEMORY;
    return this.#db;
  }

  /** Returns the database with every write sent to it. The running command can no longer be undone alone. */
  sendAll(): Session {
    this.#undo = undefined;
    this.#unsent.sendAll(this.unsynced, this.#repoId);
    return this.unsynced;
  }

  /** Like `sendAll`, for a read of these tables alone. */
  send(tables: readonly string[]): Session {
    if (this.#unsent.sendTables(this.unsynced, this.#repoId, tables) && this.#undo?.length) this.#undo = undefined;
    return this.unsynced;
  }

  beginCommand(): void {
    this.#undo = [];
  }

  /** Returns false if the database may have some of the command's work. The transaction must then be rolled back. */
  undoCommand(): boolean {
    for (const step of this.#undo?.reverse() ?? []) step();
    return this.#undo !== undefined;
  }

  #slotsOf(table: TableName): Map<string, Slot> {
    let slots = this.#slots.get(table);
    if (!slots) {
      slots = new Map();
      this.#slots.set(table, slots);
    }
    return slots;
  }

  /** Takes a stored row into this transaction, unless it has the row already. */
  #take(table: TableName, key: string, json: string): Slot {
    const slots = this.#slotsOf(table);
    let slot = slots.get(key);
    if (!slot) {
      const doc = json ? JSON.parse(json) : undefined;
      slot = { key, doc, stored: doc, isNew: false, sent: undefined };
      slots.set(key, slot);
    }
    return slot;
  }

  /** Returns a row if that needs no query. */
  known(table: TableName, key: string): { doc: unknown } | undefined {
    const slot = this.#slots.get(table)?.get(key);
    if (slot) return slot;
    const json = this.#memory?.row(table, key);
    return json === undefined ? undefined : this.#take(table, key, json);
  }

  /** Reads those of these rows that are not known yet, in one query. */
  async fetch(table: TableName, keys: readonly string[]): Promise<void> {
    const missing = keys.filter((key) => !this.known(table, key));
    if (missing.length === 0) return;
    const found = await this.unsynced.rows.get(this.#repoId, table, missing);
    const memory = mayBeHeld(table) ? this.#memory : undefined;
    for (const key of missing) {
      const json = found.get(key) ?? "";
      if (!this.#slotsOf(table).has(key)) memory?.noteRow(table, key, json);
      this.#take(table, key, json);
    }
  }

  async find(table: TableName, question: string, args: readonly unknown[]): Promise<unknown[]> {
    const name = `${table} ${question} ${JSON.stringify(args)}`;
    const isAsCommitted = (tables: readonly string[]): boolean => !tables.some((each) => this.#changed.has(each));
    const known = this.#memory?.answer(name);
    let rows: StoredRow[];
    if (known && isAsCommitted(known.tables)) rows = known.rows;
    else {
      const tables = this.unsynced.rows.tablesRead(table, question, args);
      rows = await this.send(tables).rows.find(this.#repoId, table, question, args);
      if (isAsCommitted(tables)) this.#memory?.noteAnswer(name, tables, rows);
    }
    return rows.map(({ key, doc }) => this.#take(table, key, doc).doc);
  }

  assumeAbsent(table: TableName, key: string): void {
    const slots = this.#slotsOf(table);
    if (slots.has(key)) return;
    slots.set(key, { key, doc: undefined, stored: undefined, isNew: true, sent: undefined });
    this.#undo?.push(() => slots.delete(key));
  }

  /** Replaces or deletes a row. Returns the document that it had, if that had been read. */
  set(table: TableName, key: string, doc: unknown): unknown {
    const slots = this.#slotsOf(table);
    const slot = slots.get(key) ?? { key, doc: UNREAD, stored: UNREAD, isNew: false, sent: undefined };
    const before = slot.doc;
    if (before === UNREAD) slots.set(key, slot);
    this.#undo?.push(() => {
      slot.doc = before;
      if (before === UNREAD) slots.delete(key);
    });
    slot.doc = doc;
    this.#unsent.addRow(table, slot);
    this.#changed.add(table);
    this.changes++;
    if (table === "timers" && doc) this.firstTimerMs = Math.min(this.firstTimerMs, (doc as Timer).due_ms);
    return before === UNREAD ? undefined : before;
  }

  #knownTargets(key: string): string[] | undefined {
    const json = this.#links.has(key) ? undefined : this.#memory?.row("links", key);
    return json ? JSON.parse(json) : this.#links.get(key);
  }

  #setTargets(key: string, targets: string[] | undefined): void {
    this.#links.set(key, targets);
    this.#undo?.push(() => this.#links.set(key, undefined));
  }

  async linked(kind: LinkKind, sources: readonly string[]): Promise<string[][]> {
    const known = sources.map((source) => this.#knownTargets(`${kind} ${source}`)?.slice());
    const unknown = sources.filter((_, at) => !known[at]);
    if (unknown.length === 0) return known as string[][];
    const found = await this.send(["links"]).rows.linked(this.#repoId, kind, unknown);
    for (const [at, targets] of found.entries()) {
      const key = `${kind} ${unknown[at]}`;
      if (!this.#links.has(key) && targets.length <= MOST_KNOWN_TARGETS)
        this.#memory?.noteRow("links", key, JSON.stringify(targets));
    }
    let next = 0;
    return known.map((targets) => targets ?? (found[next++] as string[]));
  }

  /** Notes that nothing is linked from a new id. */
  assumeUnlinked(kind: LinkKind, source: string): void {
    this.#setTargets(`${kind} ${source}`, []);
  }

  setLink(link: LinkWrite): void {
    const key = `${link.kind} ${link.source}`;
    // Every target is an id, and those sort here as they do bytewise.
    const others = this.#knownTargets(key)?.filter((target) => target !== link.target);
    const targets = others && link.isLinked ? [...others, link.target].sort() : others;
    this.#setTargets(key, targets && targets.length <= MOST_KNOWN_TARGETS ? targets : undefined);
    this.#push("links", this.#unsent.links, link);
  }

  append(entry: Entry): void {
    this.committedSeq = Math.min(this.committedSeq, entry.seq - 1);
    this.#push("entries", this.#unsent.entries, entry);
    if (this.#unsent.entries.length > MOST_UNSENT_ENTRIES) this.sendAll();
  }

  addReply(reply: ReplyWrite): void {
    this.#push("replies", this.#unsent.replies, reply);
  }

  #push<Item>(table: string, list: Item[], item: Item): void {
    list.push(item);
    this.#changed.add(table);
    this.#undo?.push(() => list.pop());
  }

  count(key: string, step: number): void {
    const add = (amount: number): void => {
      for (const steps of [this.#steps, this.#unsent.tallies]) steps.set(key, (steps.get(key) ?? 0) + amount);
    };
    add(step);
    this.#undo?.push(() => add(-step));
  }

  async tallies(): Promise<(key: string) => number> {
    const committed = this.#memory?.tallies;
    const steps = new Map(this.#steps);
    if (committed) return (key) => (committed.get(key) ?? 0) + (steps.get(key) ?? 0);
    const totals = await this.send(["tallies"]).rows.tallies(this.#repoId);
    const memory = this.#memory;
    if (memory) memory.tallies = withSteps(totals, steps, -1);
    return (key) => totals.get(key) ?? 0;
  }

  /** Drops every row that has been read, and the memory. Call it around changes that bypass this buffer. */
  forget(): void {
    this.sendAll();
    this.#slots.clear();
    this.#links.clear();
    this.#heldIn = undefined;
    this.committedSeq = 0;
    this.#changed.add("entries");
  }

  /** Whether other processes must forget what they hold of the repo, once this transaction commits. */
  get needsNewVersion(): boolean {
    return this.#steps.size > 0 || [...this.#changed].some((table) => table === "entries" || mayBeHeld(table));
  }

  /** Brings the memory up to date, once everything is committed. Returns false if that can't be done. */
  remember(): boolean {
    const memory = this.#memory;
    if (!memory || !this.needsNewVersion) return memory !== undefined;
    memory.advance(this.#changed);
    for (const [table, slots] of this.#slots)
      for (const { key, sent } of mayBeHeld(table) ? slots.values() : [])
        if (sent !== undefined) memory.noteRow(table, key, sent);
    for (const [key, targets] of this.#links) memory.noteRow("links", key, targets && JSON.stringify(targets));
    memory.tallies &&= withSteps(memory.tallies, this.#steps, 1);
    return true;
  }
}

function withSteps(
  totals: ReadonlyMap<string, number>,
  steps: ReadonlyMap<string, number>,
  sign: 1 | -1,
): Map<string, number> {
  const sums = new Map(totals);
  for (const [key, step] of steps) sums.set(key, (sums.get(key) ?? 0) + sign * step);
  return sums;
}
