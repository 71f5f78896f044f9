import type { Session } from "../ports/storage.ts";
import type { RepoRow, Settings } from "../schema/repo-row.ts";
import { BLANK_SETTINGS } from "../schema/repo-row.ts";
import type { Timer } from "../schema/working-tables.ts";
import { historyPages } from "./history-pages.ts";
import { applyEntry } from "./indexer.ts";
import { RepoState } from "./repo-state.ts";

/** Applies a history to empty indexes, a page at a time to bound memory. Returns the resulting settings. */
export async function replay(source: RepoState, target: Session): Promise<Settings> {
  let repo: RepoRow = { ...source.repo, settings: BLANK_SETTINGS };
  let seq = 0;
  for await (const entries of historyPages(source)) {
    const state = new RepoState(target, repo, { hooks: source.hooks });
    for (const entry of entries) {
      if (entry.seq !== ++seq) throw new Error(`The history of ${repo.slug} lacks entry ${seq}.`);
      state.repo = { ...state.repo, seq };
      await applyEntry(state, entry);
    }
    state.flush();
    repo = state.repo;
  }
  return repo.settings;
}

/** Rebuilds every index of a repo from its history. Leases keep their renewals. */
export async function rebuildIndexes(state: RepoState): Promise<void> {
  const renewed = await state.rows("timers").find("leases");
  const { db, repo } = state;
  await db.rows.clearIndexes(repo.id);
  state.repo = { ...repo, settings: await replay(state, db) };
  const rebuilt = new RepoState(db, state.repo);
  const isHeld = async ({ kind, subject }: Timer): Promise<boolean> =>
    kind === "seat"
      ? (await rebuilt.rows("seats").get(subject))?.ended === null
      : !!(await rebuilt.asks.get(subject))?.claim;
  for (const timer of renewed) if (await isHeld(timer)) rebuilt.rows("timers").put(timer);
  rebuilt.flush();
  state.forgetRows();
  state.topics.add("rules").add("timers");
}
