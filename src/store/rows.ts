import { runAhead, type Sql, type Value } from "./database.ts";
import type { RowMemory } from "./recent-rows.ts";

/** A table of JSON documents, each in one repo. */
export interface Table<Doc> {
  name: string;
  key(doc: Doc): string;
  /** Copies of what queries filter and sort on. */
  columns: Record<string, (doc: Doc) => Value>;
  /** The running total that a document counts towards, so that counting never scans. */
  tally?: (doc: Doc) => string | undefined;
}

/** Names the type of a table's documents, so that its key and columns need not. */
export function table<Doc>(definition: Table<Doc>): Table<Doc> {
  return definition;
}

/** A table's SQL. Each text is made once, since the databases find their prepared statements by it. */
class Statements<Doc> {
  static readonly #made = new Map<Table<never>, unknown>();

  readonly columns: [name: string, of: (doc: Doc) => Value][];
  readonly get: string;
  readonly upsert: string;
  readonly delete: string;
  readonly #name: string;
  readonly #updates = new Map<string, string>();

  private constructor({ name, columns }: Table<Doc>) {
    const names = [...Object.keys(columns), "doc"];
    this.#name = name;
    this.columns = Object.entries(columns);
    this.get = `SELECT doc FROM ${name} WHERE repo_id = ? AND key = ?`;
    this.delete = `DELETE FROM ${name} WHERE repo_id = ? AND key = ?`;
    this.upsert = `INSERT INTO ${name} (repo_id, key, ${names.join(", ")}) VALUES (?, ?, ${names.map(() => "?").join(", ")})
      ON CONFLICT (repo_id, key) DO UPDATE SET ${names.map((column) => `${column} = excluded.${column}`).join(", ")}`;
  }

  static of<Doc>(table: Table<Doc>): Statements<Doc> {
    if (!Statements.#made.has(table)) Statements.#made.set(table, new Statements(table));
    return Statements.#made.get(table) as Statements<Doc>;
  }

  update(columns: string[]): string {
    const key = columns.join();
    if (!this.#updates.has(key)) {
      const settings = [...columns, "doc"].map((column) => `${column} = ?`).join(", ");
      this.#updates.set(key, `UPDATE ${this.#name} SET ${settings} WHERE repo_id = ? AND key = ?`);
    }
    return this.#updates.get(key) as string;
  }
}

interface Place {
  sql: Sql;
  repoId: string;
  tallies: Map<string, number>;
  memory: RowMemory | undefined;
}

/**
 * One command's view of a table. Each row is read at most once and written at most once, however many entries touch it.
 * Documents are never changed in place: `put` a new one.
 */
export class Rows<Doc> {
  readonly #sql: Sql;
  readonly #repoId: string;
  readonly #table: Table<Doc>;
  readonly #tallies: Map<string, number>;
  readonly #memory: RowMemory | undefined;
  readonly #known = new Map<string, Doc | undefined>();
  /** For each row to write, what the table holds now, if that is known. */
  readonly #dirty = new Map<string, Doc | undefined>();

  constructor(table: Table<Doc>, { sql, repoId, tallies, memory }: Place) {
    this.#table = table;
    this.#sql = sql;
    this.#repoId = repoId;
    this.#tallies = tallies;
    this.#memory = memory;
  }

  async get(key: string): Promise<Doc | undefined> {
    if (!this.#known.has(key)) {
      const text = this.#memory?.recall(this.#table.name, key) ?? (await this.#read(key));
      if (!this.#known.has(key)) this.#known.set(key, text ? JSON.parse(text) : undefined);
    }
    return this.#known.get(key);
  }

  async #read(key: string): Promise<string> {
    const found = await this.#sql.get<{ doc: string }>(Statements.of(this.#table).get, this.#repoId, key);
    const text = found?.doc ?? "";
    if (!this.#known.has(key)) this.#memory?.noteRead?.(this.#table.name, key, text);
    return text;
  }

  /** For a key that the history itself supplied. */
  async need(key: string): Promise<Doc> {
    const doc = await this.get(key);
    if (doc === undefined) throw new Error(`The index ${this.#table.name} lacks ${key}.`);
    return doc;
  }

  /** Asks for them together, which spares a database across a network a round trip for each. */
  needAll(keys: readonly string[]): Promise<Doc[]> {
    return Promise.all(keys.map((key) => this.need(key)));
  }

  /** `rest` follows `WHERE repo_id = ?`, and may filter, sort and limit. */
  async select(rest: string, ...values: Value[]): Promise<Doc[]> {
    await this.flush();
    const statement = `SELECT key, doc FROM ${this.#table.name} WHERE repo_id = ? ${rest}`;
    const rows = await this.#sql.all<{ key: string; doc: string }>(statement, this.#repoId, ...values);
    return rows.map(({ key, doc }) => {
      const value: Doc = this.#known.get(key) ?? JSON.parse(doc);
      this.#known.set(key, value);
      return value;
    });
  }

  startingWith(prefix: string, limit: number): Promise<Doc[]> {
    return this.select("AND key >= ? AND key < ? ORDER BY key LIMIT ?", prefix, `${prefix}~`, limit);
  }

  /** In a table with a tally, an existing row must have been read first. */
  put(doc: Doc): void {
    this.#set(this.#table.key(doc), doc);
  }

  delete(key: string): void {
    this.#set(key, undefined);
  }

  #set(key: string, doc: Doc | undefined): void {
    this.#count(this.#known.get(key), -1);
    this.#count(doc, 1);
    if (!this.#dirty.has(key)) this.#dirty.set(key, this.#known.get(key));
    this.#known.set(key, doc);
  }

  #count(doc: Doc | undefined, step: number): void {
    const tally = doc && this.#table.tally?.(doc);
    if (tally) this.#tallies.set(tally, (this.#tallies.get(tally) ?? 0) + step);
  }

  async flush(): Promise<void> {
    for (const [key, stored] of this.#dirty) await this.#write(key, stored, this.#known.get(key));
    this.#dirty.clear();
  }

  #write(key: string, stored: Doc | undefined, doc: Doc | undefined): Promise<unknown> {
    const statements = Statements.of(this.#table);
    const text = doc === undefined ? "" : JSON.stringify(doc);
    this.#memory?.noteWritten?.(this.#table.name, key, text);
    if (doc === undefined) return runAhead(this.#sql, statements.delete, this.#repoId, key);
    const { columns } = statements;
    if (stored === undefined)
      return runAhead(this.#sql, statements.upsert, this.#repoId, key, ...columns.map(([, of]) => of(doc)), text);
    // Setting a column rewrites every index on it, even to the value that it had.
    const changed = columns.filter(([, of]) => of(doc) !== of(stored));
    const update = statements.update(changed.map(([column]) => column));
    return runAhead(this.#sql, update, ...changed.map(([, of]) => of(doc)), text, this.#repoId, key);
  }
}
