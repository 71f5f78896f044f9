import type { CommonQuestions, QuestionsOf } from "../ports/questions.ts";
import type { Table } from "../schema/table.ts";
import type { DocOf, TableName } from "../schema/tables.ts";
import { TABLES } from "../schema/tables.ts";
import type { WriteBuffer } from "./buffer.ts";

/** A transaction's view of one table. Documents are shared between commands, so never change one: `put` a new one. */
export class Rows<Doc, Questions = CommonQuestions> {
  readonly #buffer: WriteBuffer;
  readonly #name: TableName;
  readonly #table: Table<Doc>;

  constructor(name: TableName, buffer: WriteBuffer) {
    this.#name = name;
    this.#table = TABLES[name] as Table<unknown>;
    this.#buffer = buffer;
  }

  async get(key: string): Promise<Doc | undefined> {
    const known = this.#buffer.known(this.#name, key);
    if (!known) await this.prefetch([key]);
    return (known ?? this.#buffer.known(this.#name, key))?.doc as Doc | undefined;
  }

  /** Like `get`, but throws if the row is missing. Use it for keys that come from the history. */
  async need(key: string): Promise<Doc> {
    const doc = (this.#buffer.known(this.#name, key)?.doc as Doc | undefined) ?? (await this.get(key));
    if (doc === undefined) throw new Error(`The index ${this.#table.name} lacks ${key}.`);
    return doc;
  }

  /** Reads many rows in one query, so that `get` needs none for each. They may be missing. */
  prefetch(keys: readonly string[]): Promise<void> {
    return this.#buffer.fetch(this.#name, keys);
  }

  async needAll(keys: readonly string[]): Promise<Doc[]> {
    await this.prefetch(keys);
    return Promise.all(keys.map((key) => this.need(key)));
  }

  /** Asks one of the questions in `ports/questions.ts`. */
  find<Name extends keyof Questions & string>(
    question: Name,
    ...args: Extract<Questions[Name], unknown[]>
  ): Promise<Doc[]> {
    return this.#find(question, args);
  }

  /** Returns every row, sorted by key. */
  all(): Promise<Doc[]> {
    return this.#find("all", []);
  }

  #find(question: string, args: readonly unknown[]): Promise<Doc[]> {
    return this.#buffer.find(this.#name, question, args) as Promise<Doc[]>;
  }

  startingWith(prefix: string, limit: number): Promise<Doc[]> {
    return this.#find("keysBetween", [prefix, `${prefix}~`, limit]);
  }

  /**
   * Says that a row with this random key is about to be added, which saves looking for it. Returns false if the key is
   * known to be taken. If it is taken all the same, the storage runs the transaction again.
   */
  assumeNew(key: string): boolean {
    if (this.#buffer.known(this.#name, key)?.doc !== undefined) return false;
    this.#buffer.assumeAbsent(this.#name, key);
    return true;
  }

  /** In a table with a tally, an existing row must have been read first. */
  put(doc: Doc): void {
    this.#set(this.#table.key(doc), doc);
  }

  delete(key: string): void {
    this.#set(key, undefined);
  }

  #set(key: string, doc: Doc | undefined): void {
    const before = this.#buffer.set(this.#name, key, doc) as Doc | undefined;
    for (const tally of this.#table.tallies ?? []) {
      const [was, is] = [before && tally(before), doc && tally(doc)];
      if (was === is) continue;
      if (was) this.#buffer.count(was, -1);
      if (is) this.#buffer.count(is, 1);
    }
  }
}

export type RowsOf<Name extends TableName> = Rows<DocOf<Name>, QuestionsOf<Name>>;
