import { asName, namesIn, namesOf, withoutExtension } from "./file-names.ts";
import type { Hint } from "./history.ts";
import { queryTerms, termsOf } from "./terms.ts";

/** These are on the scale of a `Hint`'s score, with which they were fitted. */
const WEIGHTS = { text: 0.29, mentioned: 4.3, nameTerms: 1.6, folderTerms: 1.5 };

export interface FoundFile {
  path: string;
  /** What the index gave it for the query's terms. */
  score: number;
}

export interface FileOrder<File> {
  /** The files that the whole query is a name of, the most exact first. */
  named: File[];
  others: File[];
}

/** Orders a search's best files by their text, their paths and their history. Files that tie keep their order. */
export function orderFiles<File extends FoundFile>(
  files: readonly File[],
  query: string,
  hints?: ReadonlyMap<string, Hint>,
): FileOrder<File> {
  const [terms, wholeName, mentions] = [queryTerms(query), asName(query), namesIn(query)];
  // A long query's scores are higher, but not that much surer. The root keeps them from drowning the other evidence.
  const scale = Math.sqrt(1 + Math.max(0, ...files.map(({ score }) => score)));
  const weightsIn = (text: string): number[] => [...new Set(termsOf(text))].map((term) => terms.get(term) ?? 0);
  const scored = files.map((file) => {
    const names = namesOf(file.path);
    const slash = file.path.lastIndexOf("/") + 1;
    const inName = weightsIn(withoutExtension(file.path.slice(slash)));
    const score =
      (WEIGHTS.text * file.score) / scale +
      WEIGHTS.mentioned * Number([...names.keys()].some((name) => mentions.has(name))) +
      (WEIGHTS.nameTerms * inName.reduce((sum, weight) => sum + weight, 0)) / (inName.length || 1) +
      WEIGHTS.folderTerms * Math.max(0, ...weightsIn(file.path.slice(0, slash))) +
      (hints?.get(file.path)?.score ?? 0);
    return { file, score, exactness: names.get(wholeName) ?? 0 };
  });
  scored.sort((a, b) => b.exactness - a.exactness || b.score - a.score);
  return {
    named: scored.filter(({ exactness }) => exactness > 0).map(({ file }) => file),
    others: scored.filter(({ exactness }) => exactness === 0).map(({ file }) => file),
  };
}
