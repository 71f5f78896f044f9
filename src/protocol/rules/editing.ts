import type { AskRecord } from "../nouns/ask.ts";
import { type Changeset, isLive } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import { isFinished } from "../nouns/task.ts";
import { conflict, malformed, type Refusal } from "../refusal.ts";
import { release } from "./claims.ts";
import { type ActorContext, answer, automatic } from "./context.ts";
import { checkMayManage, type TaskFacts } from "./tasks.ts";

export interface EditFacts extends TaskFacts {
  changeset: Changeset | undefined;
}

type Changes = Pick<Draft<"EDIT">, "description" | "priority" | "depends_on" | "not_before" | "target">;

function alreadyFinished({ task }: TaskFacts, verb: string): Refusal {
  const hint = task.delivered
    ? "Post a new task with: zz repo ask TEXT"
    : `Offer it again first: zz ask retry ${task.id}`;
  return conflict(
    "task_finished",
    `${task.id} has ${task.state === "landed" ? "landed" : "been closed"}, so it is too late to ${verb} it.`,
    hint,
  );
}

/** `loop` lists the ids in the cycle, starting and ending with the same task. */
export function dependencyLoop(loop: readonly string[]): Refusal {
  return conflict(
    "dependency_loop",
    `That would make a loop, in which each waits for the next: ${loop.join(" → ")}.`,
    "Take one of those dependencies out first: zz ask edit ID --after …",
  );
}

/** `way` is the chain of dependencies that leads from the part's new dependency to its parent. */
export function waitsOnParent(way: readonly string[]): Refusal {
  const through = way.length > 1 ? `, as it would through ${way.join(" → ")}` : "";
  return conflict(
    "dependency_loop",
    `A part can't wait on its own parent, ${way.at(-1)}${through}.`,
    "Wait for the other parts instead, or post it outside the part's Lane.",
  );
}

/** `gainsWait` is true if the changes add an unmet dependency or a future start time. */
export function edit(context: ActorContext, facts: EditFacts & { gainsWait: boolean }, changes: Changes): Draft[] {
  const { task, ask, changeset, gainsWait } = facts;
  checkMayManage(context, facts, "edit");
  if (Object.values(changes).every((value) => value === undefined)) {
    throw malformed(
      "nothing_to_edit",
      "No change to the task was given.",
      "Give its description, priority, depends_on, not_before or target.",
    );
  }
  if (isFinished(task)) throw alreadyFinished(facts, "edit");
  if (task.parts) {
    throw conflict(
      "already_decomposed",
      `${task.id} has been split into parts, and a change to it would not reach them.`,
      `Edit those instead, such as: zz ask edit ${task.parts[0]}`,
    );
  }
  if (gainsWait && changeset && isLive(changeset)) {
    throw conflict(
      "already_submitted",
      `${task.id} has been done, as ${changeset.id}, so it can't be made to wait.`,
      `Send that back first: zz review ${changeset.id} --revise TEXT`,
    );
  }
  const retargeted = changes.target !== undefined && changes.target !== task.target;
  if (retargeted && changeset && isLive(changeset)) {
    throw conflict(
      "already_submitted",
      `${task.id} has been done for ${task.target}, as ${changeset.id}, so its target can't change.`,
      `End that first: zz veto ${changeset.id} --reason TEXT`,
    );
  }
  const reworded = changes.description !== undefined && changes.description !== task.description;
  const entry: Draft<"EDIT"> = { type: "EDIT", lane: task.lane, from: context.agent, task: task.id, ...changes };
  if (reworded && changeset) entry.outdates = changeset.id;
  if (!ask.claim || !(reworded || gainsWait || retargeted)) return [entry];
  // Recall a leased claim instead of releasing it, so that its holder can save a draft before anyone else starts.
  if (ask.claim.ttl_seconds !== null) return [{ ...entry, recall: true }];
  const reason = `${context.agent} changed the task.`;
  return [entry, ...release({ ...context, agent: ask.claim.holder }, facts, { reason, failed: false }).map(automatic)];
}

/** Ends a Changeset that is in review or in the queue. `open` is its Asks that have no Answer yet, review first. */
export function withdraw(
  from: string,
  open: readonly AskRecord[],
  state: "dropped" | "denied" | "vetoed" | "failed_checks" | "conflicted" | "moved",
  reason: string,
): Draft[] {
  return open.map((ask) =>
    automatic(
      answer(
        ask,
        from,
        "deny",
        ask.kind === "submit_changeset" ? { reason, state, ...(state === "denied" && { revise: true }) } : { reason },
      ),
    ),
  );
}

interface Cancellation {
  reason?: string;
  unblock: boolean;
}

/** `open` is the unanswered Asks of the task's Changeset. */
export function cancel(
  context: ActorContext,
  facts: TaskFacts & { open: AskRecord[] },
  { reason = "Cancelled.", unblock }: Cancellation,
): Draft[] {
  const { task } = facts;
  checkMayManage(context, facts, "cancel");
  // A closed task may be cancelled again with `unblock`, since whoever closed it may only now see what depends on it.
  if (task.delivered || (task.state === "closed" && !unblock)) throw alreadyFinished(facts, "cancel");
  return cancellationEntries(context, facts, { reason, unblock });
}

/** Returns the entries that cancel a task, without checking permission. */
export function cancellationEntries(
  context: ActorContext,
  { task, ask, open }: TaskFacts & { open: AskRecord[] },
  { reason, unblock }: Required<Cancellation>,
): Draft[] {
  return [
    { type: "CANCEL", lane: task.lane, from: context.agent, task: task.id, reason, unblock },
    ...(ask.answer ? [] : [automatic(answer(ask, context.agent, "deny", { reason, cancelled: true }))]),
    ...withdraw(context.agent, open, "dropped", `Its task was cancelled: ${reason}`),
  ];
}
