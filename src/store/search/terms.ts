import { stemmer } from "stemmer";

const LONGEST_TERM = 40;
const REMEMBERED_WORDS = 50_000;
const QUERY_CHARACTERS = 4_000;
const QUERY_TERMS = 32;
/** A query's first line says what it is about, and the rest is detail. */
const LATER_LINE_WEIGHT = 0.4;

const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}_]*(?:\+\+|#(?![\p{L}\p{N}]))?/gu;
/** These scripts put no spaces between words. */
const UNSPACED = /([\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}]+)/u;
const SEAM = /_+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const LATIN_ACCENTS = /(?<=[a-z])\p{M}+/gu;

function termOf(word: string): string {
  return stemmer(word.toLowerCase().normalize("NFD").replace(LATIN_ACCENTS, ""));
}

function identifierTerms(word: string): string[] {
  const bare = word.replace(/[+#]+$/, "");
  const parts = bare.split(SEAM).filter(Boolean);
  const whole = parts.length > 1 || bare !== word ? [word.replaceAll("_", "")] : [];
  return [...parts, ...whole].filter((part) => part.length <= LONGEST_TERM).map(termOf);
}

function characterPairs(run: string): string[] {
  return [...run].flatMap((character, at, all) => (at > 0 ? [all[at - 1] + character, character] : [character]));
}

const remembered = new Map<string, string[]>();

function wordTerms(word: string): string[] {
  let terms = remembered.get(word);
  if (!terms) {
    terms = word.split(UNSPACED).flatMap((run, at) => (at % 2 ? characterPairs(run) : identifierTerms(run)));
    if (remembered.size >= REMEMBERED_WORDS) remembered.clear();
    if (word.length <= LONGEST_TERM) remembered.set(word, terms);
  }
  return terms;
}

function wordsIn(text: string): string[] {
  return text.normalize("NFKC").match(WORD) ?? [];
}

/** The stems of a text's words. An identifier gives its parts and itself: `parseUrl` and `parse_url` give the same three. */
export function termsOf(text: string): string[] {
  const terms: string[] = [];
  for (const word of wordsIn(text)) for (const term of wordTerms(word)) terms.push(term);
  return terms;
}

export function countTerms(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  // Most words come again, and are looked up once.
  const words = new Map<string, number>();
  for (const word of wordsIn(text)) words.set(word, (words.get(word) ?? 0) + 1);
  for (const [word, count] of words)
    for (const term of wordTerms(word)) counts.set(term, (counts.get(term) ?? 0) + count);
  return counts;
}

const FILLERS = new Set(
  `a an and are as at be been but by can do does for from has have i if in into is it its no not of on or
    should so than that the their then there these they this to was we were when which will with would you`
    .split(/\s+/)
    .map(stemmer),
);

/** The terms to look for, each with its weight. A query has no syntax, so any text is one. */
export function queryTerms(query: string): Map<string, number> {
  const text = query.trim().slice(0, QUERY_CHARACTERS);
  const leading = new Set(termsOf(text.split("\n", 1)[0] as string));
  const all = [...new Set(termsOf(text))];
  const telling = all.filter((term) => !FILLERS.has(term));
  const terms = (telling.length > 0 ? telling : all).slice(0, QUERY_TERMS);
  return new Map(terms.map((term) => [term, leading.has(term) ? 1 : LATER_LINE_WEIGHT]));
}
