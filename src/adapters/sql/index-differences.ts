import { createHash } from "node:crypto";
import { INDEXES } from "../../engine/schema/tables.ts";
import type { Timer } from "../../engine/schema/working-tables.ts";
import { replay } from "../../engine/store/replay.ts";
import type { RepoState } from "../../engine/store/repo-state.ts";
import type { Database, Sql } from "./database.ts";
import { migrate } from "./migrations.ts";
import { scanRows } from "./pages.ts";
import { SqlSession, sqlOf } from "./storage.ts";

const DIFFERENCES_NAMED = 20;

function canonical(value: unknown): string {
  const sorted = (_key: string, part: unknown): unknown =>
    part && typeof part === "object" && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part;
  return JSON.stringify(value, sorted);
}

/** Yields each index's rows by key. A row is reduced to a digest, so that a long history fits in memory. */
async function* rowsOf(sql: Sql, repoId: string): AsyncGenerator<[table: string, rows: Map<string, string>]> {
  const digest = (value: unknown): string => createHash("sha1").update(canonical(value)).digest("base64");
  for (const { name } of Object.values(INDEXES)) {
    const rows = new Map<string, string>();
    const from = `${name} WHERE repo_id = ? AND key > ? ORDER BY key LIMIT ?`;
    const query = { column: "doc", from, values: [repoId, ""] };
    for await (const row of scanRows<{ key: string; doc: string }>(sql, "*", query))
      rows.set(row.key, digest({ ...row, doc: JSON.parse(row.doc) }));
    yield [name, rows];
  }
  const links = await sql.all<{ kind: string; source: string; target: string }>(
    "SELECT kind, source, target FROM links WHERE repo_id = ?",
    repoId,
  );
  yield ["links", new Map(links.map(({ kind, source, target }) => [`${kind} ${source} ${target}`, ""]))];
  const tallies = await sql.all<{ key: string; total: number }>(
    "SELECT key, total FROM tallies WHERE repo_id = ? AND total <> 0",
    repoId,
  );
  yield ["tallies", new Map(tallies.map(({ key, total }) => [key, String(total)]))];
  // Skip leases, which are working state. A lease may have been renewed, or added to a claim that had none.
  const due = await sql.all<{ key: string; doc: string }>(
    "SELECT key, doc FROM timers WHERE repo_id = ? AND (key LIKE 'due %' OR key LIKE 'vote %')",
    repoId,
  );
  yield ["timers", new Map(due.map(({ key, doc }) => [key, String((JSON.parse(doc) as Timer).due_ms)]))];
}

/** Replays a repo's history into `scratch`, an empty database, and names the rows in which the live indexes differ. */
export async function indexDifferences(live: RepoState, scratch: Database): Promise<string[]> {
  await migrate(scratch);
  return scratch.write(async (sql) => {
    const settings = await replay(live, new SqlSession(sql, scratch.dialect));
    const found = canonical(settings) === canonical(live.repo.settings) ? [] : ["settings"];
    const replayed = rowsOf(sql, live.repo.id);
    for await (const [table, rows] of rowsOf(sqlOf(live), live.repo.id)) {
      const [, expected] = (await replayed.next()).value as [string, Map<string, string>];
      for (const key of new Set([...rows.keys(), ...expected.keys()])) {
        if (rows.get(key) !== expected.get(key) && found.length < DIFFERENCES_NAMED) found.push(`${table} ${key}`);
      }
    }
    return found;
  });
}
