import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { updateTask } from "./tasks.ts";

function notePurge(state: RepoState, seq: number): void {
  state.repo = { ...state.repo, settings: { ...state.repo.settings, purged: seq } };
}

export const purgeIndexer: Indexer = {
  async PURGE(state, { seq, changeset }) {
    notePurge(state, seq);
    const task = changeset && (await state.changesets.need(changeset)).task;
    if (task && (await state.tasks.need(task)).draft === changeset) await updateTask(state, task, { draft: null });
  },
  PURGE_END: async (state, { seq }) => notePurge(state, seq),
};
