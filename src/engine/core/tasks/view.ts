import {
  type Ask,
  type AskRecord,
  askState,
  type Claim,
  changesetOf,
  isIdle,
  withLaneHold,
} from "../../../protocol/nouns/ask.ts";
import type { Task, TaskRecord } from "../../../protocol/nouns/task.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import { timeOf } from "../../../protocol/text.ts";
import { attentionText } from "../../../protocol/words/ask.ts";
import { pullRequestSentence, pullRequestText } from "../../../protocol/words/pull-request.ts";
import { timerKey } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";

export function taskView({
  parked: _parked,
  contested: _contested,
  delivered: _delivered,
  lacks: _lacks,
  is_built_on: _builtOn,
  ...task
}: TaskRecord): Task {
  return task;
}

export async function claimView(state: RepoState, { id, claim }: AskRecord): Promise<Claim | null> {
  if (!claim) return null;
  const lease = await state.rows("timers").get(timerKey("lease", id));
  return { ...claim, expires_at: lease && lease.left_ms === undefined ? timeOf(lease.due_ms) : null };
}

/** Describes a dependency's state, in words that complete the sentence "It waits for ID, which…". */
async function progressOf(state: RepoState, id: string): Promise<string> {
  const ask = await state.asks.need(id);
  if (!ask.task) return ask.answer ? "was denied" : "has no Answer yet";
  const task = await state.tasks.need(ask.task);
  if (task.state === "closed") return "was closed without a result";
  if (task.state === "needs_attention") return `needs attention (${attentionText(task.attention ?? "")})`;
  if (task.parts) return "has parts that have not landed";
  if (task.holder) return `${task.holder} is working on`;
  const changeset = task.changeset && (await state.changesets.need(task.changeset));
  if (!changeset) return "has not been done yet";
  if (task.pull_request?.state === "open")
    return `has not landed: its pull request ${pullRequestText(task.pull_request)}`;
  const progress = `${changeset.id} is ${changeset.state.replace("_", " ")}`;
  return task.state === "open"
    ? `has not landed: ${progress}, and a revision is still to come`
    : `has not landed: ${progress}`;
}

/** Says more about a dependency that the task is built on, or whose change its own branch will not have. */
async function noteOn(state: RepoState, ask: AskRecord, id: string): Promise<string> {
  if (ask.on === id) return " It is built on that, and starts once a contributor has submitted it.";
  const { target } = (ask.task && (await state.tasks.get(id))) || ask;
  return target === ask.target ? "" : ` That lands on ${target}, not on ${ask.target}.`;
}

async function holdReason(state: RepoState, { frozen, claim, lane: laneId }: AskRecord): Promise<string> {
  const above = (await state.lanes.need(laneId)).frozen?.by;
  const lane = frozen && above ? await state.lanes.need(above) : undefined;
  const order = frozen ? (lane?.stop ?? lane?.hold) : claim?.hold;
  return `It is held: ${frozen ?? "its claim is paused"}${order ? `, by ${order.by}` : ""}.${order?.reason ? ` ${order.reason}` : ""}`;
}

async function waitingFor(state: RepoState, ask: AskRecord): Promise<Ask["waiting_for"]> {
  if (askState(ask) === "held") return [{ reason: await holdReason(state, ask) }];
  if (askState(ask) !== "blocked") return [];
  const reasons: Ask["waiting_for"] = [];
  for (const id of ask.unmet)
    reasons.push({
      ask: id,
      reason: `It waits for ${id}, which ${await progressOf(state, id)}.${await noteOn(state, ask, id)}`,
    });
  if (ask.early) reasons.push({ reason: `It is not offered before ${ask.payload.not_before}.` });
  if (ask.gathered) reasons.push({ reason: "It is on the Lane's branch, and lands with the rest of its work." });
  if (ask.behind) reasons.push({ ask: ask.behind, reason: `${ask.behind} is resolving a conflict on the same path.` });
  if (ask.below) reasons.push({ reason: `It stands on ${ask.below}, which has to land first.` });
  if (ask.published) {
    const { pull_request_id } = await state.changesets.need(changesetOf(ask) as string);
    reasons.push({ reason: pullRequestSentence(await state.rows("pullRequests").need(pull_request_id as string)) });
  }
  if (ask.reserved) reasons.push({ reason: `It waits for ${ask.reserved.for} to push it under a merge grant.` });
  if (ask.parked && ask.task)
    reasons.push({
      reason: `It needs attention. ${attentionText((await state.tasks.need(ask.task)).attention ?? "")}`,
    });
  return reasons;
}

/** Returns the fast-path status of the Ask's Changeset. For a task, that is its newest Changeset. */
async function fastPathOf(state: RepoState, ask: AskRecord): Promise<Pick<Ask, "fast_path">> {
  if (!ask.target || !policyOn(state, ask.target).auto_merge.occ_fast_path) return {};
  const id = ask.task ? (await state.tasks.need(ask.task)).changeset : changesetOf(ask);
  const fast_path = id ? (await state.changesets.get(id))?.fast_path : undefined;
  return fast_path ? { fast_path } : {};
}

/** A task's Ask is completed as soon as a change is submitted, so its own state does not say whether the work is done. */
async function changesetStateOf(state: RepoState, { task, answer }: AskRecord): Promise<Pick<Ask, "changeset_state">> {
  const id = task && answer?.payload.changeset;
  const changeset = typeof id === "string" ? await state.changesets.get(id) : undefined;
  return changeset ? { changeset_state: changeset.state } : {};
}

export async function askView(state: RepoState, askId: string): Promise<Ask> {
  return viewOfAsk(state, await state.asks.need(askId));
}

export async function viewOfAsk(state: RepoState, stored: AskRecord): Promise<Ask> {
  const ask = isIdle(stored) ? withLaneHold(stored, await state.lanes.need(stored.lane)) : stored;
  const { id, seq, lane, kind, from, payload, depends_on, priority, deadline, task, target, at, answer } = ask;
  return {
    id,
    seq,
    lane,
    kind,
    from,
    payload,
    depends_on,
    priority,
    ...(deadline && { deadline }),
    ...(task && { task }),
    ...(target && { target }),
    at,
    state: askState(ask),
    waiting_for: await waitingFor(state, ask),
    ...(await fastPathOf(state, ask)),
    ...(await changesetStateOf(state, ask)),
    claim: await claimView(state, ask),
    answer,
  };
}
