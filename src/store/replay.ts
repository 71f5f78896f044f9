import { createHash } from "node:crypto";
import type { Entry } from "../protocol/nouns/entry.ts";
import type { Database, Sql } from "./database.ts";
import { applyEntry } from "./indexes/apply.ts";
import { migrate } from "./migrations.ts";
import { RepoState } from "./repo-state.ts";
import { BLANK_SETTINGS, type RepoRow, type Settings } from "./repos.ts";
import { INDEXES } from "./tables.ts";
import type { Timer } from "./working-tables.ts";

const PAGE_ENTRIES = 1_000;
const DIFFERENCES_NAMED = 20;

/** The timers that entries set. */
const OWN_TIMERS = "(key LIKE 'lease %' OR key LIKE 'seat %' OR key LIKE 'due %' OR key LIKE 'vote %')";

/** Applies a history to empty indexes, a page at a time so that memory stays flat. Gives the settings that result. */
async function replay(source: RepoState, target: Sql): Promise<Settings> {
  let repo: RepoRow = { ...source.repo, settings: BLANK_SETTINGS };
  for (let after = 0; ; after += PAGE_ENTRIES) {
    const entries: Entry[] = await source.entries({ after, limit: PAGE_ENTRIES });
    const state = new RepoState(target, repo);
    for (const [index, entry] of entries.entries()) {
      if (entry.seq !== after + index + 1)
        throw new Error(`The history of ${repo.slug} lacks entry ${after + index + 1}.`);
      await applyEntry(state, entry);
    }
    await state.flush();
    repo = state.repo;
    if (entries.length < PAGE_ENTRIES) return repo.settings;
  }
}

/** Makes every index of a repo again from its history. Leases keep their renewals. */
export async function rebuildIndexes(state: RepoState): Promise<void> {
  const { sql, repo } = state;
  const renewed = await state.rows("timers").select("AND (key LIKE 'lease %' OR key LIKE 'seat %')");
  for (const name of ["links", "tallies", ...Object.values(INDEXES).map((table) => table.name)]) {
    await sql.run(`DELETE FROM ${name} WHERE repo_id = ?`, repo.id);
  }
  await sql.run(`DELETE FROM timers WHERE repo_id = ? AND ${OWN_TIMERS}`, repo.id);
  state.repo = { ...repo, settings: await replay(state, sql) };
  const rebuilt = new RepoState(sql, state.repo);
  const isHeld = async ({ kind, subject }: Timer): Promise<boolean> =>
    kind === "seat"
      ? (await rebuilt.rows("seats").get(subject))?.ended === null
      : !!(await rebuilt.asks.get(subject))?.claim;
  for (const timer of renewed) if (await isHeld(timer)) rebuilt.rows("timers").put(timer);
  await rebuilt.flush();
  state.topics.add("rules").add("timers").add("rebuilt");
}

function canonical(value: unknown): string {
  const sorted = (_key: string, part: unknown): unknown =>
    part && typeof part === "object" && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part;
  return JSON.stringify(value, sorted);
}

/** One table's rows by name. Each is a digest, so that a long history fits in memory. */
async function* rowsOf(sql: Sql, repoId: string): AsyncGenerator<[table: string, rows: Map<string, string>]> {
  const digest = (value: unknown): string => createHash("sha1").update(canonical(value)).digest("base64");
  for (const { name } of Object.values(INDEXES)) {
    const rows = new Map<string, string>();
    for (let after = ""; ; ) {
      const statement = `SELECT * FROM ${name} WHERE repo_id = ? AND key > ? ORDER BY key LIMIT ?`;
      const page = await sql.all<{ key: string; doc: string }>(statement, repoId, after, PAGE_ENTRIES);
      for (const row of page) rows.set(row.key, digest({ ...row, doc: JSON.parse(row.doc) }));
      if (page.length < PAGE_ENTRIES) break;
      after = (page.at(-1) as { key: string }).key;
    }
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
  // A lease is working state: it may have been renewed, or given to a claim that began without one.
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
    const settings = await replay(live, sql);
    const found = canonical(settings) === canonical(live.repo.settings) ? [] : ["settings"];
    const replayed = rowsOf(sql, live.repo.id);
    for await (const [table, rows] of rowsOf(live.sql, live.repo.id)) {
      const [, expected] = (await replayed.next()).value as [string, Map<string, string>];
      for (const key of new Set([...rows.keys(), ...expected.keys()])) {
        if (rows.get(key) !== expected.get(key) && found.length < DIFFERENCES_NAMED) found.push(`${table} ${key}`);
      }
    }
    return found;
  });
}
