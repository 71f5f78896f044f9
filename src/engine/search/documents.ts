import type { Insight } from "../../protocol/nouns/insight.ts";
import { flatten, NOTE_TARGET_OF_KIND, type Rung } from "../../protocol/nouns/rung.ts";
import type { SearchKind } from "../../protocol/operations/search.ts";
import { sha1 } from "../digest.ts";
import { namesOf, nameTerm } from "./file-names.ts";
import { countTerms, termsOf } from "./terms.ts";

const SUMMARY_CHARACTERS = 1_000;
const TRAILING_SURROGATE = /\p{Surrogate}$/u;
const FIELD_CHARACTERS = 64_000;
const TEXT_BYTES = 256 * 1024;
const WORDS_KEPT = 2_000;
const PARTS_KEPT = 500;
/** The number of terms in a file of average length, for BM25's length normalisation. */
const USUAL_LENGTH = 1_000;

/** The most that a term can score in each field. */
const WEIGHTS = { name: 10, folder: 4, parts: 5, summary: 5, sources: 8, words: 20 };
/** A rung that is not a file has no text besides its summary, so the summary weighs more. */
const SUMMARY_ONLY_WEIGHT = 16;

/** Postings are stored by group, so that a search for one kind of document reads only that kind's postings. */
export const GROUPS = { file: 0, folder: 1, changeset: 2, root: 3, insight: 4 };

export function groupOf(kind: SearchKind): number {
  if (kind === "insight") return GROUPS.insight;
  if (kind === "repo" || kind === "directory") return GROUPS.folder;
  const target = NOTE_TARGET_OF_KIND[kind];
  return target === "code" ? GROUPS.file : GROUPS[target];
}

export interface Shown {
  path: string;
  kind: SearchKind;
  summary: string;
  stale?: true;
}

/** An embedded rung. `terms` has a space before and after each term, so that a substring test matches whole terms. */
export interface Part extends Shown {
  terms: string;
}

/** What each term scores in one document, as a small whole number. */
export type Impacts = [term: string, impact: number][];

/** One note or Insight. It is ranked as a whole, and its best parts are shown after it. */
export interface SearchDocument {
  id: number;
  shown: Shown;
  parts: Part[];
  /**
   * The part of `impacts` that comes from the file's own text. It is stored for reuse when only the summary changes.
   */
  words: Impacts;
  impacts: Impacts;
}

/** A file and a folder at the same path get the same id, so that one replaces the other. */
export function documentId(kind: SearchKind, path: string): number {
  const space = kind !== "insight" && NOTE_TARGET_OF_KIND[kind] === "code" ? "file" : kind;
  return Number.parseInt(sha1(`${space} ${path}`).slice(0, 13), 16);
}

/** BM25's curve: each repeat of a term adds less than the last. */
function saturated(count: number, half: number): number {
  return count / (count + half);
}

export function wordsOf(bytes: Buffer | null): Impacts {
  const head = bytes?.subarray(0, TEXT_BYTES);
  if (!head || head.includes(0)) return [];
  const counts = [...countTerms(head.toString())];
  // The length is rounded to coarse steps, so that a small edit leaves most postings unchanged.
  const length = 2 ** (Math.round(2 * Math.log2(counts.reduce((sum, [, count]) => sum + count, 1))) / 2);
  const half = 1.5 * (0.6 + (0.4 * length) / USUAL_LENGTH);
  return counts
    .sort(([, a], [, b]) => b - a)
    .slice(0, WORDS_KEPT)
    .map(([term, count]) => [term, Math.ceil(WEIGHTS.words * saturated(count, half))]);
}

function impactsOf(words: Impacts, fields: [text: string, weight: number][]): Impacts {
  const impacts = new Map(words);
  for (const [text, weight] of fields) {
    for (const [term, count] of countTerms(text.slice(0, FIELD_CHARACTERS)))
      impacts.set(term, (impacts.get(term) ?? 0) + Math.ceil(weight * saturated(count, 0.5)));
  }
  return [...impacts];
}

function shownOf({ path, kind, summary, stale }: Rung): Shown {
  return {
    path,
    kind,
    summary: summary.slice(0, SUMMARY_CHARACTERS).replace(TRAILING_SURROGATE, ""),
    ...(stale && { stale }),
  };
}

function summariesOf({ summary, parsed_summary = "" }: Rung): string {
  return `${summary}\n${parsed_summary}`;
}

export function rungDocument(rung: Rung, words: Impacts): SearchDocument {
  const embedded = flatten(rung)
    .slice(1)
    .filter(({ kind }) => kind !== "linechange")
    .slice(0, PARTS_KEPT);
  const nameOf = ({ path }: Rung): string => (path.startsWith(rung.path) ? path.slice(rung.path.length) : path);
  const texts = embedded.map((part) => `${nameOf(part)} ${summariesOf(part)}`.slice(0, FIELD_CHARACTERS));
  const slash = rung.path.lastIndexOf("/") + 1;
  // A commit is looked for by its short id too.
  const name = rung.kind === "changeset" ? `${rung.path} ${rung.path.slice(0, 7)}` : rung.path.slice(slash);
  const names: Impacts =
    rung.kind === "file" ? [...namesOf(rung.path)].map(([known, exactness]) => [nameTerm(known), exactness]) : [];
  return {
    id: documentId(rung.kind, rung.path),
    shown: shownOf(rung),
    parts: embedded.map((part, at) => ({
      ...shownOf(part),
      terms: ` ${[...new Set(termsOf(texts[at] as string))].join(" ")} `,
    })),
    words,
    impacts: impactsOf(words, [
      [name, WEIGHTS.name],
      [rung.path.slice(0, slash), WEIGHTS.folder],
      [texts.join("\n"), WEIGHTS.parts],
      [summariesOf(rung), rung.kind === "file" ? WEIGHTS.summary : SUMMARY_ONLY_WEIGHT],
      [rung.kind === "file" ? rung.sources.map(({ title }) => title).join("\n") : "", WEIGHTS.sources],
    ]).concat(names),
  };
}

export function insightDocument({ id, kind, text, paths = [] }: Insight): SearchDocument {
  return {
    id: documentId("insight", id),
    shown: { path: id, kind: "insight", summary: text },
    parts: [],
    words: [],
    impacts: impactsOf(
      [],
      [
        [text, WEIGHTS.words + WEIGHTS.summary],
        [[kind, ...paths].join(" "), WEIGHTS.folder],
      ],
    ),
  };
}
