import type { Entry } from "../../protocol/nouns/entry.ts";
import type { PageBounds } from "../ports/storage.ts";
import type { RepoState } from "./repo-state.ts";

/** How much of a history is in memory at once, in work that goes through all of it. */
export const HISTORY_PAGE: PageBounds = { limit: 1_000, bytes: 2 * 1024 * 1024 };

/** Yields a repo's whole history, a page at a time. */
export async function* historyPages({ db, repo }: RepoState, bounds = HISTORY_PAGE): AsyncGenerator<Entry[]> {
  for (let after = 0; ; ) {
    const { texts, more } = await db.history.page(repo.id, { after }, bounds);
    const entries = texts.map((text): Entry => JSON.parse(text));
    after = entries.at(-1)?.seq ?? after;
    yield entries;
    if (!more) return;
  }
}
