import pLimit from "p-limit";
import type { Output } from "../../../protocol/operations/registry.ts";
import { queryWords } from "../../../protocol/search-words.ts";
import { titleOf } from "../../../protocol/text.ts";
import { readerOf } from "../../core/repo/view.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { isInRepo } from "../../runtime/call.ts";
import type { HeavyWork } from "../../runtime/heavy-work.ts";
import { runAside } from "../../runtime/heavy-work.ts";
import { type Message, send } from "../../runtime/messages.ts";
import { RepoState } from "../../store/repo-state.ts";

type Found = Output<"work_search">;

const REPOS_AT_ONCE = 6;

function newest<Item extends { at: string }>(items: Item[], limit: number): Item[] {
  return items.sort((one, other) => other.at.localeCompare(one.at)).slice(0, limit);
}

interface Query {
  words: string[];
  limit: number;
}

export const findWorkMessage: Message<Query, Found> = {
  name: "find_work",
  run: (engine, repo, { words, limit }) =>
    engine.store.storage.read(async (db) => {
      const found: Found = { tasks: [], changesets: [] };
      const which = ["matching", "newest", Number.MAX_SAFE_INTEGER, { columns: {}, words }, limit] as const;
      const rows = new RepoState(db, repo);
      for (const { id, state, gathered, cancelled, at, description } of await rows.tasks.find(...which))
        found.tasks.push({ repo: repo.slug, id, state, gathered, cancelled, at, title: titleOf(description) });
      for (const { id, state, sent_back, at, message } of await rows.changesets.find(...which))
        found.changesets.push({ repo: repo.slug, id, state, sent_back, at, title: titleOf(message) });
      return found;
    }),
};

/** A word that is rare or absent makes this read every task of every repo. */
export const workSearch: HeavyWork<Query & { repoIds: string[] }, Found> = {
  name: "work_search",
  async run(engine, { repoIds, ...query }) {
    const found = await pLimit(REPOS_AT_ONCE).map(repoIds, (id) => send(engine, id, findWorkMessage, query));
    return {
      tasks: newest(
        found.flatMap((each) => each?.tasks ?? []),
        query.limit,
      ),
      changesets: newest(
        found.flatMap((each) => each?.changesets ?? []),
        query.limit,
      ),
    };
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
    return runAside(engine, workSearch, { repoIds: repos.map(({ id }) => id), words, limit });
  },
} satisfies SomeHandlers;
