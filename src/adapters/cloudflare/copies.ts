import type { D1Database, D1PreparedStatement, SqlStorage } from "@cloudflare/workers-types";
import { nameTaken } from "../../engine/features/repos/create.ts";
import { sleep } from "../../engine/sleep.ts";
import { sharingRounds } from "../../engine/store/shared-rounds.ts";
import type { Database } from "../sql/database.ts";
import { SqlRepos } from "../sql/repos.ts";
import { runBatch } from "./d1.ts";

// D1 has copies of those of a repo's rows that questions across repos need. A trigger notes each change in the table
// `uncopied`, in the same transaction, so no crash can lose one. Only the repo's own object writes its copies.

const ROWS_IN_A_BATCH = 100;
const BATCH_CHARACTERS = 4 * 1024 * 1024;
/** How long changes that are not urgent gather before they are copied. */
const GATHER_MS = 500;

interface Copied {
  /** The column that tells one of a repo's rows from another. */
  key: string;
  /** Set if a request that changes it is answered only once D1 has the change. */
  isUrgent?: true;
  /** Which updates are copied, if not all: a list of columns, or none. */
  updatesOf?: string | null;
  /** Which rows are copied, if not all. */
  keysLike?: string;
}

const COPIED: Record<string, Copied> = {
  repos: { key: "id", isUrgent: true, updatesOf: "settings, default_branch" },
  grants: { key: "key", isUrgent: true },
  shards: { key: "key", isUrgent: true },
  watches: { key: "key", isUrgent: true },
  votes: { key: "key", isUrgent: true },
  lanes: { key: "key", isUrgent: true, updatesOf: null, keysLike: "cascade-%" },
  trust: { key: "key" },
  search_documents: { key: "id" },
  search_sources: { key: "id" },
  search_sizes: { key: "repo_id" },
};

export function isCopied(table: string): boolean {
  return Object.hasOwn(COPIED, table);
}

/** A document's postings follow from its source, so they need not be sent. A source that is too long for a row has none. */
const POSTINGS_OF_SOURCE = `SELECT repo_id, value ->> 0, grp, value ->> 1, source.id FROM search_sources AS source,
  json_each(iif(json_valid(impacts), impacts, '[]')) WHERE repo_id = ? AND source.id = ?`;
const POSTING = "repo_id, term, grp, impact, document";
const REMOVE_POSTINGS = `DELETE FROM search_postings WHERE (${POSTING}) IN (${POSTINGS_OF_SOURCE})`;
const ADD_POSTINGS = `INSERT OR IGNORE INTO search_postings (${POSTING}) ${POSTINGS_OF_SOURCE}`;

type Row = Record<string, string | number | null>;
type Key = string | number;

function* triggersOf(table: string, { key, isUrgent, updatesOf, keysLike }: Copied): Generator<string> {
  const events = { INSERT: "new", DELETE: "old", ...(updatesOf !== null && { UPDATE: "new" }) };
  for (const [event, row] of Object.entries(events)) {
    yield `CREATE TRIGGER IF NOT EXISTS copy_${table}_on_${event} AFTER ${event}
      ${event === "UPDATE" && updatesOf ? `OF ${updatesOf}` : ""} ON ${table} ${keysLike ? `WHEN ${row}.${key} LIKE '${keysLike}'` : ""}
      BEGIN INSERT INTO uncopied (is_urgent, name, key) VALUES (${isUrgent ? 1 : 0}, '${table}', ${row}.${key}); END`;
  }
}

function ownerOf(table: string): string {
  return table === "repos" ? "id" : "repo_id";
}

interface CopiesOptions {
  repoId: string;
  database: Database;
  /** The same database, for rows exactly as they are stored. */
  stored: SqlStorage;
  d1: D1Database;
}

/** Keeps one repo's copies in D1 up to date. */
export class Copies {
  readonly #options: CopiesOptions;
  readonly #copyUrgent = sharingRounds<void, void>(() => this.#copy(1));
  readonly #copyRest = sharingRounds<void, void>(() => this.#copy(0));
  #lostSlug: string | undefined;
  #isGathering = false;

  constructor(options: CopiesOptions) {
    this.#options = options;
    // The column `key` has no type, so that a number stays one.
    options.stored.exec(`CREATE TABLE IF NOT EXISTS uncopied (is_urgent INTEGER NOT NULL, name TEXT NOT NULL, key NOT NULL);
      CREATE INDEX IF NOT EXISTS uncopied_by_urgency ON uncopied (is_urgent);
      CREATE TABLE IF NOT EXISTS listed (repo_id TEXT PRIMARY KEY)`);
    for (const [table, copied] of Object.entries(COPIED))
      for (const trigger of triggersOf(table, copied)) options.stored.exec(trigger);
  }

  /** Resolves once D1 has every urgent change that was committed before the call. */
  async copyUrgent(): Promise<void> {
    const statement = "SELECT 1 FROM uncopied WHERE is_urgent = 1 LIMIT 1";
    if (await this.#options.database.readLatest((sql) => sql.get(statement))) await this.#copyUrgent();
  }

  /** Lists a repo that has just been made. Refuses if another has taken its slug meanwhile. */
  async copyNewRepo(): Promise<void> {
    await this.#copyUrgent();
    if (this.#lostSlug) throw nameTaken(this.#lostSlug);
  }

  async copySoon(): Promise<void> {
    if (this.#isGathering) return;
    this.#isGathering = true;
    await sleep(GATHER_MS);
    this.#isGathering = false;
    await this.copyAll();
  }

  async copyAll(): Promise<void> {
    await this.copyUrgent();
    await this.#copyRest();
  }

  /** Copies every row again, and removes from D1 those that the repo lacks. */
  async rebuild(): Promise<void> {
    const { repoId, database, stored, d1 } = this.#options;
    for (const [table, { key, isUrgent, keysLike = "%" }] of Object.entries(COPIED)) {
      const keys = `SELECT ${key} AS key FROM ${table} WHERE ${ownerOf(table)} = ? AND ${key} LIKE '${keysLike}'`;
      const [copied] = await runBatch(d1, [d1.prepare(keys).bind(repoId)], { writes: false });
      await database.write(async () => {
        const all = [...stored.exec(keys, repoId).toArray(), ...(copied?.results ?? [])];
        for (const each of new Set(all.map((row) => row.key)))
          stored.exec("INSERT INTO uncopied (is_urgent, name, key) VALUES (?, ?, ?)", isUrgent ? 1 : 0, table, each);
      });
    }
    await this.copyAll();
  }

  /** The statements that make D1's copy of a row the same as it, and their size. */
  #statementsFor(table: string, key: Key): { statements: D1PreparedStatement[]; characters: number } {
    const { repoId, stored, d1 } = this.#options;
    const where = `FROM ${table} WHERE ${ownerOf(table)} = ? AND ${COPIED[table]?.key} = ?`;
    const [found] = stored.exec<Row>(`SELECT * ${where}`, repoId, key).toArray();
    const isSource = table === "search_sources";
    const statements = [...(isSource ? [REMOVE_POSTINGS] : []), `DELETE ${where}`].map((each) =>
      d1.prepare(each).bind(repoId, key),
    );
    if (!found) return { statements, characters: 0 };
    // Only indexing reads a source's words.
    const row = isSource ? { ...found, words: "[]" } : found;
    const [columns, values] = [Object.keys(row), Object.values(row)];
    // If another repo has taken the slug, that one keeps it.
    statements.push(
      d1.prepare(`INSERT OR IGNORE INTO ${table} (${columns}) VALUES (${columns.map(() => "?")})`).bind(...values),
    );
    if (isSource) statements.push(d1.prepare(ADD_POSTINGS).bind(repoId, key));
    return { statements, characters: values.reduce<number>((sum, value) => sum + String(value).length, 0) };
  }

  #nextBatch(isUrgent: number): { statements: D1PreparedStatement[]; last: number } {
    const statement = "SELECT rowid AS place, name, key FROM uncopied WHERE is_urgent = ? ORDER BY rowid LIMIT ?";
    const batch = { statements: [] as D1PreparedStatement[], last: 0 };
    const seen = new Set<string>();
    let characters = 0;
    for (const { place, name, key } of this.#options.stored
      .exec<{ place: number; name: string; key: Key }>(statement, isUrgent, ROWS_IN_A_BATCH)
      .toArray()) {
      if (characters > BATCH_CHARACTERS) break;
      batch.last = place;
      if (seen.has(`${name} ${key}`)) continue;
      seen.add(`${name} ${key}`);
      const own = this.#statementsFor(name, key);
      batch.statements.push(...own.statements);
      characters += own.characters;
    }
    return batch;
  }

  /** Two objects may make repos of one name at once. D1 takes the first, and the other is deleted before anyone has used it. */
  async #confirmSlug(): Promise<void> {
    const { repoId, database, d1 } = this.#options;
    const unlisted = "SELECT slug FROM repos WHERE id NOT IN (SELECT repo_id FROM listed)";
    const repo = await database.readLatest((sql) => sql.get<{ slug: string }>(unlisted));
    if (!repo) return;
    const holder = d1.prepare("SELECT id FROM repos WHERE slug_key = ?").bind(repo.slug.toLowerCase());
    const id = (await runBatch(d1, [holder], { writes: false }))[0]?.results[0]?.id;
    // The repo's own row may be in a later batch.
    if (id === undefined) return;
    await database.write(async (sql) => {
      if (id === repoId) return sql.run("INSERT INTO listed (repo_id) VALUES (?)", repoId);
      await new SqlRepos(sql, database.dialect).delete(repoId);
      return sql.run("DELETE FROM replies");
    });
    if (id !== repoId) this.#lostSlug = repo.slug;
  }

  async #copy(isUrgent: number): Promise<void> {
    const { database, d1 } = this.#options;
    // What is noted after this moment is the next round's, so that a busy repo doesn't keep this one going.
    const newest = "SELECT MAX(rowid) AS place FROM uncopied WHERE is_urgent = ?";
    const end = (await database.readLatest((sql) => sql.get<{ place: number | null }>(newest, isUrgent)))?.place ?? 0;
    for (let done = 0; done < end; ) {
      const { statements, last } = await database.read(async () => this.#nextBatch(isUrgent));
      if (last === 0) return;
      await runBatch(d1, statements, { writes: true });
      if (isUrgent) await this.#confirmSlug();
      await database.write((sql) => sql.run("DELETE FROM uncopied WHERE is_urgent = ? AND rowid <= ?", isUrgent, last));
      done = last;
    }
  }
}
