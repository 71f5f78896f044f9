import type { NamePage, SignInRow, SignIns } from "../../engine/ports/directory.ts";
import type { Value } from "../../engine/schema/table.ts";
import type { Sql } from "./database.ts";
import { places } from "./database.ts";

export class SqlSignIns implements SignIns {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async #select<Doc>(nowMs: number, rest: string, ...values: Value[]): Promise<SignInRow<Doc>[]> {
    const statement = `SELECT hash, kind, name, payer, expires_ms, doc FROM sign_ins WHERE expires_ms > ? AND ${rest}`;
    const rows = await this.#sql.all<SignInRow<string>>(statement, nowMs, ...values);
    return rows.map((row) => ({ ...row, doc: JSON.parse(row.doc) }));
  }

  find<Doc>(
    nowMs: number,
    kinds: readonly SignInRow["kind"][],
    by: "hash" | "name" | "payer",
    value: string,
  ): Promise<SignInRow<Doc>[]> {
    return this.#select(nowMs, `kind IN (${places(kinds)}) AND ${by} = ?`, ...kinds, value);
  }

  invitations(nowMs: number, { after, limit }: NamePage): Promise<SignInRow[]> {
    return this.#select(nowMs, "kind = 'invitation' AND name > ? ORDER BY name LIMIT ?", after, limit);
  }

  /** Also deletes expired rows, so that the table needs no other clean-up. */
  async put(nowMs: number, row: SignInRow): Promise<void> {
    await this.#sql.run("DELETE FROM sign_ins WHERE expires_ms <= ? OR hash = ?", nowMs, row.hash);
    await this.#sql.run(
      "INSERT INTO sign_ins (hash, kind, name, payer, expires_ms, doc) VALUES (?, ?, ?, ?, ?, ?)",
      row.hash,
      row.kind,
      row.name,
      row.payer,
      row.expires_ms,
      JSON.stringify(row.doc),
    );
  }

  async delete({ hash }: SignInRow): Promise<void> {
    await this.#sql.run("DELETE FROM sign_ins WHERE hash = ?", hash);
  }

  async deleteLinksOf(username: string): Promise<void> {
    await this.#sql.run("DELETE FROM sign_ins WHERE kind IN ('link', 'invitation') AND name = ?", username);
  }

  async allowList(): Promise<string[]> {
    return (await this.#sql.all<{ entry: string }>("SELECT entry FROM allow_list")).map(({ entry }) => entry);
  }

  async setAllowList(entries: readonly string[]): Promise<void> {
    await this.#sql.run("DELETE FROM allow_list");
    for (const entry of new Set(entries)) await this.#sql.run("INSERT INTO allow_list (entry) VALUES (?)", entry);
  }

  async servedUrl(): Promise<string | undefined> {
    return (await this.#sql.get<{ url: string }>("SELECT url FROM served_at"))?.url;
  }

  async setServedUrl(url: string): Promise<void> {
    await this.#sql.run("DELETE FROM served_at");
    await this.#sql.run("INSERT INTO served_at (url) VALUES (?)", url);
  }
}
