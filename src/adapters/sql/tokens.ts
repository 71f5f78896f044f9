import { hash } from "node:crypto";
import type { Bearer, NamePage, Tokens } from "../../engine/ports/directory.ts";
import { limitsView } from "../../engine/ports/directory.ts";
import type { Value } from "../../engine/schema/table.ts";
import { accountOf } from "../../protocol/names.ts";
import type { Token } from "../../protocol/operations/identity.ts";
import type { TokenLimits } from "../../protocol/rules/token-limits.ts";
import type { Sql } from "./database.ts";

function limitsIn(json: string | null): TokenLimits | undefined {
  return json === null ? undefined : JSON.parse(json);
}

export class SqlTokens implements Tokens {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async #select(rest: string, ...values: Value[]): Promise<Token[]> {
    const statement = `SELECT id, agent, name, created_at, expires_at, revoked_at, browser, limits FROM tokens ${rest}`;
    const rows = await this.#sql.all<
      Omit<Token, "repos" | "max_role" | "browser"> & Record<"browser" | "limits", string | null>
    >(statement, ...values);
    return rows.map(({ limits, browser, ...row }) => ({
      ...row,
      name: JSON.parse(row.name),
      ...(browser && { browser }),
      ...limitsView(limitsIn(limits)),
    }));
  }

  async withSecret(secret: string): Promise<Bearer | undefined> {
    const row = await this.#sql.get<Omit<Bearer, "limits"> & { limits: string | null }>(
      `SELECT id, agent, expires_at, revoked_at, limits, admin, disabled_at
     FROM tokens JOIN agents ON username = tokens.account WHERE hash = ?`,
      hash("sha256", secret),
    );
    return row && { ...row, limits: limitsIn(row.limits) };
  }

  ofAccount(account: string, { after, limit }: NamePage): Promise<Token[]> {
    return this.#select("WHERE account = ? AND id > ? ORDER BY id LIMIT ?", account, after, limit);
  }

  withIdPrefix(prefix: string, limit: number): Promise<Token[]> {
    return this.#select("WHERE id >= ? AND id < ? ORDER BY id LIMIT ?", prefix, `${prefix}~`, limit);
  }

  async revokedSince(at: string): Promise<string[]> {
    const rows = await this.#sql.all<{ id: string }>("SELECT id FROM tokens WHERE revoked_at >= ?", at);
    return rows.map(({ id }) => id);
  }

  async insert(token: Token, secretHash: string, limits?: TokenLimits): Promise<void> {
    await this.#sql.run(
      "INSERT INTO tokens (id, hash, agent, account, name, created_at, expires_at, browser, limits) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
      token.id,
      secretHash,
      token.agent,
      accountOf(token.agent),
      JSON.stringify(token.name),
      token.created_at,
      token.expires_at,
      token.browser ?? null,
      limits ? JSON.stringify(limits) : null,
    );
  }

  async revoke(id: string, at: string): Promise<void> {
    await this.#sql.run("UPDATE tokens SET revoked_at = ? WHERE id = ?", at, id);
  }

  async revokeAll(of: "agent" | "account", name: string, at: string): Promise<number> {
    const live = `account = ? AND ${of} = ? AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > ?)`;
    const values = [accountOf(name), name, at];
    const found = await this.#sql.get<{ total: number }>(
      `SELECT COUNT(*) AS total FROM tokens WHERE ${live}`,
      ...values,
    );
    await this.#sql.run(`UPDATE tokens SET revoked_at = ? WHERE ${live}`, at, ...values);
    return found?.total ?? 0;
  }
}
