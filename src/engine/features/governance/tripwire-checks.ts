import { ROOT_LANE } from "../../../protocol/names.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { atLeast } from "../../../protocol/nouns/role.ts";
import type { Tripwire } from "../../../protocol/nouns/tripwire.ts";
import {
  isMessage,
  ownShare,
  type Reading,
  reactTo,
  readLaneSpending,
  readMonthSpending,
  readPaths,
  readReport,
  readShare,
  readTrust,
  slideWindow,
  trustTopics,
} from "../../../protocol/rules/tripwires.ts";
import { partsOf } from "../../core/indexes/records.ts";
import { lineageOf } from "../../core/repo/lanes.ts";
import { monthlyBudget } from "../../core/tasks/budgets.ts";
import type { Transaction } from "../../store/transaction.ts";
import { startRunbook } from "./runbook.ts";
import { appliesToLane, isFiring } from "./tripwire-scope.ts";

async function applyReadings(
  tx: Transaction,
  tripwire: Tripwire,
  laneId: string,
  readings: readonly Reading[],
): Promise<void> {
  for (const reading of readings) {
    const hasFired = await isFiring(tx, tripwire.id, reading.cause);
    const lane = await tx.lanes.need(tripwire.lane ?? laneId);
    const { entries, runbook } = reactTo(tx.context, tripwire, { lane, hasFired }, reading);
    await tx.append(entries);
    if (runbook) await startRunbook(tx, runbook, tx.context.newId("runbook"));
  }
}

/**
 * Tests the path and Trust tripwires on a Changeset. It runs at submission, and again at landing with the paths that
 * the merged commit really changes.
 */
export async function checkChangesetTripwires(
  tx: Transaction,
  changeset: Changeset,
  changed: readonly string[],
): Promise<void> {
  const { tripwires } = tx.repo.settings;
  if (tripwires.length === 0) return;
  const { author, lane, reverts } = changeset;
  const parts = await partsOf(tx, changeset);
  for (const part of parts) await checkChangesetTripwires(tx, part, part.write_set);
  const { paths, topics } = ownShare(changeset, parts, changed);
  for (const tripwire of reverts?.ordered ? [] : tripwires) {
    if (!(await appliesToLane(tx, tripwire, lane))) continue;
    const trust = tripwire.when.trust_below === undefined ? undefined : await tx.rows("trust").get(author);
    await applyReadings(tx, tripwire, lane, [
      ...readPaths(tripwire, changeset, paths),
      ...readTrust(tripwire, author, trust, topics),
    ]);
  }
}

async function checkTrust(
  tx: Transaction,
  tripwire: Tripwire,
  entries: readonly Entry[],
  agents: readonly string[],
): Promise<void> {
  for (const agent of agents) {
    const record = await tx.rows("trust").get(agent);
    const topics = trustTopics(agent, record, await tx.rows("firings").find("ofTripwireAbout", tripwire.id, agent));
    await applyReadings(tx, tripwire, entries[0]?.lane ?? ROOT_LANE, readTrust(tripwire, agent, record, topics));
  }
}

async function checkSpending(tx: Transaction, tripwire: Tripwire, entry: Entry): Promise<void> {
  for (const lane of await lineageOf(tx, entry.lane))
    if (await appliesToLane(tx, tripwire, lane.id))
      await applyReadings(tx, tripwire, lane.id, [readLaneSpending(lane)]);
  if (tripwire.lane === undefined)
    await applyReadings(tx, tripwire, ROOT_LANE, [readMonthSpending(await monthlyBudget(tx, tx.nowMs))]);
}

/**
 * The window of recent authors is not rebuilt from the history. It starts empty when the tripwire is set, and losing it
 * only delays a firing.
 */
async function checkMessageShare(tx: Transaction, tripwire: Tripwire, messages: readonly Entry[]): Promise<void> {
  const earlier = (await tx.rows("windows").get(tripwire.id))?.authors ?? [];
  const fired = await tx.rows("firings").find("ofTripwire", tripwire.id);
  const { authors, toRead } = slideWindow(
    tripwire,
    { earlier, fired },
    messages.map(({ from }) => from),
  );
  tx.rows("windows").put({ tripwire: tripwire.id, authors });
  for (const agent of toRead) {
    const reading = readShare(tripwire, agent, authors);
    if (!reading.why || !atLeast(await tx.roleOf(agent), "maintainer"))
      await applyReadings(tx, tripwire, (messages[0] as Entry).lane, [reading]);
  }
}

/** Tests every tripwire except those on paths against the entries that a command has just appended. */
export async function checkEntryTripwires(tx: Transaction): Promise<void> {
  const { tripwires } = tx.repo.settings;
  if (tripwires.length === 0 || tx.appended.length === 0) return;
  const [appended, agents] = [[...tx.appended], [...tx.trustChanged]];
  for (const tripwire of tripwires) {
    const { when } = tripwire;
    if (when.path_touched !== undefined) continue;
    const entries: Entry[] = [];
    for (const entry of appended)
      if (entry.type === "SETTINGS" || (await appliesToLane(tx, tripwire, entry.lane))) entries.push(entry);
    if (when.trust_below !== undefined && entries.length > 0) await checkTrust(tx, tripwire, entries, agents);
    if (when.message_share !== undefined && entries.some(isMessage))
      await checkMessageShare(tx, tripwire, entries.filter(isMessage));
    for (const entry of entries) {
      if (when.budget_exceeded && ["COST", "LANE_UPDATE", "SETTINGS"].includes(entry.type))
        await checkSpending(tx, tripwire, entry);
      if (when.reported === undefined || (entry.type !== "REPORT" && entry.type !== "JUDGEMENT")) continue;
      const report = await tx.rows("reports").need(entry.type === "REPORT" ? entry.report.id : entry.report);
      await applyReadings(tx, tripwire, entry.lane, readReport(tripwire, report));
    }
  }
}
