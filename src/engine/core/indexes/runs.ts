import type { Entry } from "../../../protocol/nouns/entry.ts";
import { monthOf } from "../../../protocol/rules/budgets.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";

/** Adds dollars, rounding to millionths so that floating-point errors don't build up. */
function addDollars(total: number, usd: number): number {
  return Math.round((total + usd) * 1e6) / 1e6;
}

/** A runner's pause. It is marked `over` once that runner has finished some work again. */
export type Notice = Entry<"PAUSE"> & { over?: true };

const CAUSES: Notice["cause"][] = ["outage", "budget", "setup"];

async function endNotices(state: RepoState, { from, automatic }: Entry): Promise<void> {
  if (automatic) return;
  const notices = state.rows("notices");
  for (const cause of CAUSES) {
    const notice: Notice | undefined = await notices.get(`${from} ${cause}`);
    if (!notice || notice.over) continue;
    const ended: Notice = { ...notice, over: true };
    notices.put(ended);
  }
}

export const runIndexer: Indexer = {
  ANSWER: endNotices,
  APPROVAL: endNotices,
  async CHANGESET(state, entry) {
    if (!entry.draft) await endNotices(state, entry);
  },
  async PAUSE(state, entry) {
    state.rows("notices").put(entry);
  },
  async COST(state, { lane: laneId, task: taskId, usd, at }) {
    state.count(`microdollars:${monthOf(at)}`, Math.round((usd ?? 0) * 1e6));
    if (taskId) {
      const task = await state.tasks.need(taskId);
      const { cost } = task;
      state.tasks.put({
        ...task,
        cost:
          usd === null ? { ...cost, unknown_runs: cost.unknown_runs + 1 } : { ...cost, usd: addDollars(cost.usd, usd) },
      });
    }
    for (let id: string | null = laneId; id !== null && usd !== null; ) {
      const lane = await state.lanes.need(id);
      const { cap_usd = null, spent_usd = 0 } = lane.budget ?? {};
      state.lanes.put({ ...lane, budget: { cap_usd, spent_usd: addDollars(spent_usd, usd) } });
      id = lane.origin;
    }
  },
};
