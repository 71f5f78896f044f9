import * as z from "zod";
import { Glob, Id, Time } from "../names.ts";
import { type Action, ASK_KINDS, type AskKind, isLaneRequest, isOnboarding, type Payload } from "../nouns/ask.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import type { TaskRecord } from "../nouns/task.ts";
import { Text } from "../operations/define.ts";
import { parse } from "../parse.ts";
import { forbidden, malformed } from "../refusal.ts";
import { timeOf } from "../text.ts";
import type { AskFacts } from "./claims.ts";
import { type ActorContext, answer, isInScope, requireRole } from "./context.ts";
import { checkOpen, targetOfLane } from "./lanes.ts";
import { subjectOf } from "./onboarding.ts";
import { rungRequestIn } from "./rungs.ts";
import { checkIsTarget, checkSameTarget, type TargetContext } from "./targets.ts";

const Work = z.object({
  payload: z.looseObject({
    description: Text,
    decompose: z.boolean().optional(),
    paths: z.array(Glob).optional(),
    not_before: Time.optional(),
    draft: Id.optional(),
  }),
});

const WORK_HINT = 'A task looks like {"kind": "work", "payload": {"description": "Add slugify()"}}.';

/** For each kind that `ask_post` takes, a function that throws if the payload is invalid. */
const PAYLOAD_CHECKS: Partial<Record<AskKind, (payload: Payload) => unknown>> = {
  work: (payload) => parse(Work, { payload }, "The Ask", WORK_HINT),
  rung_update_request: rungRequestIn,
  merge_request: rungRequestIn,
};

interface Post {
  kind: AskKind;
  payload: Payload;
  /** Full ids of Asks that are known to exist. */
  depends_on: string[];
  priority: number;
  deadline?: string;
  target?: string;
  /** The task to build on. */
  on?: Pick<TaskRecord, "id" | "target">;
}

/** A Lane that is reviewed at its end has one branch, so all of its work is for one target. */
export function checkFitsLane(context: TargetContext, lane: LaneRecord, target: string): void {
  checkIsTarget(context, target);
  if (lane.review_gate === "end_of_lane") checkSameTarget(target, targetOfLane(context, lane), `The Lane ${lane.id}`);
}

function targetOfPost(context: TargetContext, lane: LaneRecord, { kind, target: given, on }: Post): string {
  const target = given ?? on?.target ?? targetOfLane(context, lane);
  if (kind === "work") checkFitsLane(context, lane, target);
  else if (given !== undefined || on)
    throw malformed(
      "invalid_input",
      `A ${kind} Ask lands nothing, so it takes no target and no on.`,
      "Leave them out.",
    );
  if (on) checkSameTarget(target, on.target, `${on.id}, which it would be built on,`);
  return target;
}

export function post(context: ActorContext, lane: LaneRecord, command: Post): Draft<"ASK"> {
  const { kind, payload, priority, deadline, on } = command;
  const depends_on = [...new Set([...command.depends_on, ...(on ? [on.id] : [])])];
  const { postedBy } = ASK_KINDS[kind];
  if (postedBy !== "ask_post") {
    throw malformed(
      "kind_not_postable",
      `A ${kind} Ask is posted only by ${postedBy}.`,
      'To post a task, use the kind "work".',
    );
  }
  PAYLOAD_CHECKS[kind]?.(payload);
  if (isOnboarding(kind)) subjectOf(kind, payload);
  if (deadline && !isLaneRequest(kind)) {
    throw malformed(
      "no_deadline_for_kind",
      `A deadline grants an Ask, and a ${kind} Ask is not answered by grant.`,
      "Leave it out. To delay a task, set payload.not_before.",
    );
  }
  if (deadline && !isInScope(context, kind, lane)) {
    throw forbidden(
      "deadline_out_of_scope",
      `Only a coordinator of the Lane ${lane.id} may give a ${kind} a deadline.`,
      "Post it without one.",
    );
  }
  checkOpen(lane);
  const target = targetOfPost(context, lane, command);
  return {
    type: "ASK",
    id: context.newId("ask"),
    lane: lane.id,
    kind,
    from: context.agent,
    payload,
    ...(depends_on.length > 0 && { depends_on }),
    ...(target !== targetOfLane(context, lane) && { target }),
    ...(on && { on: on.id }),
    ...(priority !== 0 && { priority }),
    ...(deadline && { deadline: timeOf(Date.parse(deadline)) }),
  };
}

export function checkAction(kind: AskKind, action: Action): void {
  const actions: readonly Action[] = ASK_KINDS[kind].actions;
  if (actions.includes(action)) return;
  throw malformed(
    "action_not_for_kind",
    `A ${kind} Ask can't be answered with ${action}.`,
    `Use ${actions.join(" or ")}.`,
  );
}

/** Closes a task with no Changeset. */
export function close(context: ActorContext, { ask }: AskFacts, action: Action, payload: Payload): Draft[] {
  requireRole(context, "contributor", "Closing a task without a Changeset");
  if ("changeset" in payload) {
    throw malformed(
      "changeset_in_answer",
      "A task is answered with a Changeset only by submitting one.",
      `Run: zz repo submit ${ask.id}`,
    );
  }
  return [answer(ask, context.agent, action, payload)];
}
