import { isRepoGone } from "../../../core/repo/admit.ts";
import type { SearchHit, SearchQuery } from "../../../ports/storage.ts";
import type { Engine } from "../../../runtime/engine.ts";
import { type HeavyWork, runAside } from "../../../runtime/heavy-work.ts";
import type { RepoRow } from "../../../schema/repo-row.ts";
import { type Hint, hintsFor } from "../../../search/history.ts";
import { isOneWord } from "../../../search/terms.ts";
import { recentHistory } from "./recent-history.ts";

interface Search {
  query: Omit<SearchQuery, "hints">;
  repo: RepoRow | undefined;
}

async function hintsOf(
  engine: Engine,
  { query: { query, kinds }, repo }: Search,
): Promise<Map<string, Hint> | undefined> {
  // One word is a look-up, and whoever looks for `parseUrl` doesn't want the file that changed last.
  if (!repo || (kinds && !kinds.includes("file")) || isOneWord(query)) return undefined;
  try {
    const history = await recentHistory(engine, repo);
    return history && hintsFor(history, query);
  } catch (error) {
    // The index alone still gives a useful answer.
    if (!engine.closing.aborted && !isRepoGone(error)) engine.onError(error);
    return undefined;
  }
}

export const searchWork: HeavyWork<Search, SearchHit[]> = {
  name: "search",
  async run(engine, search) {
    const hints = await hintsOf(engine, search);
    return engine.store.storage.read((db) => db.search.find({ ...search.query, hints }));
  },
};

/**
 * The query's scope must hold only repos that the caller may read. If it is one repo, pass that too, and its history
 * helps to rank its files.
 */
export function search(engine: Engine, query: Search["query"], repo?: RepoRow): Promise<SearchHit[]> {
  return runAside(engine, searchWork, { query, repo });
}
