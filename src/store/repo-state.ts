import { createHash } from "node:crypto";
import { accountOf, isManaged } from "../protocol/names.ts";
import type { Entry } from "../protocol/nouns/entry.ts";
import type { Policy } from "../protocol/nouns/policy.ts";
import { ROLES, type Role } from "../protocol/nouns/role.ts";
import { roleOf } from "../protocol/rules/access.ts";
import { runAhead, type Sql } from "./database.ts";
import type { RowMemory } from "./recent-rows.ts";
import type { RepoRow } from "./repos.ts";
import { Rows, type Table } from "./rows.ts";
import { INDEXES, TABLES } from "./tables.ts";

type Tables = typeof TABLES;
type DocOf<Name extends keyof Tables> = Tables[Name] extends Table<infer Doc> ? Doc : never;

/**
 * `waits`: from an Ask or task to those that depend on it. `contests`, `resolves`: from a path to tasks with a conflict there.
 * `describes`: from a rung's path to the onboarding Asks for it.
 * `imported`: from a key in a backlog to the tasks that were imported under it.
 * `may_push`: from an account to the Changesets for which it, or a managed agent of its, holds a merge grant.
 */
export type LinkKind = "waits" | "contests" | "resolves" | "describes" | "imported" | "may_push";

const LONGEST_SOURCE_BYTES = 1_000;

/** A path can be longer than PostgreSQL will index. */
function sourceKey(source: string): string {
  return Buffer.byteLength(source) > LONGEST_SOURCE_BYTES ? createHash("sha256").update(source).digest("hex") : source;
}

/** A Role is a function of a repo's settings, so what is known under their `seq` never goes stale. */
export interface RoleCache {
  get(key: string): { role: Role | null } | undefined;
  set(key: string, value: { role: Role | null }): unknown;
}

/** What a process knows from earlier transactions. */
export interface Memory {
  roles?: RoleCache;
  rows?: RowMemory;
}

/** One repo, as one transaction sees it. */
export class RepoState {
  readonly sql: Sql;
  repo: RepoRow;
  /** What this transaction changed, for those who wait. */
  readonly topics = new Set<string>();
  /** The Agents whose Trust this transaction changed. */
  readonly trustChanged = new Set<string>();
  /** The Lanes whose status may have changed with that of a task. */
  readonly workChanged = new Set<string>();
  readonly #open = new Map<string, Rows<unknown>>();
  readonly #tallies = new Map<string, number>();
  /** False where this transaction may hold changes that will be rolled back. */
  protected readonly isCommitted: boolean = true;
  readonly #roles: RoleCache = new Map();
  readonly #committedRoles: RoleCache | undefined;
  readonly #recentRows: RowMemory | undefined;

  constructor(sql: Sql, repo: RepoRow, memory?: Memory) {
    this.#committedRoles = memory?.roles;
    this.#recentRows = memory?.rows;
    this.sql = sql;
    this.repo = repo;
  }

  get policy(): Policy {
    return this.repo.settings.policy;
  }

  rows<Name extends keyof Tables>(name: Name): Rows<DocOf<Name>> {
    let rows = this.#open.get(name);
    if (!rows) {
      const memory = name in INDEXES ? this.#recentRows : undefined;
      const place = { sql: this.sql, repoId: this.repo.id, tallies: this.#tallies, memory };
      rows = new Rows(TABLES[name] as Table<unknown>, place);
      this.#open.set(name, rows);
    }
    return rows as Rows<DocOf<Name>>;
  }

  get asks(): Rows<DocOf<"asks">> {
    return this.rows("asks");
  }

  get tasks(): Rows<DocOf<"tasks">> {
    return this.rows("tasks");
  }

  get lanes(): Rows<DocOf<"lanes">> {
    return this.rows("lanes");
  }

  get changesets(): Rows<DocOf<"changesets">> {
    return this.rows("changesets");
  }

  async roleOf(agent: string): Promise<Role | null> {
    const key = `${this.repo.id} ${this.repo.settings.seq} ${agent}`;
    const known = this.#roles.get(key) ?? this.#committedRoles?.get(key);
    if (known) return known.role;
    const grants = this.rows("grants");
    const own = isManaged(agent) ? await grants.get(agent) : undefined;
    await grants.flush();
    const best = await this.sql.get<{ level: number | null }>(
      "SELECT MAX(level) AS level FROM grants WHERE account = ? AND repo_id = ?",
      accountOf(agent),
      this.repo.id,
    );
    const role = roleOf(
      agent,
      { own: own?.role ?? null, family: ROLES[best?.level ?? -1] ?? null },
      this.policy.visibility,
    );
    (this.isCommitted && this.#committedRoles ? this.#committedRoles : this.#roles).set(key, { role });
    return role;
  }

  /** Entries after a `seq`, oldest first. */
  entries({ after, lane, limit }: { after: number; lane?: string; limit: number }): Promise<Entry[]> {
    return lane === undefined
      ? this.#entries("AND seq > ? ORDER BY seq LIMIT ?", after, limit)
      : this.#entries("AND lane = ? AND seq > ? ORDER BY seq LIMIT ?", lane, after, limit);
  }

  async newestEntries(lane: string, limit: number): Promise<Entry[]> {
    return (await this.#entries("AND lane = ? ORDER BY seq DESC LIMIT ?", lane, limit)).reverse();
  }

  async #entries(rest: string, ...values: (string | number)[]): Promise<Entry[]> {
    const rows = await this.sql.all<{ entry: string }>(
      `SELECT entry FROM entries WHERE repo_id = ? ${rest}`,
      this.repo.id,
      ...values,
    );
    return rows.map(({ entry }) => JSON.parse(entry));
  }

  async linked(kind: LinkKind, source: string): Promise<string[]> {
    const statement = "SELECT target FROM links WHERE repo_id = ? AND kind = ? AND source = ? ORDER BY target";
    return (await this.sql.all<{ target: string }>(statement, this.repo.id, kind, sourceKey(source))).map(
      ({ target }) => target,
    );
  }

  async link(kind: LinkKind, source: string, target: string): Promise<void> {
    await runAhead(
      this.sql,
      "INSERT INTO links (repo_id, kind, source, target) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
      this.repo.id,
      kind,
      sourceKey(source),
      target,
    );
  }

  async unlink(kind: LinkKind, source: string, target: string): Promise<void> {
    await runAhead(
      this.sql,
      "DELETE FROM links WHERE repo_id = ? AND kind = ? AND source = ? AND target = ?",
      this.repo.id,
      kind,
      sourceKey(source),
      target,
    );
  }

  /** Adds to a running total that no table keeps. */
  count(key: string, step: number): void {
    this.#tallies.set(key, (this.#tallies.get(key) ?? 0) + step);
  }

  /** The running totals that tables keep; see `Table.tally`. */
  async tallies(): Promise<(key: string) => number> {
    await this.flush();
    const rows = await this.sql.all<{ key: string; total: number }>(
      "SELECT key, total FROM tallies WHERE repo_id = ?",
      this.repo.id,
    );
    const totals = new Map(rows.map(({ key, total }) => [key, total]));
    return (key) => totals.get(key) ?? 0;
  }

  async flush(): Promise<void> {
    for (const rows of this.#open.values()) await rows.flush();
    for (const [key, step] of this.#tallies) {
      if (step === 0) continue;
      await runAhead(
        this.sql,
        "INSERT INTO tallies (repo_id, key, total) VALUES (?, ?, ?) ON CONFLICT (repo_id, key) DO UPDATE SET total = tallies.total + excluded.total",
        this.repo.id,
        key,
        step,
      );
    }
    this.#tallies.clear();
  }
}
