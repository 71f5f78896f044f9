import { changesetOf } from "../../../protocol/nouns/ask.ts";
import type { Changeset, Conflict } from "../../../protocol/nouns/changeset.ts";
import { afterConflicts, afterSubmission, withSample } from "../../../protocol/rules/hot-files.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";

/** A submission counts as evidence only if its task named no file, since it is for those tasks that zz must guess. */
async function namedNoFile(state: RepoState, { task }: Changeset): Promise<boolean> {
  return !!task && !(await state.asks.need(task)).expects?.files.length;
}

export const hotFileIndexer: Indexer = {
  async ASK(state, ask) {
    if (ask.kind !== "resolve_conflict" || ask.payload.upstream) return;
    const changeset = await state.changesets.get(changesetOf(ask) ?? "");
    if (!changeset || changeset.reverts || changeset.backports) return;
    const rows = state.rows("hotFiles");
    const before = (await rows.get(changeset.target)) ?? { target: changeset.target, files: [], recent: [] };
    const hot = afterConflicts(before, ask.payload.conflicts as Conflict[]);
    rows.put((await namedNoFile(state, changeset)) ? withSample(hot, changeset) : hot);
  },
  async CHANGESET(state, { changeset: { id, revises, target = state.defaultBranch }, draft }) {
    const rows = state.rows("hotFiles");
    const before = !draft && !revises && (await rows.get(target));
    if (!before) return;
    const changeset = await state.changesets.need(id);
    const hot = afterSubmission(before);
    if (hot.files.length === 0) rows.delete(target);
    else rows.put((await namedNoFile(state, changeset)) ? withSample(hot, changeset) : hot);
  },
};
