import { ROOT_LANE } from "../../../protocol/names.ts";
import { type AskRecord, askState, isIdle, isTaskKind } from "../../../protocol/nouns/ask.ts";
import type { RepoState } from "../../store/repo-state.ts";

// An idle task is stored as ready even while its Lane is held, so the tallies of ready Asks include it. Each Lane keeps
// a count of such tasks, and one tally adds up the counts of the held Lanes. The root Lane needs no count, since nothing
// is ready while it is held.

const IN_HELD_LANES = "ready_in_held_lanes";

function isCounted(ask: AskRecord | undefined): boolean {
  return ask !== undefined && isIdle(ask) && askState(ask) === "ready";
}

async function backlogOf(state: RepoState, lane: string): Promise<number> {
  return (await state.rows("laneBacklogs").get(lane))?.ready ?? 0;
}

/** Call it before storing the Ask. */
export async function countInBacklog(state: RepoState, ask: AskRecord): Promise<void> {
  const { lane } = ask;
  if (lane === ROOT_LANE || !isTaskKind(ask.kind)) return;
  const step = Number(isCounted(ask)) - Number(isCounted(await state.asks.get(ask.id)));
  if (step === 0) return;
  const ready = (await backlogOf(state, lane)) + step;
  if (ready === 0) state.rows("laneBacklogs").delete(lane);
  else state.rows("laneBacklogs").put({ lane, ready });
  if ((await state.lanes.need(lane)).frozen) state.count(IN_HELD_LANES, step);
}

/** Call it when a Lane becomes held, and when it ceases to be. */
export async function setBacklogHeld(state: RepoState, lane: string, isHeld: boolean): Promise<void> {
  state.count(IN_HELD_LANES, (await backlogOf(state, lane)) * (isHeld ? 1 : -1));
}

/** How many tasks a worker could claim now. `total` reads a tally. */
export async function countReadyTasks(state: RepoState, total: (key: string) => number): Promise<number> {
  if ((await state.lanes.need(ROOT_LANE)).frozen) return 0;
  return total("ready:work") + total("ready:resolve_conflict") - total(IN_HELD_LANES);
}
