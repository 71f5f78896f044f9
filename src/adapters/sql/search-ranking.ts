import pLimit, { type LimitFunction } from "p-limit";
import type { SearchHit, SearchQuery } from "../../engine/ports/storage.ts";
import type { Value } from "../../engine/schema/table.ts";
import { GROUPS, groupOf, type Part, type SearchDocument, type Shown } from "../../engine/search/documents.ts";
import { queryTerms, rarityOf } from "../../engine/search/terms.ts";
import type { Sql } from "./database.ts";
import { type Candidate, conditionFor } from "./search-candidates.ts";
import { withFilesInOrder } from "./search-files.ts";

/** A search reads about this many postings, the highest-scoring of each term, however large the index is. */
const POSTINGS_READ = 8_000;
const POSTINGS_PER_TERM = 2_000;
/** Counting the documents that have a term stops at this number. */
const COUNTED_DOCUMENTS = 20_000;
const DOCUMENTS_OPENED = 2_000;
const PARTS_SHOWN = 2;
/** A part is shown if it matches at least this fraction of what its document matched. */
const PART_SHARE = 0.6;
/** In a query with at most this many terms, a term with no match is tried as a prefix. */
const COMPLETED_QUERY_TERMS = 4;
const SHORTEST_COMPLETED = 3;
/** Bounds memory. Dozens of reads may share a transaction, and each search holds thousands of candidates. */
const SEARCHES_AT_ONCE = 8;

interface Posting extends Pick<Candidate, "repo_id" | "document" | "grp"> {
  impact: number;
}

/** Returns the matching documents, best first, and the weight of each term. */
async function rank(sql: Sql, search: SearchQuery): Promise<{ ranked: Candidate[]; weights: Map<string, number> }> {
  const { kinds, leastTerms = 1 } = search;
  const scope = conditionFor(search.scope);
  const terms = queryTerms(search.query);
  const groups = [...new Set(kinds?.map(groupOf) ?? Object.values(GROUPS))].sort();
  const from = `FROM search_postings WHERE ${scope.where} AND grp IN (${groups})`;
  const most = Math.min(POSTINGS_PER_TERM, Math.floor(POSTINGS_READ / terms.size));
  async function topPostings(test: string, ...values: string[]): Promise<Posting[]> {
    // Fetching a row costs more than finding it, so postings with the same impact are combined into one row.
    const runs = await sql.all<Omit<Posting, "document"> & { documents: string }>(
      `SELECT repo_id, grp, impact, string_agg(CAST(document AS TEXT), ',') AS documents
       FROM (SELECT repo_id, grp, document, impact ${from} AND ${test} ORDER BY impact DESC, document DESC LIMIT ?) AS found
       GROUP BY impact, repo_id, grp ORDER BY impact DESC`,
      ...scope.values,
      ...values,
      most,
    );
    const postings: Posting[] = [];
    for (const { repo_id, grp, impact, documents } of runs)
      for (const document of JSON.parse(`[${documents}]`)) postings.push({ repo_id, document, grp, impact });
    return postings;
  }
  const total = async (statement: string, ...values: Value[]): Promise<number> =>
    (await sql.get<{ total: number | null }>(statement, ...scope.values, ...values))?.total ?? 0;

  const size = await total(`SELECT SUM(total) AS total FROM search_sizes WHERE ${scope.where}`);
  const candidates = new Map<string, Map<number, Candidate>>();
  const weights = new Map<string, number>();
  for (const [term, weight] of terms) {
    let postings = await topPostings("term = ?", term);
    const counting = `SELECT COUNT(*) AS total FROM (SELECT 1 ${from} AND term = ? LIMIT ?) AS found`;
    const holders = postings.length === most ? await total(counting, term, COUNTED_DOCUMENTS) : postings.length;
    if (holders === 0 && terms.size <= COMPLETED_QUERY_TERMS && term.length >= SHORTEST_COMPLETED)
      postings = await topPostings("term > ? AND term < ?", term, `${term}\u{10ffff}`);
    const found = Math.min(holders || postings.length, size);
    const rarity = weight * rarityOf(found, size);
    weights.set(term, rarity);
    for (const { repo_id, document, grp, impact } of postings) {
      const ofRepo = candidates.get(repo_id) ?? new Map<number, Candidate>();
      const candidate = ofRepo.get(document) ?? { repo_id, document, grp, score: 0, terms: [] };
      if (candidate.terms.at(-1) === term) continue;
      candidate.score += rarity * impact;
      candidate.terms.push(term);
      candidates.set(repo_id, ofRepo.set(document, candidate));
    }
  }
  const ranked = [...candidates.values()]
    .flatMap((ofRepo) => [...ofRepo.values()])
    .filter((candidate) => candidate.terms.length >= Math.min(leastTerms, terms.size))
    .sort((a, b) => b.score - a.score || a.document - b.document || (a.repo_id < b.repo_id ? -1 : 1));
  return { ranked, weights };
}

function bestParts(parts: Part[], terms: string[], weights: Map<string, number>, share: number): Part[] {
  const weightOf = (some: string[]): number => some.reduce((sum, term) => sum + (weights.get(term) ?? 0), 0);
  const least = share * weightOf(terms);
  return parts
    .map((part) => ({ part, score: weightOf(terms.filter((term) => part.terms.includes(` ${term} `))) }))
    .filter(({ score }) => score > 0 && score >= least)
    .sort((a, b) => b.score - a.score || a.part.terms.length - b.part.terms.length)
    .map(({ part }) => part);
}

type Stored = Pick<SearchDocument, "shown" | "parts"> & { repo: string };

export async function readDocument(sql: Sql, repoId: string, id: number): Promise<Stored | undefined> {
  const row = await sql.get<{ slug: string; doc: string }>(
    "SELECT slug, doc FROM search_documents JOIN repos ON repos.id = repo_id WHERE repo_id = ? AND search_documents.id = ?",
    repoId,
    id,
  );
  return row && { repo: row.slug, ...JSON.parse(row.doc) };
}

async function bestHits(sql: Sql, search: SearchQuery): Promise<SearchHit[]> {
  const { ranked, weights } = await rank(sql, search);
  const isWanted = ({ kind }: Pick<Shown, "kind">): boolean => search.kinds?.includes(kind) ?? true;
  const ordered = isWanted({ kind: "file" }) ? await withFilesInOrder(sql, search, ranked) : ranked;
  const hits: SearchHit[] = [];
  for (const { repo_id, document, terms } of ordered.slice(0, DOCUMENTS_OPENED)) {
    if (hits.length >= search.limit) break;
    const stored = await readDocument(sql, repo_id, document);
    if (!stored) continue;
    const { repo, shown } = stored;
    const wanted = stored.parts.filter(isWanted);
    const parts = isWanted(shown)
      ? bestParts(wanted, terms, weights, PART_SHARE).slice(0, PARTS_SHOWN)
      : bestParts(wanted, terms, weights, 0);
    if (isWanted(shown)) hits.push({ repo, ...shown });
    for (const { terms: _terms, ...part } of parts) hits.push({ repo, ...part });
  }
  return hits.slice(0, search.limit);
}

const limiters = new WeakMap<Sql, LimitFunction>();

/** Returns the best matches. The order is stable, so a higher limit only adds results at the end. */
export function searchIndex(sql: Sql, search: SearchQuery): Promise<SearchHit[]> {
  const limit = limiters.get(sql) ?? pLimit(SEARCHES_AT_ONCE);
  limiters.set(sql, limit);
  return limit(() => bestHits(sql, search));
}
