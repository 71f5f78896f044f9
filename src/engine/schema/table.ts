/** A table of JSON documents, each in one repo. */
export interface Table<Doc> {
  name: string;
  key(doc: Doc): string;
  /** Values that are copied out of the document into columns, so that queries can filter and sort on them. */
  columns: Record<string, (doc: Doc) => Value>;
  /** Each gives a running total that a document counts towards, so that counting never scans. */
  tallies?: ((doc: Doc) => string | undefined)[];
}

/** Fixes the type of a table's documents, so that the functions for its key and columns can infer it. */
export function table<Doc>(definition: Table<Doc>): Table<Doc> {
  return definition;
}

/** What a column can hold. */
export type Value = string | number | null;
