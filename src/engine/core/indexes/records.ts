import { type AskRecord, askState, isIdle } from "../../../protocol/nouns/ask.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { LaneRecord } from "../../../protocol/nouns/lane.ts";
import type { RevertRecord } from "../../../protocol/nouns/revert.ts";
import { type TimerKind, timerKey } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { countInBacklog } from "./backlogs.ts";

const LANES_IN_A_QUESTION = 64;

/** Returns the parts of a Lane's Changeset, or of a Lane's branch. */
export async function partsOf(state: RepoState, { parts = [] }: { parts?: string[] }): Promise<Changeset[]> {
  const found: Changeset[] = [];
  for (const id of parts) found.push(await state.changesets.need(id));
  return found;
}

/**
 * Returns the Lane whose branch receives this Lane's changes. That is the Lane itself, unless it is part of a task
 * above.
 */
export async function gathererOf(state: RepoState, id: string): Promise<LaneRecord> {
  const lane = await state.lanes.need(id);
  const above = lane.gathers_in === undefined ? undefined : await state.lanes.need(lane.gathers_in);
  return above?.review_gate === "end_of_lane" ? above : lane;
}

export async function gatherTogether(state: RepoState, one: string, other: string): Promise<boolean> {
  return (await gathererOf(state, one)).id === (await gathererOf(state, other)).id;
}

/** Asks a question about any number of Lanes, in lists that are short enough for one statement. */
export async function findInLanes<Doc>(
  lanes: Iterable<string>,
  find: (some: string[]) => Promise<Doc[]>,
): Promise<Doc[]> {
  const ids = [...lanes];
  const found: Doc[][] = [];
  for (let from = 0; from < ids.length; from += LANES_IN_A_QUESTION)
    found.push(await find(ids.slice(from, from + LANES_IN_A_QUESTION)));
  return found.flat();
}

export function markLaneDue(state: RepoState, lane: string): void {
  state.rows("lanesDue").put({ lane });
  state.topics.add("gathering");
}

/** Stores an Ask, keeps the counts of its Lane, and wakes those who wait for it. */
export async function putAsk(state: RepoState, changed: AskRecord): Promise<AskRecord> {
  const ask = { ...changed };
  if (isIdle(ask) && ask.frozen) ask.frozen = undefined;
  const isReady = askState(ask) === "ready";
  ask.ready_seq = isReady ? state.repo.seq : undefined;
  await countInBacklog(state, ask);
  state.asks.put(ask);
  if (!isReady || (isIdle(ask) && (await state.lanes.need(ask.lane)).frozen)) return ask;
  state.topics.add(`ready:${ask.kind}`);
  if (ask.kind === "submit_changeset" && ask.payload.gathers) markLaneDue(state, ask.lane);
  return ask;
}

export async function updateAsk(state: RepoState, id: string, changes: Partial<AskRecord>): Promise<AskRecord> {
  return putAsk(state, { ...(await state.asks.need(id)), ...changes });
}

export function setTimer(state: RepoState, kind: TimerKind, subject: string, dueMs: number): void {
  state.rows("timers").put({ kind, subject, due_ms: Math.ceil(dueMs) });
  state.topics.add("timers");
}

export function clearTimer(state: RepoState, kind: TimerKind, subject: string): void {
  state.rows("timers").delete(timerKey(kind, subject));
}

/** Ends an Ask's claim, if it has one, and its lease. */
export async function clearClaim(state: RepoState, id: string, changes: Partial<AskRecord> = {}): Promise<AskRecord> {
  if ((await state.asks.need(id)).claim) clearTimer(state, "lease", id);
  return updateAsk(state, id, { ...changes, claim: null });
}

/** Returns the record of the revert that this Changeset is, or is a revision of. */
export async function revertOf(state: RepoState, changeset: Changeset): Promise<RevertRecord | undefined> {
  for (let each: Changeset | undefined = changeset; each?.reverts; ) {
    const found = await state.rows("reverts").get(each.id);
    if (found) return found;
    each = each.revises ? await state.changesets.get(each.revises) : undefined;
  }
  return undefined;
}

/** The reverts that must land before this Changeset, and have not. */
export async function revertsAheadOf(state: RepoState, { reverts }: Changeset): Promise<RevertRecord[]> {
  const ahead: RevertRecord[] = [];
  for (const changeset of await state.changesets.needAll(reverts?.after ?? [])) {
    const revert = await revertOf(state, changeset);
    if (revert?.landed_seq === null) ahead.push(revert);
  }
  return ahead;
}
