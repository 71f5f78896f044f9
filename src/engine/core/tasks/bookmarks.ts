import { LRUCache } from "lru-cache";
import type { AskKind, AskRecord } from "../../../protocol/nouns/ask.ts";
import { type Rank, TOP_RANK } from "../../ports/questions.ts";
import { perEngine } from "../../runtime/engine.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { byRank } from "./ready.ts";

const CALLERS_KEPT = 20_000;
const CHANGES_PAGE = 64;

/**
 * How far a caller has looked through the ready Asks of one kind. It can take none down to the rank `through`, except
 * perhaps those that changed after `changed`, and those that were waiting for other work.
 */
export interface Bookmark {
  through: Rank;
  changed: { ready_seq: number; seq: number };
  /** The first Ask of each area that had to wait, best first. */
  waiting: (Rank & { id: string })[];
}

/** A caller's bookmarks. They hold for as long as `basis` is the same, which names all else that decides an offer. */
export interface Bookmarks {
  basis: string;
  byKind: Partial<Record<AskKind, Bookmark>>;
}

/** The bookmarks of callers that had many Asks to skip. Losing one only costs a scan. */
export const bookmarksOf = perEngine(() => new LRUCache<string, Bookmarks>({ max: CALLERS_KEPT }));

function allChangesSoFar({ repo }: RepoState): Bookmark["changed"] {
  return { ready_seq: repo.seq, seq: Number.MAX_SAFE_INTEGER };
}

export function newBookmark(state: RepoState): Bookmark {
  return { through: TOP_RANK, changed: allChangesSoFar(state), waiting: [] };
}

export function moveBackAbove(bookmark: Bookmark, { priority, seq }: Rank): void {
  bookmark.through = { priority, seq: seq - 1 };
  bookmark.waiting = bookmark.waiting.filter((ask) => byRank(ask, bookmark.through) <= 0);
}

/**
 * Looks again at the Asks that have changed, and moves the bookmark back to just above any that the caller can now
 * take. `mayRead` is asked before each one. Returns whether it got through them all.
 */
export async function updateBookmark(
  state: RepoState,
  kind: AskKind,
  bookmark: Bookmark,
  canTake: (ask: AskRecord) => Promise<boolean>,
  mayRead: () => boolean,
): Promise<boolean> {
  for (;;) {
    const { ready_seq, seq } = bookmark.changed;
    const page = await state.asks.find("readyChangedAfter", kind, ready_seq, seq, CHANGES_PAGE);
    for (const ask of page) {
      if (!mayRead()) return false;
      if (byRank(ask, bookmark.through) <= 0 && (await canTake(ask))) moveBackAbove(bookmark, ask);
      bookmark.changed = { ready_seq: ask.ready_seq as number, seq: ask.seq };
    }
    if (page.length < CHANGES_PAGE) break;
  }
  bookmark.changed = allChangesSoFar(state);
  return true;
}
