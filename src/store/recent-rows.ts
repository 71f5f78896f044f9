import { LRUCache } from "lru-cache";

const KEPT_CHARACTERS = 1024 * 1024;
const ROW_OVERHEAD_CHARACTERS = 100;

/** A row's JSON, or "" if the table lacks it. It is kept as text, so that no two transactions share an object. */
type StoredRow = string;

/** What a transaction may use of the rows that earlier ones read or wrote. */
export interface RowMemory {
  recall(table: string, key: string): StoredRow | undefined;
  noteRead?(table: string, key: string, row: StoredRow): void;
  noteWritten?(table: string, key: string, row: StoredRow): void;
}

/**
 * The index rows that one repo's commands touched last, since the next mostly want the same. An index is a function of
 * the history, so they hold for as long as the repo's `seq` is the one that this process left.
 */
export class RecentRows implements RowMemory {
  readonly #rows = new LRUCache<string, StoredRow>({
    maxSize: KEPT_CHARACTERS,
    sizeCalculation: (row, key) => key.length + row.length + ROW_OVERHEAD_CHARACTERS,
  });
  /** Undefined while the rows may hold what is not committed. */
  #seq: number | undefined;
  /** Tells whether a command that failed had written anything. */
  writes = 0;

  /** The repo's writer has locked it, and found it at `seq`. */
  begin(seq: number): void {
    if (seq !== this.#seq) this.forget();
    this.#seq = undefined;
  }

  committed(seq: number): void {
    this.#seq = seq;
  }

  forget(): void {
    this.#rows.clear();
  }

  /** For a snapshot, which a writer may overtake at any time. */
  at(seq: number): RowMemory {
    return { recall: (table, key) => (seq === this.#seq ? this.recall(table, key) : undefined) };
  }

  recall(table: string, key: string): StoredRow | undefined {
    return this.#rows.get(`${table} ${key}`);
  }

  /** A write that was sent while the read was under way is the newer. */
  noteRead(table: string, key: string, row: StoredRow): void {
    const name = `${table} ${key}`;
    if (!this.#rows.has(name)) this.#rows.set(name, row);
  }

  noteWritten(table: string, key: string, row: StoredRow): void {
    this.writes++;
    this.#rows.set(`${table} ${key}`, row);
  }
}
