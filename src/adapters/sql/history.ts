import type { PageBounds, StoredHistory, StoredPage } from "../../engine/ports/storage.ts";
import type { Value } from "../../engine/schema/table.ts";
import { ROOT_LANE } from "../../protocol/names.ts";
import type { Entry } from "../../protocol/nouns/entry.ts";
import { Insertion } from "./bulk.ts";
import type { Sql } from "./database.ts";
import { selectPage } from "./pages.ts";

const INSERTION = new Insertion("entries", ["repo_id", "seq", "lane", "entry"]);

export class SqlHistory implements StoredHistory {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async #select(repoId: string, rest: string, ...values: Value[]): Promise<Entry[]> {
    const rows = await this.#sql.all<{ entry: string }>(
      `SELECT entry FROM entries WHERE repo_id = ? ${rest}`,
      repoId,
      ...values,
    );
    return rows.map(({ entry }) => JSON.parse(entry));
  }

  append(repoId: string, entries: readonly Entry[]): void {
    const rows = entries.map((entry) => [repoId, entry.seq, entry.lane, JSON.stringify(entry)]);
    INSERTION.send(this.#sql, rows);
  }

  after(repoId: string, { after, lane, limit }: { after: number; lane?: string; limit: number }): Promise<Entry[]> {
    return lane === undefined
      ? this.#select(repoId, "AND seq > ? ORDER BY seq LIMIT ?", after, limit)
      : this.#select(repoId, "AND lane = ? AND seq > ? ORDER BY seq LIMIT ?", lane, after, limit);
  }

  #page(repoId: string, bounds: PageBounds, rest: string, ...values: Value[]): Promise<StoredPage> {
    const from = `entries WHERE repo_id = ? ${rest} LIMIT ?`;
    return selectPage(this.#sql, { column: "entry", from, values: [repoId, ...values] }, bounds);
  }

  page(repoId: string, { after, lane }: { after: number; lane?: string }, bounds: PageBounds): Promise<StoredPage> {
    return lane === undefined
      ? this.#page(repoId, bounds, "AND seq > ? ORDER BY seq", after)
      : this.#page(repoId, bounds, "AND lane = ? AND seq > ? ORDER BY seq", lane, after);
  }

  pageBefore(
    repoId: string,
    { before, lane }: { before: number; lane?: string },
    bounds: PageBounds,
  ): Promise<StoredPage> {
    return lane === undefined
      ? this.#page(repoId, bounds, "AND seq < ? ORDER BY seq DESC", before)
      : this.#page(repoId, bounds, "AND lane = ? AND seq < ? ORDER BY seq DESC", lane, before);
  }

  async newest(repoId: string, lane: string, bounds: PageBounds): Promise<Entry[]> {
    const { texts } = await this.#page(repoId, bounds, "AND lane = ? ORDER BY seq DESC", lane);
    return texts.reverse().map((text) => JSON.parse(text));
  }

  async roleEntries(repoId: string): Promise<Entry<"ROLE">[]> {
    const likely = await this.#select(
      repoId,
      "AND lane = ? AND entry LIKE ? ORDER BY seq",
      ROOT_LANE,
      '%"type":"ROLE"%',
    );
    return likely.filter((entry) => entry.type === "ROLE");
  }
}
