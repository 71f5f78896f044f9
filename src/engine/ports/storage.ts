import type { Entry } from "../../protocol/nouns/entry.ts";
import type { Role } from "../../protocol/nouns/role.ts";
import type { SearchKind } from "../../protocol/operations/search.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { Stage } from "../../protocol/rules/progress.ts";
import type { LinkKind, TableName } from "../schema/tables.ts";
import type { Impacts, SearchDocument, Shown } from "../search/documents.ts";
import type { Hint } from "../search/history.ts";
import type { Directory, RepoReader } from "./directory.ts";

/** What a commit changed. Waiters and jobs use the topics to ignore commits that don't concern them. */
export interface Change {
  repoId: string;
  topics: ReadonlySet<string>;
  /** Set if another process made the commit. */
  isForeign?: true;
}

/**
 * The database that holds the histories, their indexes and the directory. Any number of processes may use it at once,
 * since its transactions alone make writes safe.
 *
 * A callback must await only its own session. It must never await git or another transaction.
 */
export interface Storage {
  /** Runs on one snapshot. */
  read<T>(work: (db: Session) => Promise<T>): Promise<T>;
  /** Like `read`, but cheaper, since it has no snapshot: each question sees what is committed when it is asked. */
  readLatest<T>(work: (db: Session) => Promise<T>): Promise<T>;
  /** Like `read`, for slow work. Where the database has a second connection, it blocks no other transaction. */
  readAtLength<T>(work: (db: Session) => Promise<T>): Promise<T>;
  /**
   * Runs `work` in one transaction, which is durable when this returns. `work` may be run again, and is
   * if the key of a new row turns out to be taken. If this fails, nothing was committed, unless `isOutcomeUnknown`.
   *
   * Writes run one at a time across all processes, and each gives the directory a new version. A write with
   * `locksItsRows` may run beside any other, and must not change accounts or tokens.
   */
  write<T>(work: (db: WritingSession) => Promise<T>, options?: { locksItsRows: boolean }): Promise<T>;
  /** Reports other processes' commits from now on. `change` is undefined when it is not known what they changed. */
  listen(onChange: (change?: Change) => void): Promise<void>;
}

/**
 * One transaction. Its calls take effect in the order in which they are made. A write that returns nothing may be
 * pipelined, in which case its error is thrown by a later call, or by the transaction.
 */
export interface Session extends Directory {
  readonly history: StoredHistory;
  readonly rows: StoredRows;
  readonly search: SearchIndex;
  readonly replies: StoredReplies;
}

export interface WritingSession extends Session {
  /** Tells other processes of a change, if and when the transaction commits. */
  announce(change: Change): void;
}

/** A page ends at `limit` items, or before the item that would take it past `bytes`. Its first item always fits. */
export interface PageBounds {
  limit: number;
  bytes: number;
}

export interface StoredPage {
  /** The items, as JSON. */
  texts: string[];
  /** Whether any item follows these. */
  more: boolean;
}

export interface StoredHistory {
  append(repoId: string, entries: readonly Entry[]): void;
  /** Oldest first. */
  after(repoId: string, which: { after: number; lane?: string; limit: number }): Promise<Entry[]>;
  /** Like `after`, and bounded in bytes too. */
  page(repoId: string, which: { after: number; lane?: string }, bounds: PageBounds): Promise<StoredPage>;
  /** Like `page`, but newest first. */
  pageBefore(repoId: string, which: { before: number; lane?: string }, bounds: PageBounds): Promise<StoredPage>;
  /** A Lane's last entries, oldest first. */
  newest(repoId: string, lane: string, bounds: PageBounds): Promise<Entry[]>;
  /** Every `ROLE` entry, oldest first. */
  roleEntries(repoId: string): Promise<Entry<"ROLE">[]>;
}

/** A row is written with its document both parsed and as JSON, since the engine has both already. */
export interface RowWrite {
  key: string;
  /** The stored document, if it is known. The adapter may then write only the columns that differ. */
  before: unknown;
  /** The new document, or undefined to delete the row. */
  after: { doc: unknown; json: string } | undefined;
  /** Set if the key must not be taken yet. */
  isNew?: boolean;
}

export interface StoredRow {
  key: string;
  /** The document, as JSON. */
  doc: string;
}

export interface LinkWrite {
  kind: LinkKind;
  source: string;
  target: string;
  isLinked: boolean;
}

/** The tables of `schema/`, each row of which is one JSON document in one repo. */
export interface StoredRows {
  /** Returns the documents of those keys that have one, as JSON. */
  get(repoId: string, table: TableName, keys: readonly string[]): Promise<Map<string, string>>;
  /** Answers one of the table's questions; see `questions.ts`. */
  find(repoId: string, table: TableName, question: string, args: readonly unknown[]): Promise<StoredRow[]>;
  /** Names all that the answer to a question depends on: tables, `links` and `tallies`. */
  tablesRead(table: TableName, question: string, args: readonly unknown[]): readonly string[];
  /** Answers a question whose last argument is a limit. `args` leaves that one out. */
  findPage(
    repoId: string,
    table: TableName,
    question: string,
    args: readonly unknown[],
    bounds: PageBounds,
  ): Promise<StoredPage>;
  /** No two of the rows have the same key. */
  write(repoId: string, table: TableName, rows: readonly RowWrite[]): void;

  /** Returns for each source the targets that are linked from it, in bytewise order. */
  linked(repoId: string, kind: LinkKind, sources: readonly string[]): Promise<string[][]>;
  /** Links and unlinks, in order. Linking twice is the same as linking once. */
  writeLinks(repoId: string, links: readonly LinkWrite[]): void;

  tallies(repoId: string): Promise<Map<string, number>>;
  addToTallies(repoId: string, steps: readonly [key: string, step: number][]): void;

  /** The highest Role that the account, or a managed agent of its, is granted in the whole repo. */
  highestRole(repoId: string, account: string): Promise<Role | null>;
  /** For each of these Lanes, how many tasks in it or below it are at each stage. The root Lane's own are left out. */
  stagesIn(repoId: string, lanes: readonly string[]): Promise<{ lane: string; stage: Stage; tasks: number }[]>;
  /** The ROLLs with reverts that have yet to land, oldest first, and how many each has. */
  openIncidents(repoId: string, limit: number): Promise<{ incident: string; total: number }[]>;
  /** Deletes everything that a replay rebuilds: the indexes, links and tallies, and the timers that entries set. */
  clearIndexes(repoId: string): Promise<void>;
}

/** The repos to search. No other repo affects a score. */
export interface SearchScope {
  repoId?: string;
  reader?: RepoReader;
}

export interface SearchQuery {
  scope: SearchScope;
  query: string;
  kinds?: readonly SearchKind[];
  limit: number;
  /** Leaves out documents that match fewer of the query's terms than this, unless they match all of them. */
  leastTerms?: number;
  /** What the history of the scope's one repo says for its files, by their paths. */
  hints?: ReadonlyMap<string, Hint>;
}

export interface SearchHit extends Shown {
  repo: string;
}

export interface SearchIndex {
  /** Returns the best matches. The order is stable, so a higher limit only adds results at the end. */
  find(query: SearchQuery): Promise<SearchHit[]>;
  shown(repoId: string, documentId: number): Promise<Shown | undefined>;
  /** Returns the terms that came from the file's own text when the document was last written. */
  words(repoId: string, documentId: number): Promise<Impacts>;
  /** Adds or replaces `documents`, and removes the documents with the ids in `goneIds`. */
  write(repoId: string, documents: readonly SearchDocument[], goneIds?: readonly number[]): Promise<void>;
  clear(repoId: string): Promise<void>;
}

export interface StoredReply {
  /** A digest of the request that it answered. */
  request: string;
  result: string;
}

export interface ReplyWrite extends StoredReply {
  key: string;
  atMs: number;
}

/** The stored results of requests that had an idempotency key. */
export interface StoredReplies {
  get(keys: readonly string[]): Promise<Map<string, StoredReply>>;
  /** Skips a key that has a reply already. */
  add(replies: readonly ReplyWrite[]): void;
  delete(key: string): Promise<unknown>;
  /** Deletes the oldest first. */
  deleteBefore(atMs: number, limit: number): Promise<unknown>;
}

/**
 * Whether a failed write may still have been committed. If so, the caller must not delete anything that it refers to.
 */
export function isOutcomeUnknown(error: unknown): boolean {
  return error instanceof Refusal && error.code === "outcome_unknown";
}
