import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { LinkWrite, PageBounds, RowWrite, StoredPage, StoredRow, StoredRows } from "../../engine/ports/storage.ts";
import type { Table, Value } from "../../engine/schema/table.ts";
import type { LinkKind, TableName } from "../../engine/schema/tables.ts";
import { INDEXES, TABLES } from "../../engine/schema/tables.ts";
import { groupBy } from "../../protocol/groups.ts";
import { ROOT_LANE } from "../../protocol/names.ts";
import type { Role } from "../../protocol/nouns/role.ts";
import { ROLES } from "../../protocol/nouns/role.ts";
import type { Stage } from "../../protocol/rules/progress.ts";
import { ByKeys, Deletion, Insertion } from "./bulk.ts";
import type { Sql } from "./database.ts";
import { places, runAhead } from "./database.ts";
import { selectPage } from "./pages.ts";
import { REPO_ID, selectionFor } from "./questions.ts";

const LONGEST_SOURCE_BYTES = 1_000;

/** The timers that entries set. */
const REPLAYED_TIMERS = "(key LIKE 'lease %' OR key LIKE 'seat %' OR key LIKE 'due %' OR key LIKE 'vote %')";

const LINKED = new ByKeys("SELECT source, target FROM links WHERE repo_id = ? AND kind = ? AND source");
const LINKING = new Insertion("links", ["repo_id", "kind", "source", "target"], "ON CONFLICT DO NOTHING");
const UNLINKING = new Deletion("links", ["kind", "source", "target"]);
const TALLYING = new Insertion(
  "tallies",
  ["repo_id", "key", "total"],
  "ON CONFLICT (repo_id, key) DO UPDATE SET total = tallies.total + excluded.total",
);

const TABLE_NAMED = new Map(Object.entries(TABLES).map(([table, { name }]) => [name, table]));

/** Finds the tables that a question's SQL reads, besides its own. So a new question can't forget to declare one. */
const tablesJoinedBy = new LRUCache<string, string[]>({
  max: 1_000,
  memoMethod(selection) {
    const named = (pattern: RegExp): string[] => [...selection.matchAll(pattern)].map(([, name]) => name as string);
    const temporary = named(/\bWITH (?:RECURSIVE )?(\w+)/g);
    const names = named(/\b(?:FROM|JOIN) (\w+)/g).filter((name) => !temporary.includes(name));
    return [...new Set(names)].map((name) => TABLE_NAMED.get(name) ?? name);
  },
});

/** A key as the database gives it back: half of a surrogate pair becomes U+FFFD. */
function asStored(key: string): string {
  return Buffer.from(key).toString();
}

/** Hashes a long source, since a path can be too long for a PostgreSQL index. */
function sourceKey(source: string): string {
  return Buffer.byteLength(source) > LONGEST_SOURCE_BYTES ? hash("sha256", source) : asStored(source);
}

/** A table's SQL statements. Each string is built once, since the drivers look up prepared statements by their text. */
class Statements<Doc> {
  static readonly #made = new Map<Table<never>, unknown>();

  readonly columns: [name: string, of: (doc: Doc) => Value][];
  readonly get: ByKeys;
  readonly insert: Insertion;
  readonly upsert: Insertion;
  readonly delete: ByKeys;
  readonly #name: string;
  readonly #updates = new Map<string, string>();

  private constructor({ name, columns }: Table<Doc>) {
    const names = [...Object.keys(columns), "doc"];
    this.#name = name;
    this.columns = Object.entries(columns);
    this.get = new ByKeys(`SELECT key, doc FROM ${name} WHERE repo_id = ? AND key`);
    this.delete = new ByKeys(`DELETE FROM ${name} WHERE repo_id = ? AND key`);
    this.insert = new Insertion(name, ["repo_id", "key", ...names]);
    this.upsert = new Insertion(
      name,
      ["repo_id", "key", ...names],
      `ON CONFLICT (repo_id, key) DO UPDATE SET ${names.map((column) => `${column} = excluded.${column}`).join(", ")}`,
    );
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

function statementsOf(table: TableName): Statements<unknown> {
  return Statements.of(TABLES[table] as Table<unknown>);
}

export class SqlRows implements StoredRows {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async get(repoId: string, table: TableName, keys: readonly string[]): Promise<Map<string, string>> {
    const rows = await statementsOf(table).get.all<StoredRow>(this.#sql, [repoId], keys);
    if (rows.length === 0) return new Map();
    const stored = new Map(rows.map(({ key, doc }) => [key, doc]));
    const found = new Map<string, string>();
    for (const key of keys) {
      const doc = stored.get(key) ?? stored.get(asStored(key));
      if (doc !== undefined) found.set(key, doc);
    }
    return found;
  }

  tablesRead(table: TableName, question: string, args: readonly unknown[]): readonly string[] {
    return [table, ...tablesJoinedBy.memo(selectionFor(table, question, args)[0])];
  }

  find(repoId: string, table: TableName, question: string, args: readonly unknown[]): Promise<StoredRow[]> {
    const [rest, ...values] = selectionFor(table, question, args);
    const statement = `SELECT key, doc FROM ${TABLES[table].name} WHERE repo_id = ? ${rest}`;
    return this.#sql.all(statement, repoId, ...values.map((value) => (value === REPO_ID ? repoId : value)));
  }

  findPage(
    repoId: string,
    table: TableName,
    question: string,
    args: readonly unknown[],
    bounds: PageBounds,
  ): Promise<StoredPage> {
    const [rest, ...given] = selectionFor(table, question, [...args, bounds.limit]);
    const values = [repoId, ...given.slice(0, -1).map((value) => (value === REPO_ID ? repoId : value))];
    const from = `${TABLES[table].name} WHERE repo_id = ? ${rest}`;
    return selectPage(this.#sql, { column: "doc", from, values }, bounds);
  }

  write(repoId: string, table: TableName, rows: readonly RowWrite[]): void {
    const statements = statementsOf(table);
    const [deleted, inserted, replaced]: [string[], Value[][], Value[][]] = [[], [], []];
    for (const { key, before, after, isNew } of rows) {
      if (!after) deleted.push(key);
      else if (before !== undefined && !this.#sql.takesArrays) this.#update(repoId, statements, key, before, after);
      else
        (isNew ? inserted : replaced).push([
          repoId,
          key,
          ...statements.columns.map(([, of]) => of(after.doc)),
          after.json,
        ]);
    }
    statements.delete.send(this.#sql, [repoId], deleted);
    statements.insert.send(this.#sql, inserted);
    statements.upsert.send(this.#sql, replaced);
  }

  /** Sets only the columns that changed, since SQLite rewrites a column's indexes even if its value is the same. */
  #update(
    repoId: string,
    statements: Statements<unknown>,
    key: string,
    before: unknown,
    { doc, json }: NonNullable<RowWrite["after"]>,
  ): void {
    const changed = statements.columns.filter(([, of]) => of(doc) !== of(before));
    const update = statements.update(changed.map(([column]) => column));
    runAhead(this.#sql, update, ...changed.map(([, of]) => of(doc)), json, repoId, key);
  }

  async linked(repoId: string, kind: LinkKind, sources: readonly string[]): Promise<string[][]> {
    const keys = sources.map(sourceKey);
    const links = await LINKED.every<{ source: string; target: string }>(this.#sql, [repoId, kind], [...new Set(keys)]);
    const bySource = groupBy(links, ({ source }) => source);
    // Every target is an id, and those sort here as they do bytewise.
    return keys.map((key) => (bySource.get(key) ?? []).map(({ target }) => target).sort());
  }

  writeLinks(repoId: string, links: readonly LinkWrite[]): void {
    const last = new Map(links.map((link) => [`${link.kind} ${link.target} ${link.source}`, link]));
    const [added, removed]: [Value[][], Value[][]] = [[], []];
    for (const { kind, source, target, isLinked } of last.values()) {
      if (isLinked) added.push([repoId, kind, sourceKey(source), target]);
      else removed.push([kind, sourceKey(source), target]);
    }
    UNLINKING.send(this.#sql, repoId, removed);
    LINKING.send(this.#sql, added);
  }

  async tallies(repoId: string): Promise<Map<string, number>> {
    const rows = await this.#sql.all<{ key: string; total: number }>(
      "SELECT key, total FROM tallies WHERE repo_id = ?",
      repoId,
    );
    return new Map(rows.map(({ key, total }) => [key, total]));
  }

  addToTallies(repoId: string, steps: readonly [key: string, step: number][]): void {
    const rows = steps.map(([key, step]) => [repoId, key, step]);
    TALLYING.send(this.#sql, rows);
  }

  async highestRole(repoId: string, account: string): Promise<Role | null> {
    const statement = "SELECT MAX(level) AS level FROM grants WHERE account = ? AND repo_id = ?";
    const best = await this.#sql.get<{ level: number | null }>(statement, account, repoId);
    return ROLES[best?.level ?? -1] ?? null;
  }

  stagesIn(repoId: string, lanes: readonly string[]): Promise<{ lane: string; stage: Stage; tasks: number }[]> {
    const statement = `WITH RECURSIVE family (top, id) AS (
      SELECT key, key FROM lanes WHERE repo_id = ? AND key IN (${places(lanes)})
      UNION ALL
      SELECT top, lanes.key FROM family CROSS JOIN lanes WHERE lanes.repo_id = ? AND lanes.origin = family.id
    )
    SELECT top AS lane, stage, COUNT(*) AS tasks FROM family CROSS JOIN tasks
    WHERE tasks.repo_id = ? AND tasks.lane <> '${ROOT_LANE}' AND tasks.lane = family.id GROUP BY top, stage`;
    return this.#sql.all(statement, repoId, ...lanes, repoId, repoId);
  }

  openIncidents(repoId: string, limit: number): Promise<{ incident: string; total: number }[]> {
    const statement = `SELECT incident, COUNT(*) AS total FROM reverts WHERE repo_id = ? AND incident IS NOT NULL
    GROUP BY incident ORDER BY MIN(seq) LIMIT ?`;
    return this.#sql.all(statement, repoId, limit);
  }

  async clearIndexes(repoId: string): Promise<void> {
    for (const name of ["links", "tallies", ...Object.values(INDEXES).map((table) => table.name)])
      await this.#sql.run(`DELETE FROM ${name} WHERE repo_id = ?`, repoId);
    await this.#sql.run(`DELETE FROM timers WHERE repo_id = ? AND ${REPLAYED_TIMERS}`, repoId);
  }
}
