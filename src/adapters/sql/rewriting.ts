import type { RunOutput } from "../../engine/schema/working-tables.ts";
import type { RepoState } from "../../engine/store/repo-state.ts";
import type { Entry } from "../../protocol/nouns/entry.ts";
import { runAhead } from "./database.ts";
import { scanRows } from "./pages.ts";
import { sqlOf } from "./storage.ts";

// Reads and replaces stored JSON directly, bypassing the indexes and their caches. Only a purge uses this file.

export interface StoredRow<Key> {
  key: Key;
  json: string;
}

export function storedEntries(state: RepoState, afterSeq = 0): AsyncGenerator<StoredRow<number>> {
  const from = "entries WHERE repo_id = ? AND seq > ? ORDER BY seq LIMIT ?";
  return scanRows(sqlOf(state), "seq AS key, entry AS json", {
    column: "entry",
    from,
    values: [state.repo.id, afterSeq],
  });
}

/** Replaces a stored entry. The caller must rebuild the indexes afterwards. */
export async function replaceEntry(state: RepoState, entry: Entry): Promise<void> {
  const statement = "UPDATE entries SET entry = ? WHERE repo_id = ? AND seq = ?";
  await runAhead(sqlOf(state), statement, JSON.stringify(entry), state.repo.id, entry.seq);
}

export function storedDocuments(state: RepoState, table: string): AsyncGenerator<StoredRow<string>> {
  const from = `${table} WHERE repo_id = ? AND key > ? ORDER BY key LIMIT ?`;
  return scanRows(sqlOf(state), "key, doc AS json", { column: "doc", from, values: [state.repo.id, ""] });
}

/** Replaces only a row's document. Its key and its other columns don't change. */
export async function replaceDocument(state: RepoState, table: string, key: string, doc: unknown): Promise<void> {
  const statement = `UPDATE ${table} SET doc = ? WHERE repo_id = ? AND key = ?`;
  await runAhead(sqlOf(state), statement, JSON.stringify(doc), state.repo.id, key);
}

/** Yields the stored replies of all repos, since a reply doesn't record its repo. An encrypted one is not JSON. */
export function storedReplies(state: RepoState): AsyncGenerator<StoredRow<string>> {
  const from = "replies WHERE key > ? ORDER BY key LIMIT ?";
  return scanRows(sqlOf(state), "key, result AS json", { column: "result", from, values: [""] });
}

export async function replaceReply(state: RepoState, key: string, result: unknown): Promise<void> {
  await runAhead(sqlOf(state), "UPDATE replies SET result = ? WHERE key = ?", JSON.stringify(result), key);
}

/** The pieces of one run's output, in order. */
export async function storedOutput(state: RepoState, claim: string): Promise<RunOutput[]> {
  const statement = "SELECT doc FROM run_output WHERE repo_id = ? AND claim = ? ORDER BY position";
  return (await sqlOf(state).all<{ doc: string }>(statement, state.repo.id, claim)).map(({ doc }) => JSON.parse(doc));
}
