import type { Output } from "../../../protocol/operations/registry.ts";
import { queryWords } from "../../../protocol/search-words.ts";
import { titleOf } from "../../../protocol/text.ts";
import { readerOf } from "../../core/repo/view.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { isInRepo } from "../../runtime/call.ts";
import type { HeavyWork } from "../../runtime/heavy-work.ts";
import { runAside } from "../../runtime/heavy-work.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { RepoState } from "../../store/repo-state.ts";

type Found = Output<"work_search">;

function newest<Item extends { at: string }>(items: Item[], limit: number): Item[] {
  return items.sort((one, other) => other.at.localeCompare(one.at)).slice(0, limit);
}

interface WorkSearch {
  repos: RepoRow[];
  words: string[];
  limit: number;
}

/** A word that is rare or absent makes this read every task of every repo. */
export const workSearch: HeavyWork<WorkSearch, Found> = {
  name: "work_search",
  async run(engine, { repos, words, limit }) {
    const found: Found = { tasks: [], changesets: [] };
    const which = ["matching", "newest", Number.MAX_SAFE_INTEGER, { columns: {}, words }, limit] as const;
    for (const repo of repos) {
      await engine.store.storage.read(async (db) => {
        const rows = new RepoState(db, repo);
        for (const { id, state, gathered, cancelled, at, description } of await rows.tasks.find(...which))
          found.tasks.push({ repo: repo.slug, id, state, gathered, cancelled, at, title: titleOf(description) });
        for (const { id, state, sent_back, at, message } of await rows.changesets.find(...which))
          found.changesets.push({ repo: repo.slug, id, state, sent_back, at, title: titleOf(message) });
      });
    }
    return { tasks: newest(found.tasks, limit), changesets: newest(found.changesets, limit) };
  },
};

export const workSearchHandlers = {
  async work_search(call, { query, limit }) {
    const { engine, actor } = call;
    const words = queryWords(query);
    if (words.length === 0) return { tasks: [], changesets: [] };
    const repos = isInRepo(call)
      ? [call.repo]
      : await engine.store.storage.read((db) => db.repos.readableBy(readerOf(actor)));
    return runAside(engine, workSearch, { repos, words, limit });
  },
} satisfies SomeHandlers;
