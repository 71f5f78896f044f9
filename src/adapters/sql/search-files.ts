import type { SearchQuery } from "../../engine/ports/storage.ts";
import { documentId, GROUPS, type Shown } from "../../engine/search/documents.ts";
import { asName, namesIn, nameTerm } from "../../engine/search/file-names.ts";
import { orderFiles } from "../../engine/search/file-order.ts";
import { groupBy } from "../../protocol/groups.ts";
import { ByKeys } from "./bulk.ts";
import type { Sql } from "./database.ts";
import { type Candidate, conditionFor } from "./search-candidates.ts";

/** How many files each source adds to the shortlist. None depends on the search's limit, so its pages join up. */
const BY_TEXT = 30;
const BY_HISTORY = 30;
const BY_EACH_NAME = 10;
const NAMES_LOOKED_UP = 6;

const DOCUMENTS = new ByKeys("SELECT id, doc FROM search_documents WHERE repo_id = ? AND id");

type Key = Pick<Candidate, "repo_id" | "document">;

async function filesCalled(sql: Sql, search: SearchQuery): Promise<Key[]> {
  const { where, values } = conditionFor(search.scope);
  const statement = `SELECT repo_id, document FROM search_postings WHERE ${where} AND grp = ${GROUPS.file} AND term = ?
    ORDER BY impact DESC, document DESC, repo_id LIMIT ${BY_EACH_NAME}`;
  const names = [...new Set([asName(search.query), ...namesIn(search.query)])].slice(0, NAMES_LOOKED_UP);
  return (await Promise.all(names.map((name) => sql.all<Key>(statement, ...values, nameTerm(name))))).flat();
}

/** The files that history speaks most for. `isMatch` is false for one that must also have a term of the query. */
function filesHinted({ hints, scope: { repoId } }: SearchQuery): (Key & { isMatch: boolean })[] {
  if (!hints || !repoId) return [];
  const best = [...hints].sort(([, a], [, b]) => b.score - a.score).slice(0, BY_HISTORY);
  return best.map(([path, { isMatch }]) => ({ repo_id: repoId, document: documentId("file", path), isMatch }));
}

/** Returns the files that deserve a closer look: the best by their text, by their names, and by their history. */
async function shortlist(sql: Sql, search: SearchQuery, files: Candidate[]): Promise<Set<Candidate>> {
  const called = (await filesCalled(sql, search)).map((key) => ({ ...key, isMatch: true }));
  const wanted = [...called, ...filesHinted(search)];
  const ids = new Set(wanted.map(({ document }) => document));
  const known = files.filter(({ document }) => ids.has(document));
  const listed = new Set(files.slice(0, BY_TEXT));
  for (const { repo_id, document, isMatch } of wanted) {
    const isIt = (file: Key): boolean => file.document === document && file.repo_id === repo_id;
    if (isMatch && !known.some(isIt)) known.push({ repo_id, document, grp: GROUPS.file, score: 0, terms: [] });
    const candidate = known.find(isIt);
    if (candidate) listed.add(candidate);
  }
  return listed;
}

/** Leaves out what the index doesn't have as a file, such as one that history knows and that is gone. */
async function withPaths(sql: Sql, listed: Set<Candidate>): Promise<(Candidate & { path: string })[]> {
  const found: (Candidate & { path: string })[] = [];
  for (const [repoId, candidates] of groupBy([...listed], ({ repo_id }) => repo_id)) {
    const ids = candidates.map(({ document }) => document);
    const rows = await DOCUMENTS.all<{ id: number; doc: string }>(sql, [repoId], ids);
    const shownById = new Map<number, Shown>(rows.map(({ id, doc }) => [id, JSON.parse(doc).shown]));
    for (const candidate of candidates) {
      const shown = shownById.get(candidate.document);
      if (shown?.kind === "file") found.push({ ...candidate, path: shown.path });
    }
  }
  return found;
}

/**
 * Reorders the best files among the places that they hold, so other kinds of document stay where their text put them.
 * Only a file that the whole query names goes ahead of everything.
 */
export async function withFilesInOrder(sql: Sql, search: SearchQuery, ranked: Candidate[]): Promise<Candidate[]> {
  const files = ranked.filter(({ grp }) => grp === GROUPS.file);
  const listed = await shortlist(sql, search, files);
  const { named, others } = orderFiles(await withPaths(sql, listed), search.query, search.hints);
  const inOrder = [...others, ...files.filter((file) => !listed.has(file))];
  const placed: Candidate[] = [...named];
  const isNamed = ({ repo_id, document }: Key): boolean =>
    named.some((file) => file.document === document && file.repo_id === repo_id);
  let used = 0;
  for (const candidate of ranked) {
    // Its place goes with it. Otherwise each later file would move up past the documents of other kinds.
    if (isNamed(candidate)) continue;
    const next = candidate.grp === GROUPS.file ? inOrder[used++] : candidate;
    if (next) placed.push(next);
  }
  return placed.concat(inOrder.slice(used));
}
