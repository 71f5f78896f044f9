import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import type {
  NamePage,
  RepoReader,
  Repos,
  UndoneWork,
  VersionedRepo,
  Watcher,
  WorkKind,
} from "../../engine/ports/directory.ts";
import type { RepoRow, Settings } from "../../engine/schema/repo-row.ts";
import type { Value } from "../../engine/schema/table.ts";
import type { ShardRecord } from "../../engine/schema/working-tables.ts";
import { accountOf } from "../../protocol/names.ts";
import { applyPolicyChange, DEFAULT_POLICY, policyDifference } from "../../protocol/nouns/policy.ts";
import { ROLES } from "../../protocol/nouns/role.ts";
import type { Dialect } from "./database.ts";
import { places, runAhead, type Sql } from "./database.ts";
import { REPO_TABLE_NAMES } from "./table-names.ts";
import { selectUndoneWork } from "./undone-work.ts";

const CACHED_SETTINGS_CHARACTERS = 256 * 1024;

/** Only the Policy's differences from the defaults are stored, so a key that is added later gets its default. */
function encode(settings: Settings): string {
  return JSON.stringify({ ...settings, policy: policyDifference(DEFAULT_POLICY, settings.policy) });
}

/** Caches parsed settings. Every command reads its repo's settings several times, and they seldom change. */
const decoded = new LRUCache<string, Settings>({
  maxSize: CACHED_SETTINGS_CHARACTERS,
  sizeCalculation: (_, text) => text.length,
  memoMethod(text) {
    const stored = JSON.parse(text);
    return { ...stored, policy: applyPolicyChange(DEFAULT_POLICY, stored.policy) };
  },
});

type StoredRepo = Omit<RepoRow, "settings"> & { settings: string };

const COLUMNS = "id, slug, folder, default_branch, created_at, seq, published_seq, settings";
/** The table has no row until the directory is first written. */
const DIRECTORY_VERSION = "COALESCE((SELECT version FROM directory_version WHERE id = 1), '')";
const WITH_VERSION = `SELECT ${COLUMNS}, version, ${DIRECTORY_VERSION} AS directory FROM repos WHERE id = ?`;

function repoOf({ id, slug, folder, default_branch, created_at, seq, published_seq, settings }: StoredRepo): RepoRow {
  return { id, slug, folder, default_branch, created_at, seq, published_seq, settings: decoded.memo(settings) };
}

export async function selectRepos(sql: Sql, rest: string, ...values: Value[]): Promise<RepoRow[]> {
  return (await sql.all<StoredRepo>(`SELECT ${COLUMNS} FROM repos ${rest}`, ...values)).map(repoOf);
}

export function newDirectoryVersion(sql: Sql, version: string = randomUUID()): void {
  const statement = `INSERT INTO directory_version (id, version) VALUES (1, ?)
    ON CONFLICT (id) DO UPDATE SET version = excluded.version`;
  runAhead(sql, statement, version);
}

/** A condition on the table `repos`, and its values. */
export function readableCondition({ account, only }: RepoReader): [where: string, ...values: Value[]] {
  const covered = only ? ` AND id IN (${places(only)})` : "";
  return [`(public = 1 OR id IN (SELECT repo_id FROM grants WHERE account = ?))${covered}`, account, ...(only ?? [])];
}

function watchedCondition({ agent, orVoting }: Watcher): [and: string, ...values: Value[]] {
  const watched = "id IN (SELECT repo_id FROM watches WHERE key = ?)";
  if (!orVoting) return [`AND ${watched}`, agent];
  // In a vote's JSON, the electorate comes just before the deadline, and there is no tab. A tab stands for the name, since
  // a pattern that held the name could be longer than Cloudflare's SQLite allows.
  const isVoter = `replace(doc, ?, '\t') LIKE '%"electorate":[%\t%],"deadline"%'`;
  const voting = `EXISTS (SELECT 1 FROM votes WHERE repo_id = repos.id AND state = 'open' AND ${isVoter})`;
  return [`AND (${watched} OR ${voting})`, agent, `"${agent}"`];
}

export class SqlRepos implements Repos {
  readonly #sql: Sql;
  readonly #dialect: Dialect;

  constructor(sql: Sql, dialect: Dialect) {
    this.#sql = sql;
    this.#dialect = dialect;
  }

  #where(condition: string, ...values: Value[]): Promise<RepoRow[]> {
    return selectRepos(this.#sql, `WHERE ${condition} ORDER BY slug_key`, ...values);
  }

  async withId(id: string): Promise<RepoRow | undefined> {
    return (await selectRepos(this.#sql, "WHERE id = ?", id))[0];
  }

  async #versioned(statement: string, id: string): Promise<VersionedRepo | undefined> {
    const row = await this.#sql.get<StoredRepo & { version: string; directory: string }>(statement, id);
    return row && { repo: repoOf(row), version: row.version, directoryVersion: row.directory };
  }

  withVersion(id: string): Promise<VersionedRepo | undefined> {
    return this.#versioned(WITH_VERSION, id);
  }

  lock(id: string): Promise<VersionedRepo | undefined> {
    return this.#versioned(`${WITH_VERSION} ${this.#dialect.forUpdate}`, id);
  }

  async versions(ids: readonly string[]): Promise<{ directory: string; repos: Map<string, string> }> {
    const ofRepos = ids.length > 0 ? `UNION ALL SELECT id, version FROM repos WHERE id IN (${places(ids)})` : "";
    const statement = `SELECT '' AS id, ${DIRECTORY_VERSION} AS version ${ofRepos}`;
    const rows = await this.#sql.all<{ id: string; version: string }>(statement, ...ids);
    const repos = new Map(rows.map(({ id, version }) => [id, version]));
    const directory = repos.get("") as string;
    repos.delete("");
    return { directory, repos };
  }

  async withSlug(slug: string): Promise<{ repo: RepoRow; shard?: ShardRecord } | undefined> {
    const key = slug.toLowerCase();
    const [repo] = await selectRepos(this.#sql, "WHERE slug_key = ?", key);
    if (repo) return { repo };
    const shard = await this.#sql.get<{ repo_id: string; doc: string }>(
      "SELECT repo_id, doc FROM shards WHERE key = ?",
      key,
    );
    const root = shard && (await this.withId(shard.repo_id));
    return shard && root && { repo: root, shard: JSON.parse(shard.doc) };
  }

  all(): Promise<RepoRow[]> {
    return selectRepos(this.#sql, "ORDER BY slug_key");
  }

  readableBy(reader: RepoReader, page?: NamePage, watchedBy?: Watcher): Promise<RepoRow[]> {
    const [readable, ...values] = readableCondition(reader);
    const [watched = "", ...watcher] = watchedBy ? watchedCondition(watchedBy) : [];
    values.push(...watcher);
    if (!page) return this.#where(`${readable} ${watched}`, ...values);
    const rest = `WHERE slug_key > ? AND ${readable} ${watched} ORDER BY slug_key LIMIT ?`;
    return selectRepos(this.#sql, rest, page.after, ...values, page.limit);
  }

  /**
   * Also includes public repos, where anyone can act as a viewer, and restored repos that list any disabled account.
   */
  concerning(account: string): Promise<RepoRow[]> {
    return this.#where(
      `public = 1 OR id IN (SELECT repo_id FROM grants WHERE account = ?) OR settings LIKE '%"disabled":["%'`,
      account,
    );
  }

  withNotices(): Promise<RepoRow[]> {
    return this.#where("id IN (SELECT repo_id FROM timers WHERE due_ms = 0)");
  }

  ownedBy(account: string): Promise<RepoRow[]> {
    return this.#where(
      "id IN (SELECT repo_id FROM grants WHERE account = ? AND level = ?)",
      account,
      ROLES.indexOf("owner"),
    );
  }

  granting(agent: string): Promise<RepoRow[]> {
    return this.#where("id IN (SELECT repo_id FROM grants WHERE account = ? AND key = ?)", accountOf(agent), agent);
  }

  withLane(lane: string): Promise<RepoRow[]> {
    return this.#where("EXISTS (SELECT 1 FROM lanes WHERE repo_id = repos.id AND key = ?)", lane);
  }

  undoneWork(kinds: readonly WorkKind[], byMs: number, repoId?: string): Promise<UndoneWork[]> {
    return selectUndoneWork(this.#sql, kinds, byMs, repoId);
  }

  trustOf(agent: string): Promise<{ good: number; bad: number }[]> {
    return this.#sql.all("SELECT good, bad FROM trust WHERE key = ?", agent);
  }

  async insert(repo: RepoRow): Promise<boolean> {
    const inserted = await this.#sql.run(
      `INSERT INTO repos (id, slug_key, slug, folder, default_branch, created_at, seq, published_seq, public, settings_seq, settings)
       VALUES (?, ?, ?, ?, ?, ?, 0, 0, 0, 0, ?) ON CONFLICT (slug_key) DO NOTHING`,
      repo.id,
      repo.slug.toLowerCase(),
      repo.slug,
      repo.folder,
      repo.default_branch,
      repo.created_at,
      encode(repo.settings),
    );
    return inserted === 1;
  }

  update(before: RepoRow, { id, seq, published_seq, default_branch, settings }: RepoRow, newVersion?: string): void {
    if (default_branch !== before.default_branch)
      runAhead(this.#sql, "UPDATE repos SET default_branch = ? WHERE id = ?", default_branch, id);
    if (newVersion || seq !== before.seq || published_seq !== before.published_seq) {
      const statement = "UPDATE repos SET seq = ?, published_seq = ?, version = COALESCE(?, version) WHERE id = ?";
      runAhead(this.#sql, statement, seq, published_seq, newVersion ?? null, id);
    }
    if (settings === before.settings) return;
    runAhead(
      this.#sql,
      "UPDATE repos SET public = ?, settings_seq = ?, settings = ? WHERE id = ?",
      Number(settings.policy.visibility === "public"),
      settings.seq,
      encode(settings),
      id,
    );
  }

  async delete(id: string): Promise<void> {
    for (const name of REPO_TABLE_NAMES) await this.#sql.run(`DELETE FROM ${name} WHERE repo_id = ?`, id);
    await this.#sql.run("DELETE FROM repos WHERE id = ?", id);
  }
}
