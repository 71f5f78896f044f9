import { atMost, type Limited } from "../../protocol/at-most.ts";
import type { SearchKind } from "../../protocol/operations/search.ts";
import type { Sql, Value } from "../database.ts";
import { GROUPS, groupOf, type Part, type SearchDocument, type Shown } from "./documents.ts";
import { queryTerms } from "./terms.ts";

/** A search reads about this many postings, the strongest of each term, however large the index is. */
const POSTINGS_READ = 8_000;
const POSTINGS_PER_TERM = 2_000;
/** A term in more documents than this is taken to be in this many. */
const COUNTED_DOCUMENTS = 20_000;
const DOCUMENTS_OPENED = 2_000;
const PARTS_SHOWN = 2;
/** A part is shown if it has this share of what its document matched. */
const PART_SHARE = 0.6;
/** In a query this short, a term that is found nowhere is tried as the start of a word. */
const COMPLETED_QUERY_TERMS = 4;
const SHORTEST_COMPLETED = 3;
/** Dozens of reads may share a transaction, and a search holds thousands of candidates until it ends. */
const SEARCHES_AT_ONCE = 8;

/** The repos to search: a condition on the table `repos`. Nothing outside them affects a score. */
export interface Scope {
  where: string;
  values: Value[];
}

export interface Search {
  scope: Scope;
  query: string;
  kinds?: readonly SearchKind[];
  limit: number;
  /** Leaves out what has fewer of the query's terms than this, unless it has them all. */
  leastTerms?: number;
}

export interface Hit extends Shown {
  repo: string;
}

interface Posting {
  repo_id: string;
  document: number;
  impact: number;
}

interface Candidate extends Omit<Posting, "impact"> {
  score: number;
  terms: string[];
}

function inScope({ where }: Scope): string {
  return `repo_id IN (SELECT id FROM repos WHERE ${where})`;
}

/** The documents that match, best first, and how much each term tells. */
async function rank(sql: Sql, search: Search): Promise<{ ranked: Candidate[]; worth: Map<string, number> }> {
  const { scope, kinds, leastTerms = 1 } = search;
  const terms = queryTerms(search.query);
  const groups = [...new Set(kinds?.map(groupOf) ?? Object.values(GROUPS))].sort();
  const from = `FROM search_postings WHERE ${inScope(scope)} AND grp IN (${groups})`;
  const most = Math.min(POSTINGS_PER_TERM, Math.floor(POSTINGS_READ / terms.size));
  async function strongest(test: string, ...values: string[]): Promise<Posting[]> {
    // A row costs more to bring out of the database than to find, so those of one impact come as one.
    const runs = await sql.all<Omit<Posting, "document"> & { documents: string }>(
      `SELECT repo_id, impact, string_agg(CAST(document AS TEXT), ',') AS documents
       FROM (SELECT repo_id, document, impact ${from} AND ${test} ORDER BY impact DESC, document DESC LIMIT ?) AS found
       GROUP BY impact, repo_id ORDER BY impact DESC`,
      ...[...scope.values, ...values, most],
    );
    const postings: Posting[] = [];
    for (const { repo_id, impact, documents } of runs)
      for (const document of JSON.parse(`[${documents}]`)) postings.push({ repo_id, document, impact });
    return postings;
  }
  const total = async (statement: string, ...values: Value[]): Promise<number> =>
    (await sql.get<{ total: number | null }>(statement, ...scope.values, ...values))?.total ?? 0;

  const size = await total(`SELECT SUM(total) AS total FROM search_sizes WHERE ${inScope(scope)}`);
  const candidates = new Map<string, Map<number, Candidate>>();
  const worth = new Map<string, number>();
  for (const [term, weight] of terms) {
    let postings = await strongest("term = ?", term);
    const counting = `SELECT COUNT(*) AS total FROM (SELECT 1 ${from} AND term = ? LIMIT ?) AS found`;
    const holders = postings.length === most ? await total(counting, term, COUNTED_DOCUMENTS) : postings.length;
    if (holders === 0 && terms.size <= COMPLETED_QUERY_TERMS && term.length >= SHORTEST_COMPLETED)
      postings = await strongest("term > ? AND term < ?", term, `${term}\u{10ffff}`);
    const found = Math.min(holders || postings.length, size);
    const rarity = weight * Math.log(1 + (size - found + 0.5) / (found + 0.5));
    worth.set(term, rarity);
    for (const { repo_id, document, impact } of postings) {
      const ofRepo = candidates.get(repo_id) ?? new Map<number, Candidate>();
      const candidate = ofRepo.get(document) ?? { repo_id, document, score: 0, terms: [] };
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
  return { ranked, worth };
}

function bestParts(parts: Part[], terms: string[], worth: Map<string, number>, share: number): Part[] {
  const worthOf = (some: string[]): number => some.reduce((sum, term) => sum + (worth.get(term) ?? 0), 0);
  const least = share * worthOf(terms);
  return parts
    .map((part) => ({ part, score: worthOf(terms.filter((term) => part.terms.includes(` ${term} `))) }))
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

async function bestHits(sql: Sql, search: Search): Promise<Hit[]> {
  const { ranked, worth } = await rank(sql, search);
  const isWanted = ({ kind }: Shown): boolean => search.kinds?.includes(kind) ?? true;
  const hits: Hit[] = [];
  for (const { repo_id, document, terms } of ranked.slice(0, DOCUMENTS_OPENED)) {
    if (hits.length >= search.limit) break;
    const stored = await readDocument(sql, repo_id, document);
    if (!stored) continue;
    const { repo, shown } = stored;
    const wanted = stored.parts.filter(isWanted);
    const parts = isWanted(shown)
      ? bestParts(wanted, terms, worth, PART_SHARE).slice(0, PARTS_SHOWN)
      : bestParts(wanted, terms, worth, 0);
    if (isWanted(shown)) hits.push({ repo, ...shown });
    for (const { terms: _terms, ...part } of parts) hits.push({ repo, ...part });
  }
  return hits.slice(0, search.limit);
}

const turnsIn = new WeakMap<Sql, Limited>();

/** The best matches. A longer list starts with the shorter one. */
export function searchIndex(sql: Sql, search: Search): Promise<Hit[]> {
  const inTurn = turnsIn.get(sql) ?? atMost(SEARCHES_AT_ONCE);
  turnsIn.set(sql, inTurn);
  return inTurn(() => bestHits(sql, search));
}
