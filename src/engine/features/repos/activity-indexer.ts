import { timeOf } from "../../../protocol/text.ts";
import type { Activity } from "../../schema/tables.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";

/** Totals are kept for each of these periods, so that any time span needs at most a few hundred rows. */
export const GRAIN_MS = { minute: 60_000, hour: 3_600_000, day: 86_400_000 };
export type Grain = keyof typeof GRAIN_MS;

function keyOf(grain: string, startMs: number): string {
  return `${grain} ${timeOf(startMs)}`;
}

export function activityBetween(state: RepoState, grain: Grain, fromMs: number, toMs: number): Promise<Activity[]> {
  return state.rows("activity").find("keysBetween", keyOf(grain, fromMs), keyOf(grain, toMs));
}

async function add(state: RepoState, at: string, total: "landed" | "microdollars", amount: number): Promise<void> {
  const rows = state.rows("activity");
  for (const [grain, ms] of Object.entries(GRAIN_MS)) {
    const start_ms = Math.floor(Date.parse(at) / ms) * ms;
    const key = keyOf(grain, start_ms);
    const row = (await rows.get(key)) ?? { key, start_ms, landed: 0, microdollars: 0 };
    rows.put({ ...row, [total]: row[total] + amount });
  }
}

export const activityIndexer: Indexer = {
  DECISION: (state, { at }) => add(state, at, "landed", 1),
  async COST(state, { at, usd }) {
    if (usd) await add(state, at, "microdollars", Math.round(usd * 1e6));
  },
};
