import { LRUCache } from "lru-cache";
import { readCursor } from "../../core/repo/cursors.ts";
import { type Engine, perEngine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { Written } from "./commit-rungs.ts";
import { indexAndMoveCursor } from "./search/indexing.ts";

const LISTS_KEPT = 8;

/** A list of things to describe, which a cursor goes through a chunk at a time. */
export interface Walk<Item> {
  cursor: string;
  chunk: number;
  /** Lists the items between two states. It must return the same list each time. */
  list(from: string | null, to: string): Promise<Item[]>;
  write(items: Item[], to: string): Promise<Written>;
}

export interface WalkProgress {
  done: number;
  total: number;
  added: number;
  isAtGoal: boolean;
}

const listsOf = perEngine(() => new LRUCache<string, unknown[]>({ max: LISTS_KEPT }));

/**
 * Writes the next chunk on the way to `goal`, finishing any interrupted walk first. Returns undefined if already there.
 */
export async function writeNextChunk<Item>(
  engine: Engine,
  repo: RepoRow,
  walk: Walk<Item>,
  goal: string,
): Promise<WalkProgress | undefined> {
  const cursor = await readCursor(engine, repo, walk.cursor);
  const { at, done: start = 0, towards = goal } = cursor;
  if (towards === at) return undefined;
  const [lists, key] = [listsOf(engine), `${repo.id} ${walk.cursor} ${at} ${towards}`];
  const items = (lists.get(key) as Item[] | undefined) ?? (await walk.list(at, towards));
  const [done, total] = [Math.min(start + walk.chunk, items.length), items.length];
  if (done < total) lists.set(key, items);
  else lists.delete(key);
  const { rungs, added } = await walk.write(items.slice(start, done), towards);
  const next = done < total ? { at, towards, done, total } : { at: towards };
  await indexAndMoveCursor(engine, repo, [cursor, next], rungs);
  return { done, total, added, isAtGoal: next.at === goal };
}
