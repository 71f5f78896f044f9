import { dequal } from "dequal";
import { ROOT_LANE } from "../../../protocol/names.ts";
import { changesetOf, isBookkeeping, isTaskKind } from "../../../protocol/nouns/ask.ts";
import type { Feedback, TaskRecord } from "../../../protocol/nouns/task.ts";
import { shareOf } from "../../../protocol/rules/progress.ts";
import { partsOfAsk, taskStatusFromParts, taskStatusOf } from "../../../protocol/rules/standing.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { updateContests } from "./contests.ts";
import { DEPENDENCY_CHANGES, updateBuiltOn, updateDependents, updateMoreDependents } from "./dependencies.ts";
import { gatherTogether, putAsk } from "./records.ts";
import { markStackDue } from "./stack-records.ts";

const FEEDBACK_KEPT = 10;

/**
 * Whether a change to a task may change its Lane's status. The root Lane never merges, so only attention matters there.
 */
function affectsLaneStatus(before: TaskRecord, task: TaskRecord): boolean {
  if (task.lane !== ROOT_LANE) return task.state !== before.state;
  return (task.state === "needs_attention") !== (before.state === "needs_attention");
}

/** Applies changes to a task, works out where it now stands, and passes that on to the Asks that wait for it. */
export async function updateTask(state: RepoState, id: string, changes: Partial<TaskRecord> = {}): Promise<void> {
  const before = await state.tasks.need(id);
  const changed = { ...before, ...changes };
  const ask = await state.asks.need(changed.ask);
  const changeset = changed.changeset ? await state.changesets.need(changed.changeset) : undefined;
  const parts: TaskRecord[] = [];
  for (const part of partsOfAsk(ask)) parts.push(await state.tasks.need(part));
  const sharesBranch = parts[0] !== undefined && (await gatherTogether(state, changed.lane, parts[0].lane));
  const standing =
    parts.length > 0 ? taskStatusFromParts(changed, parts, sharesBranch) : taskStatusOf(changed, ask, changeset);
  const task = { ...changed, ...standing };
  state.tasks.put(task);
  if (task.parts?.length !== before.parts?.length) state.count(DEPENDENCY_CHANGES, 1);
  if (affectsLaneStatus(before, task)) state.workChanged.add(task.lane);
  const parked = task.parked !== null || undefined;
  if (ask.parked !== parked && !ask.answer) await putAsk(state, { ...ask, parked });
  await updateContests(state, before, task);
  if (task.is_built_on) await updateBuiltOn(state, id);
  // A change that zz stacked waits for a conflict below it only while that is being resolved.
  if (task.state !== before.state && changeset?.state === "conflicted")
    for (const above of changeset.above ?? []) markStackDue(state, above);
  if (
    task.delivered !== before.delivered ||
    task.gathered !== before.gathered ||
    task.lacks !== before.lacks ||
    (task.state === "closed") !== (before.state === "closed")
  ) {
    // Work that has left its Lane's branch blocks its dependents again, and none of them may be claimed meanwhile.
    const isTakenBack = before.gathered === true && !task.gathered && !task.delivered;
    await updateDependentTasks(state, id, isTakenBack);
    if (task.parent) await updateTask(state, task.parent);
  } else if (task.parent && !dequal(shareOf(task), shareOf(before))) await updateTask(state, task.parent);
}

async function updateDependentTasks(state: RepoState, source: string, atOnce = false): Promise<void> {
  for (const waiting of await updateDependents(state, source, atOnce)) await updateTask(state, waiting);
}

function withFeedback(task: TaskRecord, feedback: Feedback): Feedback[] {
  return [...task.feedback, feedback].slice(-FEEDBACK_KEPT);
}

export const taskIndexer: Indexer = {
  async ASK(state, { id, seq, lane, kind, from, payload, priority = 0, depends_on = [], task = id, parent, on, at }) {
    if (!isTaskKind(kind)) return;
    if (task === id) {
      if (lane !== ROOT_LANE) state.workChanged.add(lane);
      state.tasks.put({
        id,
        seq,
        lane,
        from,
        at,
        description: String(payload.description),
        priority,
        depends_on,
        target: (await state.asks.need(id)).target as string,
        on,
        ask: id,
        state: "open",
        attention: null,
        holder: null,
        changeset: null,
        commit: null,
        attempts: 0,
        conflicts: 0,
        draft: null,
        cancelled: null,
        cost: { usd: 0, unknown_runs: 0 },
        feedback: [],
        parked: null,
        contested: [],
        delivered: false,
        parent,
      });
    }
    await updateTask(state, task, { ask: id });
  },
  async ANSWER(state, { ask: id }) {
    const answered = await state.asks.need(id);
    const bookkeeping = isBookkeeping(answered.kind);
    const ask = bookkeeping ? await state.asks.need(String(answered.payload.target)) : answered;
    if (ask.task) return updateTask(state, ask.task);
    if (bookkeeping) return;
    await updateDependentTasks(state, id);
    const { task = null } =
      ask.kind === "submit_changeset" ? await state.changesets.need(changesetOf(ask) as string) : {};
    if (task) await updateTask(state, task);
  },
  async DUE(state, { ask, dependents }) {
    if (dependents) for (const waiting of await updateMoreDependents(state, ask)) await updateTask(state, waiting);
  },
  async CHANGESET(state, { changeset: { id, task }, draft }) {
    if (task) await updateTask(state, task, draft ? { draft: id } : { changeset: id, draft: null });
  },
  async SETBACK(state, { task: id, cause, text, counted, changeset, claim, from, at }) {
    const task = await state.tasks.need(id);
    const counter = cause === "conflict" ? "conflicts" : "attempts";
    const feedback = withFeedback(task, { kind: cause, from, text, changeset, claim, at });
    await updateTask(state, id, { feedback, [counter]: task[counter] + Number(counted) });
  },
  async EXCUSE(state, { task: id, claim, unpark }) {
    const { attempts, feedback, parked } = await state.tasks.need(id);
    await updateTask(state, id, {
      attempts: attempts - 1,
      feedback: feedback.filter((item) => item.claim !== claim),
      parked: unpark ? null : parked,
    });
  },
  async PARK(state, { task, reason }) {
    await updateTask(state, task, { parked: reason });
  },
  async RETRY(state, { task: id, note, from, at }) {
    const task = await state.tasks.need(id);
    const feedback = note ? withFeedback(task, { kind: "note", from, text: note, at }) : task.feedback;
    await updateTask(state, id, { parked: null, cancelled: null, attempts: 0, conflicts: 0, feedback });
  },
};
