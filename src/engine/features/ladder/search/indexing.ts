import type { Rung } from "../../../../protocol/nouns/rung.ts";
import { moveCursor } from "../../../core/repo/cursors.ts";
import type { Engine } from "../../../runtime/engine.ts";
import type { RepoRow } from "../../../schema/repo-row.ts";
import type { LadderCursor } from "../../../schema/working-tables.ts";
import { documentId, type Impacts, rungDocument, type SearchDocument } from "../../../search/documents.ts";
import type { RepoState } from "../../../store/repo-state.ts";
import type { Transaction } from "../../../store/transaction.ts";

export interface IndexOptions {
  /** The result of `wordsOf` for each file, by its rung's path. A file that is not listed keeps its stored words. */
  words?: ReadonlyMap<string, Impacts>;
  /** The rung paths of deleted files and folders. */
  gone?: readonly string[];
}

/** The repo is locked while postings are written, so background work writes about this many at a time. */
const POSTINGS_AT_ONCE = 6_000;

async function documentsOf(
  rungs: readonly Rung[],
  wordsOf: (path: string) => Promise<Impacts>,
): Promise<SearchDocument[]> {
  const documents: SearchDocument[] = [];
  for (const rung of rungs) documents.push(rungDocument(rung, rung.kind === "file" ? await wordsOf(rung.path) : []));
  return documents;
}

function storedWords({ db, repo }: RepoState, path: string): Promise<Impacts> {
  return db.search.words(repo.id, documentId("file", path));
}

function goneIdsOf({ gone = [] }: IndexOptions): number[] {
  return gone.map((path) => documentId("file", path));
}

/** Indexes top-level rungs and the rungs embedded in them, replacing their old documents. */
export async function indexRungs(tx: Transaction, rungs: readonly Rung[], options: IndexOptions = {}): Promise<void> {
  const documents = await documentsOf(rungs, async (path) => options.words?.get(path) ?? storedWords(tx, path));
  await tx.db.search.write(tx.repo.id, documents, goneIdsOf(options));
}

/**
 * Like `indexRungs`, in several short transactions, of which the last moves a cursor. Each does nothing if another
 * process has moved the cursor first, since that one may have indexed newer rungs.
 */
export async function indexAndMoveCursor(
  engine: Engine,
  repo: RepoRow,
  [from, to]: [from: LadderCursor, to: Omit<LadderCursor, "name">],
  rungs: readonly Rung[],
  options: IndexOptions = {},
): Promise<void> {
  const documents = await documentsOf(
    rungs,
    async (path) => options.words?.get(path) ?? engine.store.read(repo, (state) => storedWords(state, path)),
  );
  let [start, postings] = [0, 0];
  for (const [at, { impacts }] of documents.entries()) {
    postings += impacts.length;
    if (postings < POSTINGS_AT_ONCE) continue;
    await engine.rest();
    const slice = documents.slice(start, at + 1);
    await moveCursor(engine, repo, from, from, (tx) => tx.db.search.write(repo.id, slice));
    [start, postings] = [at + 1, 0];
  }
  const goneIds = goneIdsOf(options);
  await moveCursor(engine, repo, from, to, (tx) => tx.db.search.write(repo.id, documents.slice(start), goneIds));
}
