import { isManaged } from "../../../protocol/names.ts";
import type { Changeset, Conflict } from "../../../protocol/nouns/changeset.ts";
import { isLive } from "../../../protocol/nouns/changeset.ts";
import type { QueueStatus } from "../../../protocol/nouns/checks.ts";
import type { OpenIncident, Reverted, RevertRecord } from "../../../protocol/nouns/revert.ts";
import type { TaskRecord } from "../../../protocol/nouns/task.ts";
import { some, titleOf } from "../../../protocol/text.ts";
import { pullRequestText } from "../../../protocol/words/pull-request.ts";
import type { RepoState } from "../../store/repo-state.ts";

type QueueWait = QueueStatus["waits_for"];

/** Returns the task that zz opened because a revert could not land, unless that task has landed or closed. */
export async function openTaskOf(state: RepoState, { task: id }: RevertRecord): Promise<TaskRecord | undefined> {
  const task = id ? await state.tasks.need(id) : undefined;
  return task && task.state !== "closed" && task.state !== "landed" ? task : undefined;
}

/** Whether a revert is in review, in the merge queue, or claimed by a worker. */
export async function isInProgress(state: RepoState, revert: RevertRecord): Promise<boolean> {
  return isLive(await state.changesets.need(revert.newest)) || !!(await openTaskOf(state, revert))?.holder;
}

async function failureText(
  state: RepoState,
  { state: outcome, queue_failure }: Changeset,
  task?: TaskRecord,
): Promise<string> {
  const conflicts = task && ((await state.asks.need(task.ask)).payload.conflicts as Conflict[] | undefined);
  if (outcome === "conflicted")
    return conflicts ? `conflicts in ${some(conflicts.map(({ path }) => path))}` : "conflicts";
  if (outcome === "failed_checks") return `fails ${queue_failure ? `the check ${queue_failure.check}` : "the checks"}`;
  return outcome === "rolled" ? "was itself reverted" : `was ${outcome}`;
}

async function whyNotLanded(state: RepoState, revert: RevertRecord, queueWait: QueueWait): Promise<string> {
  const changeset = await state.changesets.need(revert.newest);
  if (changeset.state === "in_review") return `Its revert, ${changeset.id}, waits for review.`;
  if (isLive(changeset)) {
    const { frozen } = await state.asks.need(changeset.submit_ask);
    if (frozen) return `Its revert is held, since ${frozen}.`;
    const pull = changeset.pull_request_id && (await state.rows("pullRequests").need(changeset.pull_request_id));
    if (pull) return `Its revert's pull request ${pullRequestText(pull)}.`;
    if (queueWait === "green_head") return "Its revert does not make the red head pass.";
    if (queueWait === "runner") return "Its revert waits for a runner of the checks: zz repo merge";
    return `Its revert ${queueWait === "coordinator" ? "waits for a coordinator" : "is in the merge queue"}.`;
  }
  const task = await openTaskOf(state, revert);
  const setback = `Its revert ${await failureText(state, changeset, task)}`;
  if (!task) return `${setback}, and no task follows that up. Repeat the ROLL.`;
  if (task.holder) return `${setback}. ${task.holder} is working on that, as ${task.id}.`;
  if (task.state !== "open") return `${setback}. The task ${task.id} needs attention.`;
  const target = revert.order?.agent;
  const others = target ? ` other than ${target}${isManaged(target) ? "" : " and its agents"}` : "";
  return `${setback}. The task ${task.id} waits for a worker${others}.`;
}

/** Returns a revert's newest revision, that revision's state, and why it has not landed. */
export async function progressOf(
  state: RepoState,
  revert: RevertRecord,
  queueWait: QueueWait,
): Promise<Pick<Reverted, "revert" | "state" | "why">> {
  return {
    revert: revert.newest,
    state: (await state.changesets.need(revert.newest)).state,
    why: revert.landed_seq === null ? await whyNotLanded(state, revert, queueWait) : null,
  };
}

/** Returns the ROLLs whose reverts have not all landed, oldest first. Each lists at most `limit` of those reverts. */
export async function openIncidents(state: RepoState, queueWait: QueueWait, limit: number): Promise<OpenIncident[]> {
  const open = await state.db.rows.openIncidents(state.repo.id, limit);
  const incidents: OpenIncident[] = [];
  for (const { incident, total } of open) {
    const reverts = await state.rows("reverts").find("ofIncident", incident, limit);
    const remaining: Reverted[] = [];
    for (const revert of reverts) {
      const { commit, target, changeset, decisions } = revert;
      const title = titleOf((await state.changesets.need(revert.id)).message);
      const part = changeset && decisions.length === 0 && { part: changeset };
      remaining.push({ commit, target, ...part, title, ...(await progressOf(state, revert, queueWait)) });
    }
    const order = reverts[0]?.order;
    if (order) incidents.push({ ...order, left: total, remaining });
  }
  return incidents;
}
