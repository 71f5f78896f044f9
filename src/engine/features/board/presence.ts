import type { BoardChange, SeatRecord } from "../../../protocol/nouns/board.ts";
import type { Processes } from "../../ports.ts";
import type { Call } from "../../runtime/call.ts";
import type { Presence } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";

const CHANGES_SHOWN = 200;

/** What is needed to tell whether a seat is still waiting. */
export interface Now {
  nowMs: number;
  processes: Processes;
}

export function nowOf({ engine }: Call, nowMs = engine.clock()): Now {
  return { nowMs, processes: engine.processes };
}

export async function presenceOf(state: RepoState, { letter, seq }: SeatRecord): Promise<Presence> {
  return (await state.rows("presences").get(letter)) ?? { letter, seen: seq };
}

/** What others have written since a version, oldest first. */
export async function changesByOthers(
  state: RepoState,
  { letter, lane }: SeatRecord,
  since: number,
  limit = CHANGES_SHOWN,
): Promise<BoardChange[]> {
  return (await state.rows("boardChanges").find("byOthers", lane, since, letter, limit)).reverse();
}

/** Whether a seat is still waiting. It is not if its process has died, or if there are changes that will wake it. */
export async function isWaiting(state: RepoState, seat: SeatRecord, { nowMs, processes }: Now): Promise<boolean> {
  const { wait } = await presenceOf(state, seat);
  if (seat.ended || !wait || wait.until_ms <= nowMs || processes.hasDied(wait)) return false;
  return (await changesByOthers(state, seat, wait.since, 1)).length === 0;
}
