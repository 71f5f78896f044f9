import type { Entry } from "../../../protocol/nouns/entry.ts";
import type { PageBounds } from "../../ports/storage.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { nextSlice } from "../../runtime/slices.ts";
import type { RepoState } from "../../store/repo-state.ts";

export const SLICE: PageBounds = { limit: 250, bytes: 512 * 1024 };

/**
 * The `seq` of the last entry before a time, or 0. Entries have no index by time, but they are in its order, so this
 * halves the history. If a clock was once set back, it finds one of the places where the history passes that time.
 */
async function lastSeqBefore(state: RepoState, ms: number): Promise<number> {
  let [low, high] = [0, state.repo.seq];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    const [entry] = await state.entries({ after: middle - 1, limit: 1 });
    if (entry && Date.parse(entry.at) < ms) low = middle;
    else high = middle - 1;
  }
  return low;
}

/**
 * Gives `visit` the entries since a time, oldest first, in slices between which other requests run. It stops at the
 * entry that was newest when it began, so that it ends however fast others write.
 */
export async function readPeriod(
  call: RepoCall,
  fromMs: number,
  visit: (state: RepoState, entries: Entry[]) => Promise<void>,
): Promise<void> {
  let { after, last } = await call.read(async (state) => ({
    after: await lastSeqBefore(state, fromMs),
    last: state.repo.seq,
  }));
  while (after < last) {
    await nextSlice(call.engine);
    call.signal?.throwIfAborted();
    after = await call.read(async (state) => {
      const bounds = { ...SLICE, limit: Math.min(SLICE.limit, last - after) };
      const { texts } = await state.db.history.page(state.repo.id, { after }, bounds);
      const entries = texts.map((text): Entry => JSON.parse(text));
      await visit(state, entries);
      return entries.at(-1)?.seq ?? last;
    });
  }
}
