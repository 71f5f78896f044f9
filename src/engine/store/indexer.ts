import type { Entry, EntryType } from "../../protocol/nouns/entry.ts";
import { Hook, type Hooks } from "../hooks.ts";
import type { RepoState } from "./repo-state.ts";

/** Keeps some tables up to date with the entries that concern them. It may read only the entry and the indexes. */
export type Indexer = { [T in EntryType]?: (state: RepoState, entry: Entry<T>) => Promise<void> } & {
  /** Handles each entry type for which this indexer has no specific function. */
  everyEntry?: (state: RepoState, entry: Entry) => Promise<void>;
};

/** Indexers run in order, and each sees the rows that the earlier ones wrote. */
export const INDEXERS = new Hook<Indexer>();

type Apply = NonNullable<Indexer["everyEntry"]>;

/** For each engine's hooks, the functions that apply to each type of entry. */
const appliersOf = new WeakMap<Hooks, Map<EntryType, Apply[]>>();

function appliers(hooks: Hooks, type: EntryType): Apply[] {
  const byType = appliersOf.get(hooks) ?? new Map<EntryType, Apply[]>();
  if (!byType.has(type)) {
    const found = hooks
      .of(INDEXERS)
      .flatMap((indexer) => (indexer[type] as Apply | undefined) ?? indexer.everyEntry ?? []);
    appliersOf.set(hooks, byType.set(type, found));
  }
  return byType.get(type) as Apply[];
}

export async function applyEntry(state: RepoState, entry: Entry): Promise<void> {
  for (const apply of appliers(state.hooks, entry.type)) await apply(state, entry);
}
