import { mayActAs } from "../names.ts";
import type { AskRecord, Payload } from "../nouns/ask.ts";
import type { Changeset } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import type { Setback, TaskRecord } from "../nouns/task.ts";
import { conflict, forbidden } from "../refusal.ts";
import { counted, some, titleOf } from "../text.ts";
import { type ActorContext, automatic, coordinates, type RuleContext } from "./context.ts";
import { checkIsTarget } from "./targets.ts";

interface SetbackFacts {
  from: string;
  cause: Setback;
  text: string;
  counted: boolean;
  changeset?: string;
  claim?: string;
}

/** Records a setback, and offers `next` unless the task has now used up its tries. */
export function setBack(context: RuleContext, task: TaskRecord, setback: SetbackFacts, next?: Draft): Draft[] {
  const { max_attempts, max_conflicts } = context.policy.review;
  const [used, most, noun] =
    setback.cause === "conflict"
      ? [task.conflicts, max_conflicts, "conflict"]
      : [task.attempts, max_attempts, "failed attempt"];
  const about = { lane: task.lane, task: task.id, from: setback.from };
  const record: Draft = automatic({ type: "SETBACK", ...about, ...setback });
  if (setback.counted && used + 1 >= most) {
    const reason = `It had ${counted(used + 1, noun)}. The last: ${titleOf(setback.text)}`;
    return [record, automatic({ type: "PARK", ...about, reason })];
  }
  return next ? [record, next] : [record];
}

interface Reoffer {
  from: string;
  kind: "work" | "resolve_conflict";
  payload: Payload;
}

/** The next Ask of a task. */
export function reoffer(
  context: RuleContext,
  task: Pick<TaskRecord, "lane" | "description" | "priority"> & { id?: string; target?: string },
  next: Reoffer,
): Draft<"ASK"> {
  return {
    type: "ASK",
    id: context.newId("ask"),
    lane: task.lane,
    kind: next.kind,
    from: next.from,
    payload: { description: task.description, ...next.payload },
    ...(task.priority !== 0 && { priority: task.priority }),
    ...(task.id ? { task: task.id } : { target: task.target }),
  };
}

/** Sends back a Changeset that won't land. If it has no task and `next` is given, this starts a new task. */
export function sendBack(
  context: RuleContext,
  { changeset, task }: { changeset: Changeset; task: TaskRecord | undefined },
  setback: Omit<SetbackFacts, "changeset">,
  next: Omit<Reoffer, "from"> | undefined,
): Draft[] {
  const subject = task ?? {
    lane: changeset.lane,
    target: changeset.target,
    description: changeset.message,
    priority: 0,
  };
  const offer = next && reoffer(context, subject, { ...next, from: setback.from });
  if (task) return setBack(context, task, { ...setback, changeset: changeset.id }, offer && automatic(offer));
  if (!offer) return [];
  // A conflict's Ask explains itself. Any other new task needs the cause as feedback, or its worker would never see it.
  if (setback.cause === "conflict") return [automatic(offer)];
  const about = { lane: offer.lane, task: offer.id, changeset: changeset.id };
  return [automatic(offer), automatic({ type: "SETBACK", ...about, ...setback, counted: false })];
}

export interface TaskFacts {
  task: TaskRecord;
  /** The task's newest Ask. */
  ask: AskRecord;
  lane: LaneRecord;
}

export function checkMayManage(context: ActorContext, { task, lane }: TaskFacts, verb: string): void {
  if (mayActAs(context.agent, task.from) || coordinates(context, lane)) return;
  throw forbidden(
    "not_your_task",
    `Only ${task.from}, who posted ${task.id}, or a coordinator of its Lane may ${verb} it.`,
    "Ask one of them, or post a new task with: zz repo ask TEXT",
  );
}

export function retry(context: ActorContext, facts: TaskFacts, note: string | undefined): Draft[] {
  const { task, ask } = facts;
  checkMayManage(context, facts, "retry");
  if (!task.delivered) checkIsTarget(context, task.target);
  if (task.delivered || task.state === "in_flight") {
    throw conflict(
      "nothing_to_retry",
      `${task.id} is ${task.state.replace("_", " ")}, so there is nothing to retry.`,
      `See it with: zz ask show ${task.id}`,
    );
  }
  const lacking = ask.answer ? task.lacks : ask.stuck[0];
  if (lacking) {
    throw conflict(
      "dependency_denied",
      `${task.id} waits for ${lacking}, which was closed without its result.`,
      `Offer that again with \`zz ask retry ${lacking}\`, or go on without it: zz ask cancel ${lacking} --unblock`,
    );
  }
  if (!ask.answer && task.state === "open" && !note && task.attempts + task.conflicts === 0) {
    const [dependency] = ask.unmet;
    throw conflict(
      "nothing_to_retry",
      `${task.id} ${dependency ? `only waits for ${some(ask.unmet)}` : "is open and has not failed"}, so there is nothing to retry.`,
      dependency
        ? `It is offered once that is done. See: zz ask show ${dependency}`
        : `See it with: zz ask show ${task.id}`,
    );
  }
  return unparked(context, facts, note);
}

/** Resets a task's attempts, and offers it again. */
export function unparked(context: ActorContext, { task, ask }: TaskFacts, note?: string): Draft[] {
  const reset: Draft = { type: "RETRY", lane: task.lane, from: context.agent, task: task.id, ...(note && { note }) };
  if (!ask.answer) return [reset];
  const draft = task.changeset && { draft: task.changeset, start_from_draft: task.feedback.at(-1)?.kind !== "denied" };
  return [
    reset,
    reoffer(context, task, {
      from: context.agent,
      kind: "work",
      payload: { ...draft, ...(ask.payload.decompose === true && { decompose: true }) },
    }),
  ];
}
