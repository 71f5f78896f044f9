import { stemmer } from "stemmer";

const LONGEST_TERM = 40;
const CACHED_WORDS = 50_000;
const QUERY_CHARACTERS = 4_000;
const QUERY_TERMS = 32;
/** A query's first line says what it is about, and the rest is detail. */
const LATER_LINE_WEIGHT = 0.4;

const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}_]*(?:\+\+|#(?![\p{L}\p{N}]))?/gu;
/** These scripts put no spaces between words. */
const UNSPACED = /([\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}]+)/u;
const IDENTIFIER_BOUNDARY = /_+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const LATIN_ACCENTS = /(?<=[a-z])\p{M}+/gu;

function termOf(word: string): string {
  return stemmer(word.toLowerCase().normalize("NFD").replace(LATIN_ACCENTS, ""));
}

function identifierTerms(word: string): string[] {
  const bare = word.replace(/[+#]+$/, "");
  const parts = bare.split(IDENTIFIER_BOUNDARY).filter(Boolean);
  const joined = parts.length > 1 || bare !== word ? [word.replaceAll("_", "")] : [];
  return [...parts, ...joined].filter((part) => part.length <= LONGEST_TERM).map(termOf);
}

function characterPairs(run: string): string[] {
  return [...run].flatMap((character, at, all) => (at > 0 ? [all[at - 1] + character, character] : [character]));
}

const termsByWord = new Map<string, string[]>();

function wordTerms(word: string): string[] {
  let terms = termsByWord.get(word);
  if (!terms) {
    terms = word.split(UNSPACED).flatMap((run, at) => (at % 2 ? characterPairs(run) : identifierTerms(run)));
    if (termsByWord.size >= CACHED_WORDS) termsByWord.clear();
    if (word.length <= LONGEST_TERM) termsByWord.set(word, terms);
  }
  return terms;
}

function wordsIn(text: string): string[] {
  return text.normalize("NFKC").match(WORD) ?? [];
}

/**
 * Returns the stems of a text's words. An identifier yields its parts and itself, so `parseUrl` and `parse_url` yield
 * the same three terms.
 */
export function termsOf(text: string): string[] {
  const terms: string[] = [];
  for (const word of wordsIn(text)) for (const term of wordTerms(word)) terms.push(term);
  return terms;
}

export function countTerms(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  // Count the words first, so that a repeated word is stemmed only once.
  const words = new Map<string, number>();
  for (const word of wordsIn(text)) words.set(word, (words.get(word) ?? 0) + 1);
  for (const [word, count] of words)
    for (const term of wordTerms(word)) counts.set(term, (counts.get(term) ?? 0) + count);
  return counts;
}

const STOP_WORDS = new Set(
  `a an and are as at be been but by can do does for from has have i if in into is it its no not of on or
    should so than that the their then there these they this to was we were when which will with would you`
    .split(/\s+/)
    .map(stemmer),
);

/** The part of a query that is read. */
export function headOfQuery(query: string): string {
  return query.trim().slice(0, QUERY_CHARACTERS);
}

export function isOneWord(query: string): boolean {
  return wordsIn(headOfQuery(query)).length <= 1;
}

/** BM25's weight for a term that `holders` of `total` texts have. */
export function rarityOf(holders: number, total: number): number {
  return Math.log(1 + (total - holders + 0.5) / (holders + 0.5));
}

/** Returns the terms to look for, each with its weight. Queries have no syntax, so any text is valid. */
export function queryTerms(query: string): Map<string, number> {
  const text = headOfQuery(query);
  const leading = new Set(termsOf(text.split("\n", 1)[0] as string));
  const all = [...new Set(termsOf(text))];
  const significant = all.filter((term) => !STOP_WORDS.has(term));
  const terms = (significant.length > 0 ? significant : all).slice(0, QUERY_TERMS);
  return new Map(terms.map((term) => [term, leading.has(term) ? 1 : LATER_LINE_WEIGHT]));
}
