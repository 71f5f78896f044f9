import { accountOf } from "../../../protocol/names.ts";
import { type AskRecord, askState, changesetOf, isBookkeeping, isHeld, isIdle } from "../../../protocol/nouns/ask.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import { type LaneRecord, whyFrozen } from "../../../protocol/nouns/lane.ts";
import { isStopped } from "../../../protocol/rules/holds.ts";
import { isTarget, whyRetired } from "../../../protocol/rules/targets.ts";
import { timeOf } from "../../../protocol/text.ts";
import { shortCommit } from "../../../protocol/words/plain.ts";
import { type TimerKind, timerKey } from "../../schema/working-tables.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { setBacklogHeld } from "./backlogs.ts";
import { findInLanes, partsOf, putAsk, revertsAheadOf, setTimer } from "./records.ts";
import { markStackDue } from "./stack-records.ts";

const NEVER_MS = Number.MAX_SAFE_INTEGER;

/**
 * Reverts of one file must land newest first. Otherwise the older revert could find nothing to undo, and the newer one
 * would then restore the older work. So a revert is held unless the newer ones are ahead of it in the queue.
 */
async function whyBehindReverts(state: RepoState, changeset: Changeset): Promise<string | undefined> {
  for (const { newest, commit } of await revertsAheadOf(state, changeset)) {
    const { reverts, seq, submit_ask } = await state.changesets.need(newest);
    const isAhead = reverts?.ordered && seq < changeset.seq && askState(await state.asks.need(submit_ask)) === "ready";
    if (!isAhead) return `the revert of the newer commit ${shortCommit(commit)} has to land first`;
  }
  return undefined;
}

/**
 * Returns the reason why an Ask is held, if it is. A HOLD on its claim is handled separately. A hold by the change below
 * comes last, so that zz moves only a change that nothing else holds.
 */
async function whyHeld(state: RepoState, ask: AskRecord): Promise<string | undefined> {
  const isProposal = ask.kind === "changeset_review" || ask.kind === "submit_changeset";
  const changeset = isProposal ? await state.changesets.need(changesetOf(ask) as string) : undefined;
  if (changeset && ask.kind === "submit_changeset" && !isTarget(state, changeset.target))
    return whyRetired(changeset.target);
  const behind = changeset && ask.kind === "submit_changeset" && (await whyBehindReverts(state, changeset));
  if (behind) return behind;
  // An incident's reverts must land even though the incident has stopped everything else.
  if (changeset?.reverts?.ordered) return undefined;
  const works = changeset ? [changeset, ...(await partsOf(state, changeset))] : [];
  for (const id of new Set([ask, ...works].map(({ lane }) => lane))) {
    const frozen = whyFrozen(await state.lanes.need(id));
    if (frozen) return frozen;
  }
  const stopped = works.find(({ author }) => isStopped(state.repo.settings.stopped, author));
  if (stopped) return `its author, ${stopped.author}, is stopped`;
  const report = ask.kind === "submit_changeset" ? works.flatMap(({ reported = [] }) => reported)[0] : undefined;
  return report ? `${report} says that it is tainted` : changeset?.held_below;
}

/** Pauses a timer, keeping its remaining time, or resumes it. Returns the new due time if it was resumed. */
async function setTimerRunning(
  state: RepoState,
  kind: TimerKind,
  subject: string,
  running: boolean,
  atMs: number,
): Promise<number | undefined> {
  const timer = await state.rows("timers").get(timerKey(kind, subject));
  if (!timer || running === (timer.left_ms === undefined)) return undefined;
  if (running) setTimer(state, kind, subject, atMs + (timer.left_ms as number));
  else state.rows("timers").put({ kind, subject, due_ms: NEVER_MS, left_ms: Math.max(timer.due_ms - atMs, 0) });
  return running ? atMs + (timer.left_ms as number) : undefined;
}

/** Recomputes whether an Ask is held. While it is held, its lease and its deadline are paused. An idle Ask is left alone. */
export async function updateHeldState(
  state: RepoState,
  before: AskRecord,
  at: string,
  changes: Partial<AskRecord> = {},
): Promise<void> {
  if (before.answer || isBookkeeping(before.kind) || isIdle(before)) return;
  const ask = { ...before, ...changes, frozen: await whyHeld(state, before) };
  if (ask.frozen === before.frozen && ask.claim === before.claim) return;
  if (ask.below && ask.frozen) markStackDue(state, changesetOf(ask) as string);
  const running = !isHeld(ask);
  if (ask.claim) await setTimerRunning(state, "lease", ask.id, running, Date.parse(at));
  const deadlineMs = ask.deadline
    ? await setTimerRunning(state, "due", ask.id, !ask.frozen, Date.parse(at))
    : undefined;
  await putAsk(state, deadlineMs === undefined ? ask : { ...ask, deadline: timeOf(deadlineMs) });
}

async function updateHeldStates(state: RepoState, asks: AskRecord[], at: string): Promise<void> {
  await state.changesets.prefetch([...new Set(asks.flatMap((ask) => changesetOf(ask) ?? []))]);
  await state.rows("timers").prefetch(asks.flatMap(({ id, claim }) => (claim ? timerKey("lease", id) : [])));
  for (const ask of asks) await updateHeldState(state, ask, at);
}

function frozenOf(lane: LaneRecord, above: LaneRecord["frozen"]): LaneRecord["frozen"] {
  if (lane.stop) return { status: "stopped", by: lane.id };
  return above?.status !== "stopped" && lane.hold ? { status: "held", by: lane.id } : above;
}

/**
 * Recomputes `frozen` for a Lane and its descendants. Returns the Lanes whose Asks may be affected. Those include the
 * Lanes on whose branches they gather, since a Lane's Changeset may have parts from Lanes below it.
 */
async function updateFrozenLanes(state: RepoState, top: string): Promise<Set<string>> {
  const affected = new Set<string>();
  const family = await state.lanes.find("family", top);
  await state.rows("laneBacklogs").prefetch(family.map(({ id }) => id));
  // A Lane is newer than its origin, so this order reaches the origin first.
  for (const lane of family.sort((a, b) => a.seq - b.seq)) {
    const frozen = frozenOf(lane, lane.origin === null ? undefined : (await state.lanes.need(lane.origin)).frozen);
    if (frozen?.by === lane.frozen?.by && frozen?.status === lane.frozen?.status) continue;
    state.lanes.put({ ...lane, frozen });
    if (!frozen !== !lane.frozen) await setBacklogHeld(state, lane.id, !!frozen);
    affected.add(lane.id).add(lane.gathers_in ?? lane.id);
  }
  return affected;
}

async function changeLane(state: RepoState, id: string, changes: Partial<LaneRecord>, at: string): Promise<void> {
  state.topics.add("rules");
  state.lanes.put({ ...(await state.lanes.need(id)), ...changes });
  const lanes = await updateFrozenLanes(state, id);
  await updateHeldStates(state, await findInLanes(lanes, (some) => state.asks.find("activeInLanes", some)), at);
}

async function changeStopped(state: RepoState, agent: string, stops: boolean, at: string): Promise<void> {
  const before = state.repo.settings.stopped;
  const stopped = stops ? [...before, agent] : before.filter((name) => name !== agent);
  state.repo = { ...state.repo, settings: { ...state.repo.settings, stopped } };
  state.topics.add("rules");
  const changesets = await state.changesets.find("liveOfAccount", accountOf(agent));
  const proposals = changesets.flatMap(({ review_ask, submit_ask }) => [review_ask, submit_ask]);
  await updateHeldStates(state, await state.asks.needAll(proposals), at);
}

async function changeClaim(state: RepoState, id: string, hold: LaneRecord["hold"], at: string): Promise<void> {
  const ask = await state.asks.need(id);
  await updateHeldState(state, ask, at, { claim: ask.claim && { ...ask.claim, hold } });
}

export const holdIndexer: Indexer = {
  ASK: async (state, { id, at }) => updateHeldState(state, await state.asks.need(id), at),
  async SETTINGS(state, { policy, at }) {
    if (!policy?.targets) return;
    const live = (await state.changesets.find("live")).filter(({ target }) => target !== state.defaultBranch);
    await updateHeldStates(state, await state.asks.needAll(live.map(({ submit_ask }) => submit_ask)), at);
  },
  HOLD(state, { lane, ask, from: by, firm, reason, automatic, at }) {
    const hold = { by, firm, reason, ...(automatic && { automatic }) };
    return ask ? changeClaim(state, ask, hold, at) : changeLane(state, lane, { hold }, at);
  },
  STOP(state, { lane, agent, from: by, reason, at }) {
    return agent ? changeStopped(state, agent, true, at) : changeLane(state, lane, { stop: { by, reason } }, at);
  },
  RESUME(state, { lane, ask, agent, at }) {
    if (agent) return changeStopped(state, agent, false, at);
    return ask
      ? changeClaim(state, ask, undefined, at)
      : changeLane(state, lane, { hold: undefined, stop: undefined }, at);
  },
};
