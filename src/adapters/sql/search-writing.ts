import type { Value } from "../../engine/schema/table.ts";
import { groupOf, type Impacts, type SearchDocument } from "../../engine/search/documents.ts";
import { groupBy } from "../../protocol/groups.ts";
import { ByKeys, Deletion, Insertion } from "./bulk.ts";
import type { Sql } from "./database.ts";
import { runAhead } from "./database.ts";
import { SEARCH_TABLE_NAMES } from "./table-names.ts";

/** Rows per INSERT on SQLite. There are few sizes, because each size is a prepared statement that is cached. */
const BATCH_SIZES = [128, 16, 1];

type Posting = [repoId: string, term: string, group: number, impact: number, document: number];
const COLUMNS: Posting["length"] = 5;

const OLD_POSTINGS = new Deletion("search_postings", ["term", "grp", "impact", "document"]);
const POSTINGS = new Insertion(
  "search_postings",
  ["repo_id", "term", "grp", "impact", "document"],
  "ON CONFLICT DO NOTHING",
);
const DOCUMENTS = new Insertion("search_documents", ["repo_id", "id", "doc"]);
const SOURCES = new Insertion("search_sources", ["repo_id", "id", "grp", "words", "impacts"]);
const STORED = new ByKeys("SELECT id, grp, impacts FROM search_sources WHERE repo_id = ? AND id");
const REMOVALS = ["search_sources", "search_documents"].map(
  (table) => new ByKeys(`DELETE FROM ${table} WHERE repo_id = ? AND id`),
);

function insertion(rows: number): string {
  const places = Array(rows).fill("(?, ?, ?, ?, ?)").join(", ");
  return `INSERT INTO search_postings (repo_id, term, grp, impact, document) VALUES ${places} ON CONFLICT DO NOTHING`;
}

/** Sorts postings in the table's order, so that each database page is visited once. */
function inTableOrder(postings: Posting[]): Posting[] {
  const byTerm = groupBy(postings, (posting) => posting[1]);
  return [...byTerm.keys()].sort().flatMap((term) => byTerm.get(term) ?? []);
}

function insertPostings(sql: Sql, postings: Posting[]): void {
  if (sql.takesArrays) {
    POSTINGS.send(sql, postings);
    return;
  }
  const values: Value[] = postings.flat();
  let done = 0;
  for (const rows of BATCH_SIZES.filter((size) => size * COLUMNS <= (sql.mostParameters ?? Infinity))) {
    const [statement, size] = [insertion(rows), rows * COLUMNS];
    for (; done + size <= values.length; done += size) runAhead(sql, statement, ...values.slice(done, done + size));
  }
}

export async function storedWords(sql: Sql, repoId: string, id: number): Promise<Impacts> {
  const statement = "SELECT words FROM search_sources WHERE repo_id = ? AND id = ?";
  return JSON.parse((await sql.get<{ words: string }>(statement, repoId, id))?.words ?? "[]");
}

/** Puts documents in the index, and takes others out. Only the postings that differ are written. */
export async function writeDocuments(
  sql: Sql,
  repoId: string,
  documents: readonly SearchDocument[],
  goneIds: readonly number[] = [],
): Promise<void> {
  const wanted = new Map<number, SearchDocument | undefined>(goneIds.map((id) => [id, undefined]));
  for (const document of documents) wanted.set(document.id, document);
  const [removed, added]: [Posting[], Posting[]] = [[], []];
  let growth = 0;
  const rows = await STORED.all<{ id: number; grp: number; impacts: string }>(sql, [repoId], [...wanted.keys()]);
  const stored = new Map(rows.map((row) => [row.id, row]));
  const [shownRows, sourceRows]: [Value[][], Value[][]] = [[], []];
  for (const [id, document] of wanted) {
    const old = stored.get(id);
    growth += Number(!!document) - Number(!!old);
    const left = new Map<string, number>(old && JSON.parse(old.impacts));
    if (document) {
      const { shown, parts, words, impacts } = document;
      const group = groupOf(shown.kind);
      for (const [term, impact] of impacts) {
        if (old?.grp === group && left.get(term) === impact) left.delete(term);
        else added.push([repoId, term, group, impact, id]);
      }
      shownRows.push([repoId, id, JSON.stringify({ shown, parts })]);
      sourceRows.push([repoId, id, group, JSON.stringify(words), JSON.stringify(impacts)]);
    }
    if (old) for (const [term, impact] of left) removed.push([repoId, term, old.grp, impact, id]);
  }
  for (const removal of REMOVALS) removal.send(sql, [repoId], [...stored.keys()]);
  DOCUMENTS.send(sql, shownRows);
  SOURCES.send(sql, sourceRows);
  OLD_POSTINGS.send(
    sql,
    repoId,
    inTableOrder(removed).map((posting) => posting.slice(1)),
  );
  insertPostings(sql, inTableOrder(added));
  if (growth === 0) return;
  await runAhead(
    sql,
    "INSERT INTO search_sizes (repo_id, total) VALUES (?, ?) ON CONFLICT (repo_id) DO UPDATE SET total = search_sizes.total + excluded.total",
    repoId,
    growth,
  );
}

export async function clearIndex(sql: Sql, repoId: string): Promise<void> {
  for (const name of SEARCH_TABLE_NAMES) await runAhead(sql, `DELETE FROM ${name} WHERE repo_id = ?`, repoId);
}
