import { LRUCache } from "lru-cache";
import type { StoredRow } from "../ports/storage.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import type { TableName } from "../schema/tables.ts";
import { TABLES } from "../schema/tables.ts";
import { RecentRows } from "./recent-rows.ts";

const ANSWER_CHARACTERS = 2 * 1024 * 1024;
/** A long text is seldom read twice, and would push out hundreds of rows that are. */
const LONGEST_CHARACTERS = 64 * 1024;
const OVERHEAD_CHARACTERS = 100;

/**
 * These tables are always read from the database, so writing them leaves the repo's version as it is. Background work
 * and agents' logs can then be written by any process, without making the others forget what they hold.
 */
const NEVER_HELD: readonly TableName[] = ["cursors", "rungWrites", "output", "graphNodes", "graphClues", "graphStale"];

export function mayBeHeld(table: string): boolean {
  return table === "links" || (table in TABLES && !NEVER_HELD.includes(table as TableName));
}

export interface Answer {
  rows: StoredRow[];
  /** The tables that the question reads. */
  tables: readonly string[];
  /** How many commits this memory had seen when the question was asked. */
  commits: number;
}

/**
 * What this process knows of one repo, as of one version: the rows that it used last, and the answers to its recent
 * questions. Rows are held as JSON, so that no two transactions share an object.
 */
export class RepoMemory {
  repo: RepoRow;
  version: string;
  /** The running totals, once they have been read. */
  tallies: ReadonlyMap<string, number> | undefined;
  /** No timer is due before this. A write to the directory may set timers, so it holds for one version of that. */
  firstTimer: { atMs: number; directoryVersion: string } | undefined;
  /** Starts every version that is written from this memory. It is random, so that no other process can repeat one. */
  readonly #prefix = `${Math.random().toString(36).slice(2)}-`;
  #commits = 0;
  /** For each table, the last of those commits that changed it. */
  readonly #changedAt = new Map<string, number>();
  readonly #rows = new RecentRows();
  readonly #answers = new LRUCache<string, Answer>({
    maxSize: ANSWER_CHARACTERS,
    maxEntrySize: LONGEST_CHARACTERS,
    sizeCalculation: ({ rows }, key) =>
      rows.reduce((sum, { doc }) => sum + doc.length, key.length + OVERHEAD_CHARACTERS),
  });

  constructor(repo: RepoRow, version: string) {
    this.repo = repo;
    this.version = version;
  }

  get nextVersion(): string {
    return this.#prefix + this.#commits;
  }

  /**
   * Whether a repo that was seen at `version` had been changed by this process alone. The version may be an older or a
   * newer one than this memory's, since the reading can cross a commit.
   */
  covers(version: string | undefined): boolean {
    return version === this.version || version?.startsWith(this.#prefix) === true;
  }

  /** Moves on to `nextVersion`, which has been committed. The caller then notes the rows that changed. */
  advance(changedTables: Iterable<string>): void {
    this.version = this.nextVersion;
    this.#commits++;
    for (const table of changedTables) this.#changedAt.set(table, this.#commits);
  }

  /** Returns a row's JSON, or "" if the table is known to lack it. */
  row(table: string, key: string): string | undefined {
    return this.#rows.get(table, key);
  }

  /** With no `json`, forgets the row. */
  noteRow(table: string, key: string, json: string | undefined): void {
    this.#rows.set(table, key, json && json.length > LONGEST_CHARACTERS ? undefined : json);
  }

  answer(question: string): Answer | undefined {
    const answer = this.#answers.get(question);
    return answer?.tables.every((table) => (this.#changedAt.get(table) ?? 0) <= answer.commits) ? answer : undefined;
  }

  noteAnswer(question: string, tables: readonly string[], rows: StoredRow[]): void {
    // Timers are also set by writes to the directory, which leave the repo's version as it is.
    if (tables.every((table) => mayBeHeld(table) && table !== "timers"))
      this.#answers.set(question, { rows, tables, commits: this.#commits });
  }
}
