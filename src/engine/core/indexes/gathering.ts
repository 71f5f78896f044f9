import { changesetOf, isBookkeeping } from "../../../protocol/nouns/ask.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { gathererOf, markLaneDue, updateAsk } from "./records.ts";
import { updateTask } from "./tasks.ts";

async function markDueIfGathering(state: RepoState, lane: string): Promise<void> {
  if ((await state.lanes.need(lane)).review_gate === "end_of_lane") markLaneDue(state, lane);
}

export const gatheringIndexer: Indexer = {
  async GATHER(state, { lane: id, base, head, parts: steps, rebuilt }) {
    const lane = await state.lanes.need(id);
    const kept = rebuilt ? undefined : lane.branch;
    const parts = [...(kept?.parts ?? [])];
    let stale = kept?.stale;
    for (const { changeset: part, commit } of steps) {
      const changeset = await state.changesets.need(part);
      // A part may have been cancelled while the ref was moving. The branch must then be rebuilt without it.
      if ((await state.asks.need(changeset.submit_ask)).answer) {
        stale = true;
        continue;
      }
      parts.push(part);
      state.changesets.put({ ...changeset, state: "gathered", gathered_as: commit });
      await updateAsk(state, changeset.submit_ask, { gathered: true });
      if (changeset.task) await updateTask(state, changeset.task);
    }
    const proposed = rebuilt || steps.length === 0 ? lane.branch?.proposed : undefined;
    state.lanes.put({ ...lane, branch: { base, head, parts, stale, proposed } });
    markLaneDue(state, id);
  },
  async CHANGESET(state, { lane: id, changeset: { id: laneChangeset, parts, revises } }) {
    if (!parts || revises) return;
    const lane = await state.lanes.need(id);
    state.lanes.put({ ...lane, branch: lane.branch && { ...lane.branch, proposed: laneChangeset } });
    for (const part of parts) {
      const { task } = await state.changesets.need(part);
      if (task && (await state.tasks.need(task)).changeset === part) await updateTask(state, task, { parked: null });
    }
  },
  async ANSWER(state, { ask: id }) {
    const ask = await state.asks.need(id);
    if (isBookkeeping(ask.kind)) return;
    await markDueIfGathering(state, ask.lane);
    const lane = await gathererOf(state, ask.lane);
    if (!ask.gathered || !lane.branch) return;
    const parts = lane.branch.parts.filter((part) => part !== changesetOf(ask));
    state.lanes.put({ ...lane, branch: { ...lane.branch, parts, stale: true, proposed: undefined } });
    // The task may have been parked because of the Lane's Changeset. It is no longer part of that, so unpark it.
    const { task } = await state.changesets.need(changesetOf(ask) as string);
    if (task && (await state.tasks.need(task)).changeset === changesetOf(ask))
      await updateTask(state, task, { parked: null });
  },
  CANCEL: (state, { lane }) => markDueIfGathering(state, lane),
};
