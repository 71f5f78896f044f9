import { ROOT_LANE } from "../../../protocol/names.ts";
import { LIVE_STATES } from "../../../protocol/nouns/changeset.ts";
import type { EntryType } from "../../../protocol/nouns/entry.ts";
import type { LaneRecord } from "../../../protocol/nouns/lane.ts";
import { cascadeStatus } from "../../../protocol/rules/cascades.ts";
import type { LaneProgress, SettledWork } from "../../../protocol/rules/lane-status.ts";
import { holdsUpParent, laneProgress, rollUp } from "../../../protocol/rules/lane-status.ts";
import type { Transaction } from "../../store/transaction.ts";

/** The types of entry that can change a Lane's progress without changing any task's state. */
const AFFECT_PROGRESS: EntryType[] = ["LANE", "LANE_UPDATE", "CHANGESET", "ANSWER", "DECISION", "CASCADE_UPDATE"];

async function* childrenNewestFirst(tx: Transaction, origin: string): AsyncGenerator<LaneRecord> {
  for (let before = Number.MAX_SAFE_INTEGER, limit = 4; ; limit *= 4) {
    const children = await tx.lanes.find("page", "newest", before, { origin }, limit);
    yield* children;
    if (children.length < limit) return;
    before = (children.at(-1) as LaneRecord).seq;
  }
}

/** Stops at the first unfinished item, so that a large Lane costs no more than a small one. */
async function progressOf(tx: Transaction, id: string): Promise<LaneProgress> {
  const hasTask = async (states: readonly string[]): Promise<boolean> =>
    (await tx.tasks.find("inLaneWithState", id, states, 1)).length > 0;
  const hasChangeset = async (states: readonly string[]): Promise<boolean> =>
    (await tx.changesets.find("inLaneWithState", id, states, 1)).length > 0;
  if ((await hasTask(["open", "in_flight", "needs_attention"])) || (await hasChangeset(LIVE_STATES)))
    return "unfinished";

  const children: SettledWork["children"] = [];
  // The newest are the likeliest to be unfinished.
  for await (const { id: child, status } of childrenNewestFirst(tx, id)) {
    const progress = holdsUpParent({ status }) ? await progressOf(tx, child) : undefined;
    if (holdsUpParent({ status, progress })) return "unfinished";
    children.push({ status, progress });
  }
  const hasLanding = (await hasChangeset(["merged"])) || (await hasTask(["landed"]));
  // One completed task decides the matter. If there is none, any closed one does.
  const closedTasks = hasLanding
    ? []
    : [
        ...(await tx.tasks.find("oneCompletedInLane", id)),
        ...(await tx.tasks.find("inLaneWithState", id, ["closed"], 1)),
      ];
  return laneProgress({ children, hasLanding, closedTasks });
}

async function record(tx: Transaction, lane: LaneRecord): Promise<void> {
  const { id } = lane;
  const started = lane.cascade === id ? await tx.rows("cascades").get(id) : undefined;
  const facts = {
    lane,
    needsAttention: (await tx.tasks.find("oneNeedingAttentionInLane", id)).length > 0,
    downstream: started && cascadeStatus(tx.policy, started),
    // The root Lane is never finished.
    progress: id === ROOT_LANE ? ("unfinished" as const) : await progressOf(tx, id),
  };
  await tx.append(rollUp(tx.context, facts));
}

/** Records the new status of each Lane whose work this transaction changed, and of those above it. */
export async function rollUpLanes(tx: Transaction): Promise<void> {
  // Nothing to do for a replayed or adopted history, which has these entries already.
  if (tx.appended.length === 0) return;
  const lanesWithEntries = tx.appended.filter(({ type }) => AFFECT_PROGRESS.includes(type)).map(({ lane }) => lane);
  if (tx.workChanged.has(ROOT_LANE)) await record(tx, await tx.lanes.need(ROOT_LANE));
  for (const changed of new Set([...tx.workChanged, ...lanesWithEntries])) {
    for (let id: string | null = changed; id !== null && id !== ROOT_LANE; ) {
      const lane = await tx.lanes.need(id);
      await record(tx, lane);
      id = lane.origin;
    }
  }
  tx.workChanged.clear();
}
