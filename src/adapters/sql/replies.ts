import type { ReplyWrite, StoredReplies, StoredReply } from "../../engine/ports/storage.ts";
import { ByKeys, Insertion } from "./bulk.ts";
import type { Sql } from "./database.ts";

const SELECTION = new ByKeys("SELECT key, request, result FROM replies WHERE key");
const INSERTION = new Insertion("replies", ["key", "request", "result", "at_ms"], "ON CONFLICT DO NOTHING");

export class SqlReplies implements StoredReplies {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async get(keys: readonly string[]): Promise<Map<string, StoredReply>> {
    const rows = await SELECTION.all<StoredReply & { key: string }>(this.#sql, [], keys);
    return new Map(rows.map(({ key, request, result }) => [key, { request, result }]));
  }

  add(replies: readonly ReplyWrite[]): void {
    const rows = replies.map(({ key, request, result, atMs }) => [key, request, result, atMs]);
    INSERTION.send(this.#sql, rows);
  }

  delete(key: string): Promise<unknown> {
    return this.#sql.run("DELETE FROM replies WHERE key = ?", key);
  }

  deleteBefore(atMs: number, limit: number): Promise<unknown> {
    const oldest = "SELECT key FROM replies WHERE at_ms < ? ORDER BY at_ms LIMIT ?";
    return this.#sql.run(`DELETE FROM replies WHERE key IN (${oldest})`, atMs, limit);
  }
}
