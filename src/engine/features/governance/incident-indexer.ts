import { isLive } from "../../../protocol/nouns/changeset.ts";
import type { Report } from "../../../protocol/nouns/trust.ts";
import { updateHeldState } from "../../core/indexes/holds.ts";
import { gathererOf } from "../../core/indexes/records.ts";
import { updateTask } from "../../core/indexes/tasks.ts";
import { firingKey } from "../../schema/tables.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";

/**
 * Stores a report, and holds or releases its Changeset. A contributor's report keeps that from landing unless it is
 * dismissed.
 */
async function putReport(state: RepoState, report: Report, at: string): Promise<void> {
  state.rows("reports").put(report);
  const changeset = report.weighs && report.changeset && (await state.changesets.need(report.changeset));
  if (!changeset) return;
  const others = (changeset.reported ?? []).filter((id) => id !== report.id);
  state.changesets.put({ ...changeset, reported: report.state === "dismissed" ? others : [...others, report.id] });
  if (isLive(changeset)) await updateHeldState(state, await state.asks.need(changeset.submit_ask), at);
  if (changeset.state !== "gathered") return;
  for (const ask of await state.asks.find("unansweredLaneSubmissions", (await gathererOf(state, changeset.lane)).id))
    await updateHeldState(state, ask, at);
}

export const incidentIndexer: Indexer = {
  REPORT: (state, { report, seq, lane, from, at }) =>
    putReport(state, { ...report, seq, lane, from, at, state: "open", judged_by: null }, at),
  async JUDGEMENT(state, { report, upheld, from, at }) {
    await putReport(
      state,
      { ...(await state.rows("reports").need(report)), state: upheld ? "upheld" : "dismissed", judged_by: from },
      at,
    );
  },
  async TRIPWIRE(state, { firing, seq, at }) {
    state.rows("firings").put({ ...firing, seq, at });
  },
  async TRIPWIRE_RESET(state, entry) {
    state.rows("firings").delete(firingKey(entry));
  },
  async SETTINGS(state, { reset = [] }) {
    for (const id of reset)
      for (const firing of await state.rows("firings").find("ofTripwire", id))
        state.rows("firings").delete(firingKey(firing));
  },
  async DROP(state, { drafts }) {
    for (const task of drafts) await updateTask(state, task, { draft: null });
  },
};
