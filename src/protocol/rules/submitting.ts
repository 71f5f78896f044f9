import { type AskRecord, isTaskKind } from "../nouns/ask.ts";
import type { Changeset, Proposal } from "../nouns/changeset.ts";
import { isOrdinary } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import { forbidden, malformed } from "../refusal.ts";
import { checkAnswerable } from "./claims.ts";
import { type ActorContext, answer } from "./context.ts";
import { withdraw } from "./editing.ts";
import { hasAuthority } from "./gate.ts";
import { askHeld } from "./holds.ts";
import { checkOpen } from "./lanes.ts";
import { checkWithinGrants, hasRoleOn } from "./path-roles.ts";
import { notOpen } from "./review.ts";
import { requestReview } from "./review-request.ts";
import { keepMoreReview } from "./stacks.ts";

export interface SubmitFacts {
  lane: LaneRecord;
  /** The task or conflict that the Changeset answers. */
  ask: AskRecord | undefined;
  /** The Changeset that its author or a reviewer is fixing, with those of its Asks that have no Answer. */
  replaces?: { changeset: Changeset; open: AskRecord[] };
}

interface Submission {
  lane?: string;
  claim?: string;
  deadline?: string;
}

/** Whether the caller may replace a Changeset as its author, with no right to review it. */
export function isOwnChange({ agent }: ActorContext, changeset: Changeset): boolean {
  return changeset.author === agent && isOrdinary(changeset);
}

export function checkMaySubmit(context: ActorContext, { lane, ask, replaces }: SubmitFacts, command: Submission): void {
  checkOpen(lane);
  if (command.deadline && !hasAuthority(context.agent, context, lane)) {
    throw forbidden(
      "deadline_out_of_scope",
      "Only someone who could approve a Changeset may give its review a deadline.",
      "Submit it without one.",
    );
  }
  if (replaces && isOwnChange(context, replaces.changeset)) {
    // A revision may be just what frees a change from the one below it. Any other hold must not be escaped that way.
    const held = replaces.open.find(
      (open) => open.claim?.hold || (open.frozen && open.frozen !== replaces.changeset.held_below),
    );
    if (held) throw askHeld(held);
  } else if (replaces) {
    if (!replaces.open[0]) throw notOpen(replaces.changeset);
    checkAnswerable(context, { ask: replaces.open[0], lane }, command.claim);
  }
  if (!ask) return;
  if (!isTaskKind(ask.kind)) {
    throw malformed(
      "not_a_task",
      `${ask.id} is a ${ask.kind} Ask, which is not answered with a Changeset.`,
      "Name the task, or no Ask at all.",
    );
  }
  if (ask.kind === "work" && ask.payload.decompose === true) {
    throw malformed(
      "must_decompose",
      `${ask.id} is to be split into parts, and takes no Changeset.`,
      `Run: zz ask decompose ${ask.id} PART…`,
    );
  }
  if (command.lane !== undefined && command.lane !== ask.lane) {
    throw malformed("wrong_lane", `${ask.id} is in the Lane ${ask.lane}, not ${command.lane}.`, "Leave the Lane out.");
  }
  checkAnswerable(context, { ask, lane }, command.claim);
}

export function submit(context: ActorContext, facts: SubmitFacts, changeset: Proposal, command: Submission): Draft[] {
  checkMaySubmit(context, facts, command);
  checkWithinGrants(context, changeset.write_set);
  const { lane, ask, replaces } = facts;
  const by = { lane: lane.id, from: context.agent };
  const [review, landing] = requestReview(context, changeset, {
    ...by,
    priority: (ask ?? replaces?.open[0])?.priority ?? 0,
    deadline: command.deadline,
  });
  const isViewer = !hasRoleOn(context, "contributor", changeset.write_set);
  const drafts: Draft[] = [
    { type: "CHANGESET", ...by, changeset: isViewer ? { ...changeset, from_viewer: true } : changeset },
    review,
    landing,
  ];
  if (replaces && isOwnChange(context, replaces.changeset))
    drafts.push(...keepMoreReview(replaces.changeset, changeset.id));
  if (replaces) drafts.push(...withdraw(context.agent, replaces.open, "denied", `Replaced by ${changeset.id}.`));
  if (ask) drafts.push(answer(ask, context.agent, "complete", { changeset: changeset.id }));
  return drafts;
}
