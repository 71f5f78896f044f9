import { type AskRecord, askState, isTaskKind } from "../../../protocol/nouns/ask.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import { answer, automatic, defaultCoordinatorOf } from "../../../protocol/rules/context.ts";
import { withdraw } from "../../../protocol/rules/editing.ts";
import { parkUnlandedTasks, revisesLaneChangeset, startsFromChangeset } from "../../../protocol/rules/gathering.ts";
import { replaceAsk } from "../../../protocol/rules/incidents.ts";
import { changesetNamedBy, hasLostParts } from "../../core/changesets/lane-parts.ts";
import { findInLanes, gathererOf, markLaneDue, partsOf } from "../../core/indexes/records.ts";
import { BATCH_CHANGESETS, changesetsOf } from "../../core/queue/state.ts";
import { isLanding, openAsksOf } from "../../core/repo/in-flight.ts";
import { gatheringIn } from "../../core/repo/lanes.ts";
import { byRank } from "../../core/tasks/ready.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { Transaction } from "../../store/transaction.ts";
import { gather, refreshBranch } from "./branch.ts";
import { propose } from "./propose.ts";

/** The work in git that a Lane needs next. */
type Step = "rebuild" | "propose" | { gather: Changeset[] };

/** The tasks and `submit_changeset` Asks that have a claim or a Changeset, best first. */
async function workUnderWayIn(tx: Transaction, lanes: string[]): Promise<AskRecord[]> {
  const active = await findInLanes(lanes, (some) => tx.asks.find("activeInLanes", some));
  return active.filter(({ kind }) => isTaskKind(kind) || kind === "submit_changeset").sort(byRank);
}

async function hasIdleTask(tx: Transaction, lanes: string[]): Promise<boolean> {
  return (await findInLanes(lanes, (some) => tx.asks.find("oneIdleTaskInLanes", some))).length > 0;
}

/**
 * Ends an Ask that would bring back a removed part: a Lane's Changeset that includes it, or a task that starts from
 * one.
 */
async function endOutdated(tx: Transaction, ask: AskRecord, from: string): Promise<Draft[]> {
  if (ask.payload.gathers || (isTaskKind(ask.kind) && !startsFromChangeset(ask))) return [];
  const laneChangeset = await changesetNamedBy(tx, ask);
  if (!laneChangeset?.parts || !(await hasLostParts(tx, laneChangeset)) || (await isLanding(tx, laneChangeset.id)))
    return [];
  const reason = `Some of the work in ${laneChangeset.id} has left the Lane's branch.`;
  if (ask.task) {
    return revisesLaneChangeset(ask, laneChangeset)
      ? [automatic(answer(ask, from, "deny", { reason }))]
      : replaceAsk(tx.context, ask, await tx.tasks.need(ask.task), from, reason);
  }
  const ended = withdraw(from, await openAsksOf(tx, laneChangeset.id), "dropped", reason);
  return laneChangeset.task
    ? [
        automatic({ type: "CANCEL", lane: laneChangeset.lane, from, task: laneChangeset.task, reason, unblock: false }),
        ...ended,
      ]
    : ended;
}

/**
 * Does a Lane's work that needs no git, and returns the next step that does. If there is none, the Lane is no longer
 * due.
 */
async function nextStep(tx: Transaction, id: string): Promise<Step | undefined> {
  const lane = await gathererOf(tx, id);
  if (lane.id !== id) {
    tx.rows("lanesDue").delete(id);
    markLaneDue(tx, lane.id);
    return undefined;
  }
  const lanes = lane.review_gate === "end_of_lane" ? await gatheringIn(tx, id) : [id];
  for (const ask of await workUnderWayIn(tx, lanes))
    await tx.append(await endOutdated(tx, ask, defaultCoordinatorOf(tx.context, lane)));
  const { branch } = lane;
  if (branch?.stale) return "rebuild";
  const open = (await workUnderWayIn(tx, lanes)).filter(({ gathered }) => !gathered);
  const waiting = open.filter(
    (ask) => ask.payload.gathers && ask.kind === "submit_changeset" && askState(ask) === "ready",
  );
  if (waiting.length > 0) return { gather: await changesetsOf(tx, waiting.slice(0, BATCH_CHANGESETS)) };

  if (branch?.parts.length && open.length === 0 && !(await hasIdleTask(tx, lanes))) {
    if (branch.proposed) {
      const tasks = new Set<string>();
      for (const { task } of await partsOf(tx, branch))
        if (task && (await tx.tasks.need(task)).state === "in_flight") tasks.add(task);
      await tx.append(parkUnlandedTasks(tx.context, lane, [...tasks]));
    } else {
      const needingAttention = await findInLanes(lanes, (some) => tx.tasks.find("needingAttentionInLanes", some));
      if (needingAttention.every(({ gathered }) => gathered)) return "propose";
    }
  }
  tx.rows("lanesDue").delete(id);
  return undefined;
}

/** Does the next step for a Lane under `end_of_lane`. Several processes may safely do this at once. */
export async function advanceLane(engine: Engine, repo: RepoRow, id: string): Promise<void> {
  const step = await engine.store.write(repo, (tx) => nextStep(tx, id));
  if (step === "rebuild") await refreshBranch(engine, repo, id);
  else if (step === "propose") {
    await propose(engine, repo, id, (record) =>
      engine.store.write(repo, async (tx) => ((await nextStep(tx, id)) === "propose" ? record(tx) : undefined)),
    );
  } else if (step) await gather(engine, repo, id, step.gather);
}
