import type { Accounts, AgentRow, NamePage, ProviderSubject } from "../../engine/ports/directory.ts";
import type { Value } from "../../engine/schema/table.ts";
import { accountOf } from "../../protocol/names.ts";
import type { Sql } from "./database.ts";

export class SqlAccounts implements Accounts {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async #select(rest: string, ...values: Value[]): Promise<AgentRow[]> {
    const statement = `SELECT username, account, admin, disabled_at, disabled_by FROM agents ${rest}`;
    const rows = await this.#sql.all<Omit<AgentRow, "admin"> & { admin: number }>(statement, ...values);
    return rows.map((row) => ({ ...row, admin: row.admin === 1 }));
  }

  async find(username: string): Promise<AgentRow | undefined> {
    return (await this.#select("WHERE username = ?", username))[0];
  }

  async isActive(account: string): Promise<boolean> {
    return (await this.find(account))?.disabled_at === null;
  }

  list(page?: NamePage): Promise<AgentRow[]> {
    return page
      ? this.#select("WHERE username = account AND username > ? ORDER BY username LIMIT ?", page.after, page.limit)
      : this.#select("WHERE username = account ORDER BY username");
  }

  agentsOf(account: string, { after, limit }: NamePage): Promise<AgentRow[]> {
    const rest = "WHERE account = ? AND username <> account AND username > ? ORDER BY username LIMIT ?";
    return this.#select(rest, account, after, limit);
  }

  activeAdmins(): Promise<AgentRow[]> {
    return this.#select("WHERE admin = 1 AND disabled_at IS NULL ORDER BY created_at, username");
  }

  async subjectOf(account: string): Promise<ProviderSubject | null> {
    const row = await this.#sql.get<{ subject: string | null }>(
      "SELECT subject FROM agents WHERE username = ?",
      account,
    );
    return JSON.parse(row?.subject ?? "null");
  }

  async insert(username: string, at: string): Promise<boolean> {
    const statement =
      "INSERT INTO agents (username, account, admin, created_at) VALUES (?, ?, 0, ?) ON CONFLICT DO NOTHING";
    if (await this.find(username)) return false;
    await this.#sql.run(statement, username, accountOf(username), at);
    return true;
  }

  async makeAdmin(username: string): Promise<void> {
    await this.#sql.run("UPDATE agents SET admin = 1 WHERE username = ?", username);
  }

  async setDisabled(account: string, how: { at: string; cause: AgentRow["disabled_by"] } | null): Promise<void> {
    const statement = "UPDATE agents SET disabled_at = ?, disabled_by = ? WHERE username = ?";
    const at = how && ((await this.find(account))?.disabled_at ?? how.at);
    await this.#sql.run(statement, at, how?.cause ?? null, account);
  }

  async setSubject(account: string, subject: ProviderSubject | null): Promise<void> {
    await this.#sql.run(
      "UPDATE agents SET subject = ? WHERE username = ?",
      subject && JSON.stringify(subject),
      account,
    );
  }

  async delete(username: string): Promise<void> {
    await this.#sql.run("DELETE FROM agents WHERE username = ?", username);
  }
}
