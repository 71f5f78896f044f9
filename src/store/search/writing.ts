import { groupBy } from "../../protocol/groups.ts";
import { runAhead, type Value } from "../database.ts";
import type { RepoState } from "../repo-state.ts";
import { SEARCH_TABLE_NAMES } from "../tables.ts";
import { groupOf, type Impacts, type SearchDocument } from "./documents.ts";

/** Rows to a statement. There are few sizes, because each statement is prepared once and kept. */
const BATCH_SIZES = [128, 16, 1];

type Posting = [repoId: string, term: string, group: number, impact: number, document: number];
const COLUMNS: Posting["length"] = 5;

/** One at a time, since PostgreSQL is many times slower at a list of them. */
const DELETION =
  "DELETE FROM search_postings WHERE repo_id = ? AND term = ? AND grp = ? AND impact = ? AND document = ?";

function insertion(rows: number): string {
  const places = Array(rows).fill("(?, ?, ?, ?, ?)").join(", ");
  return `INSERT INTO search_postings (repo_id, term, grp, impact, document) VALUES ${places} ON CONFLICT DO NOTHING`;
}

/** In the order of the table, a page is visited once. */
function inTableOrder(postings: Posting[]): Posting[] {
  const byTerm = groupBy(postings, (posting) => posting[1]);
  return [...byTerm.keys()].sort().flatMap((term) => byTerm.get(term) ?? []);
}

async function insertInBatches({ sql }: RepoState, postings: Posting[]): Promise<void> {
  const values: Value[] = [];
  for (const posting of inTableOrder(postings)) values.push(...posting);
  let done = 0;
  for (const rows of BATCH_SIZES) {
    const [statement, size] = [insertion(rows), rows * COLUMNS];
    for (; done + size <= values.length; done += size)
      await runAhead(sql, statement, ...values.slice(done, done + size));
  }
}

export async function storedWords({ sql, repo }: RepoState, id: number): Promise<Impacts> {
  const statement = "SELECT words FROM search_sources WHERE repo_id = ? AND id = ?";
  return JSON.parse((await sql.get<{ words: string }>(statement, repo.id, id))?.words ?? "[]");
}

/** Puts documents in the index, and takes others out. Only the postings that differ are written. */
export async function writeDocuments(
  state: RepoState,
  documents: readonly SearchDocument[],
  goneIds: readonly number[] = [],
): Promise<void> {
  const { sql, repo } = state;
  const wanted = new Map<number, SearchDocument | undefined>(goneIds.map((id) => [id, undefined]));
  for (const document of documents) wanted.set(document.id, document);
  const [removed, added]: [Posting[], Posting[]] = [[], []];
  let growth = 0;
  const reading = "SELECT grp, impacts FROM search_sources WHERE repo_id = ? AND id = ?";
  // All at once, since the repo is locked for as long as these take.
  const olds = await Promise.all(
    [...wanted.keys()].map((id) => sql.get<{ grp: number; impacts: string }>(reading, repo.id, id)),
  );
  for (const [at, [id, document]] of [...wanted].entries()) {
    const old = olds[at];
    for (const table of old ? ["search_sources", "search_documents"] : [])
      await runAhead(sql, `DELETE FROM ${table} WHERE repo_id = ? AND id = ?`, repo.id, id);
    growth += Number(!!document) - Number(!!old);
    const left = new Map<string, number>(old && JSON.parse(old.impacts));
    if (document) {
      const { shown, parts, words, impacts } = document;
      const group = groupOf(shown.kind);
      for (const [term, impact] of impacts) {
        if (old?.grp === group && left.get(term) === impact) left.delete(term);
        else added.push([repo.id, term, group, impact, id]);
      }
      const doc = JSON.stringify({ shown, parts });
      await runAhead(sql, "INSERT INTO search_documents (repo_id, id, doc) VALUES (?, ?, ?)", repo.id, id, doc);
      await runAhead(
        sql,
        "INSERT INTO search_sources (repo_id, id, grp, words, impacts) VALUES (?, ?, ?, ?, ?)",
        ...[repo.id, id, group, JSON.stringify(words), JSON.stringify(impacts)],
      );
    }
    if (old) for (const [term, impact] of left) removed.push([repo.id, term, old.grp, impact, id]);
  }
  for (const posting of inTableOrder(removed)) await runAhead(sql, DELETION, ...posting);
  await insertInBatches(state, added);
  if (growth === 0) return;
  await runAhead(
    sql,
    "INSERT INTO search_sizes (repo_id, total) VALUES (?, ?) ON CONFLICT (repo_id) DO UPDATE SET total = search_sizes.total + excluded.total",
    repo.id,
    growth,
  );
}

export async function clearIndex({ sql, repo }: RepoState): Promise<void> {
  for (const name of SEARCH_TABLE_NAMES) await runAhead(sql, `DELETE FROM ${name} WHERE repo_id = ?`, repo.id);
}
