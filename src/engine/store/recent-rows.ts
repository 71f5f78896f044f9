const GENERATION_CHARACTERS = 6 * 1024 * 1024;
const ROW_OVERHEAD_CHARACTERS = 100;

type Generation = Map<string, Map<string, string>>;

/**
 * Holds the JSON of the rows that were used last, by table and key. When the newer of two generations is full, the older
 * is dropped. That is cheaper than a list in order of use, which every command would change dozens of times.
 */
export class RecentRows {
  #newer: Generation = new Map();
  #older: Generation = new Map();
  #characters = 0;

  get(table: string, key: string): string | undefined {
    const json = this.#newer.get(table)?.get(key);
    if (json !== undefined) return json;
    const old = this.#older.get(table)?.get(key);
    if (old !== undefined) this.set(table, key, old);
    return old;
  }

  /** With no `json`, forgets the row. */
  set(table: string, key: string, json: string | undefined): void {
    if (this.#characters > GENERATION_CHARACTERS)
      [this.#older, this.#newer, this.#characters] = [this.#newer, new Map(), 0];
    this.#older.get(table)?.delete(key);
    const rows = this.#newer.get(table) ?? new Map<string, string>();
    this.#newer.set(table, rows);
    const before = rows.get(key);
    if (before !== undefined) this.#characters -= before.length + key.length + ROW_OVERHEAD_CHARACTERS;
    if (json === undefined) return void rows.delete(key);
    this.#characters += json.length + key.length + ROW_OVERHEAD_CHARACTERS;
    rows.set(key, json);
  }
}
