import type { FileChange } from "../../protocol/nouns/changeset.ts";
import { namesIn, namesOf } from "./file-names.ts";
import { queryTerms, rarityOf } from "./terms.ts";

/** A larger commit is an import or a sweep, which says nothing about any one file. */
const FILES_IN_TELLING_COMMIT = 100;

/**
 * A kind of evidence scores `weight * log(1 + amount / unit)`. The weights here and in `file-order.ts` were fitted
 * together, on the commits that docs/performance.md names.
 */
const EVIDENCE = {
  /** Commits whose messages are like the query changed the file. */
  alike: { weight: 1.25, unit: 0.02 },
  /** The file changed together with those that the query names. */
  together: { weight: 1.5, unit: 0.1 },
  recent: { weight: 0.65, unit: 0.01 },
  /** A file that changes often gathers the other kinds by chance, so this one counts against it. */
  frequent: { weight: -0.5, unit: 0.3 },
};

/** With this much of either kind, a file is a match even if it has none of the query's words. */
const ENOUGH = { alike: 0.02, together: 0.2, timesTogether: 2 };

type Kind = keyof typeof EVIDENCE;
type Amounts = Record<Kind | "timesTogether", number>;

export interface PastCommit {
  /** The `queryTerms` of its message. */
  terms: Map<string, number>;
  files: FileChange[];
}

interface Example {
  terms: Map<string, number>;
  /** The length of `terms` as a vector, each term weighted by its rarity. */
  length: number;
  /** The files that it changed and that still exist, by their present paths. */
  paths: string[];
  /** What it counts for each of them. A commit of fewer files says more about each. */
  share: number;
  /** How many commits are newer. */
  age: number;
}

export interface History {
  examples: Example[];
  /** How many of the messages have each term. */
  holders: Map<string, number>;
}

/** What history says for one file. A file that it doesn't know scores 0. */
export interface Hint {
  score: number;
  isMatch: boolean;
}

/** For each commit, newest first, the present paths of its files. */
function presentPaths(commits: readonly PastCommit[]): string[][] {
  const present = new Map<string, string | null>();
  return commits.map(({ files }) => {
    const paths = files.map(({ path, status }) => {
      if (!present.has(path)) present.set(path, status === "deleted" ? null : path);
      return present.get(path) ?? null;
    });
    for (const [at, { from }] of files.entries()) if (from !== undefined) present.set(from, paths[at] ?? null);
    return paths.filter((path) => path !== null);
  });
}

function rarityIn({ examples, holders }: History, term: string): number {
  return rarityOf(holders.get(term) ?? 0, examples.length);
}

function lengthOf(history: History, terms: Map<string, number>): number {
  let squares = 0;
  for (const [term, weight] of terms) squares += (weight * rarityIn(history, term)) ** 2;
  return Math.sqrt(squares);
}

/** Prepares commits, newest first, for `hintsFor`. */
export function historyOf(commits: readonly PastCommit[]): History {
  const paths = presentPaths(commits);
  const history: History = { examples: [], holders: new Map() };
  for (const [age, { terms, files }] of commits.entries()) {
    if (files.length === 0 || files.length > FILES_IN_TELLING_COMMIT) continue;
    history.examples.push({ terms, length: 0, paths: paths[age] as string[], share: files.length ** -0.5, age });
    for (const term of terms.keys()) history.holders.set(term, (history.holders.get(term) ?? 0) + 1);
  }
  for (const example of history.examples) example.length = lengthOf(history, example.terms);
  return history;
}

/** The files that the query names. A name that fits several, such as `index.ts`, names none unless it is a whole path. */
function filesNamed({ examples }: History, query: string): Set<string> {
  const names = namesIn(query);
  if (names.size === 0) return names;
  const best = new Map<string, { path: string | null; exactness: number }>();
  for (const path of new Set(examples.flatMap(({ paths }) => paths))) {
    for (const [name, exactness] of namesOf(path)) {
      const rival = best.get(name)?.exactness ?? 0;
      if (names.has(name) && exactness >= rival) best.set(name, { path: exactness > rival ? path : null, exactness });
    }
  }
  return new Set([...best.values()].flatMap(({ path }) => path ?? []));
}

/** Returns a function that gives the cosine between these terms and an example's. */
function likenessTo(history: History, terms: Map<string, number>): (example: Example) => number {
  const length = lengthOf(history, terms);
  const factors = [...terms].map(([term, weight]) => ({ term, factor: weight * rarityIn(history, term) ** 2 }));
  return (example) => {
    const product = factors.reduce((sum, { term, factor }) => sum + factor * (example.terms.get(term) ?? 0), 0);
    return product && product / (length * example.length);
  };
}

function hintOf(amounts: Amounts): Hint {
  let score = 0;
  for (const [kind, { weight, unit }] of Object.entries(EVIDENCE))
    score += weight * Math.log1p(amounts[kind as Kind] / unit);
  const isCompanion = amounts.together >= ENOUGH.together && amounts.timesTogether >= ENOUGH.timesTogether;
  return { score, isMatch: isCompanion || amounts.alike >= ENOUGH.alike };
}

/** Says, for each file that the history knows, how likely a change with this description is to touch it. */
export function hintsFor(history: History, query: string): Map<string, Hint> {
  const likenessOf = likenessTo(history, queryTerms(query));
  const named = filesNamed(history, query);
  const withNamed = new Set(history.examples.filter(({ paths }) => paths.some((path) => named.has(path))));
  // Starting from 1 keeps a single shared commit from looking like a rule.
  const sharesWithNamed = [...withNamed].reduce((sum, { share }) => sum + share, 1);
  const byPath = new Map<string, Amounts>();
  for (const example of history.examples) {
    const { paths, share, age } = example;
    const alike = share * likenessOf(example) ** 2;
    const together = withNamed.has(example) ? share / sharesWithNamed : 0;
    for (const path of paths) {
      const amounts = byPath.get(path) ?? { alike: 0, together: 0, timesTogether: 0, recent: 0, frequent: 0 };
      amounts.alike += alike;
      amounts.together += together;
      amounts.timesTogether += Number(together > 0);
      amounts.recent += share / (1 + age);
      amounts.frequent += share;
      byPath.set(path, amounts);
    }
  }
  return new Map([...byPath].map(([path, amounts]) => [path, hintOf(amounts)]));
}
