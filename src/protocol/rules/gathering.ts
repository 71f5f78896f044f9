import { type AskRecord, changesetOf } from "../nouns/ask.ts";
import type { Changeset, Proposal } from "../nouns/changeset.ts";
import { failureLine } from "../nouns/checks.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import { conflict, forbidden, type Refusal } from "../refusal.ts";
import { titleOf } from "../text.ts";
import {
  type ActorContext,
  answer,
  automatic,
  coordinates,
  defaultCoordinatorOf,
  type RuleContext,
} from "./context.ts";
import { withdraw } from "./editing.ts";
import { holderIn } from "./gate.ts";
import { knownFailures } from "./known-failures.ts";
import { sendBackFailed } from "./landing.ts";
import { hasRoleOn } from "./path-roles.ts";
import { type ChangesetFacts, spendsAttempts } from "./review.ts";
import { requestReview } from "./review-request.ts";

/** The most parts that a Lane Changeset's message lists. */

const PARTS_LISTED = 200;

/**
 * Whether a part may join the Lane's branch without a review. Later parts build on that branch, so a part with a known
 * failure needs one.
 */
export function gathersUnreviewed(facts: ChangesetFacts): boolean {
  const { changeset, paths } = facts;
  const isTrusted = hasRoleOn(holderIn(facts, changeset.author), "contributor", paths);
  return isTrusted && !changeset.approvals_required && knownFailures(changeset).length === 0;
}

/**
 * Sends back a part that failed its author's checks, so that an unattended Lane keeps moving. On the task's last
 * attempt the part stays in review instead, so that a reviewer can overrule a faulty check.
 */
export function sendBackBrokenPart(context: RuleContext, facts: ChangesetFacts, open: readonly AskRecord[]): Draft[] {
  const { changeset, task, lane } = facts;
  const failure = changeset.own_checks?.failure;
  if (!failure || !task || !spendsAttempts(facts) || task.attempts + 1 >= context.policy.review.max_attempts) return [];
  const from = defaultCoordinatorOf(context, lane);
  return [
    ...withdraw(from, open, "failed_checks", failureLine(failure)),
    ...sendBackFailed(context, facts, from, failure),
  ];
}

/** Grants a part's review automatically, since the Lane Changeset will be reviewed instead. */
export function deferReview(context: RuleContext, facts: ChangesetFacts, review: AskRecord): Draft[] {
  return gathersUnreviewed(facts)
    ? [automatic(answer(review, defaultCoordinatorOf(context, facts.lane), "grant", { reason: "end_of_lane" }))]
    : [];
}

/** Whether the worker starts from the Changeset that the Ask names. */
export function startsFromChangeset({ kind, payload }: AskRecord): boolean {
  return kind === "resolve_conflict" || (kind === "work" && payload.start_from_draft === true);
}

/**
 * Whether the answer to this Ask revises a Lane Changeset, and so starts from the target. Any other follow-up
 * becomes a new part, and starts from the Lane's branch.
 */
export function revisesLaneChangeset(ask: AskRecord, earlier: Changeset | undefined): boolean {
  if (!earlier?.parts || earlier.id !== changesetOf(ask) || !startsFromChangeset(ask)) return false;
  return ask.kind === "resolve_conflict" || earlier.task === ask.task;
}

export function laneChangesetMessage(lane: LaneRecord, parts: readonly Changeset[]): string {
  const lines = parts
    .slice(0, PARTS_LISTED)
    .map(({ id, author, message }) => `- ${titleOf(message)} (${id}, ${author})`);
  if (parts.length > PARTS_LISTED) lines.push(`- and ${parts.length - PARTS_LISTED} more`);
  return `${titleOf(lane.name)}\n\n${lines.join("\n")}`;
}

/**
 * Submits the Lane Changeset, with the first part's author as its author. The rules still consider the authors of all
 * its parts.
 */
export function proposeLaneChangeset(
  context: RuleContext,
  lane: LaneRecord,
  laneChangeset: Proposal,
  first: Changeset,
  priority: number,
): Draft[] {
  const by = { lane: lane.id, from: first.author };
  const drafts: Draft[] = [
    { type: "CHANGESET", ...by, changeset: laneChangeset },
    ...requestReview(context, laneChangeset, { ...by, priority }),
  ];
  return drafts.map(automatic);
}

export function alreadyProposed(lane: string, laneChangeset: string): Refusal {
  return conflict(
    "already_proposed",
    `The work of the Lane ${lane} is already proposed, as ${laneChangeset}.`,
    `See it with: zz review ${laneChangeset}`,
  );
}

export function checkMayPropose(context: ActorContext, lane: LaneRecord, liveLaneChangeset: string | undefined): void {
  if (!coordinates(context, lane)) {
    throw forbidden(
      "out_of_scope",
      `Only a coordinator of the Lane ${lane.id} may submit its work.`,
      `See who they are with: zz lane show ${lane.id}`,
    );
  }
  if (liveLaneChangeset) throw alreadyProposed(lane.id, liveLaneChangeset);
  if (!lane.branch?.parts.length) {
    throw conflict(
      "nothing_gathered",
      lane.review_gate === "end_of_lane"
        ? `The Lane ${lane.id} has gathered no work.`
        : `The Lane ${lane.id} lands each change by itself, so it gathers none.`,
      `See what it has with: zz ask list --lane ${lane.id}`,
    );
  }
}

/** Parks the tasks of a Lane Changeset that did not land and has no follow-up, so that someone looks at them. */
export function parkUnlandedTasks(context: RuleContext, lane: LaneRecord, tasks: readonly string[]): Draft[] {
  const reason = `It was proposed in ${lane.branch?.proposed}, which did not land. Post more work in the Lane, or propose it again: zz lane submit ${lane.id}`;
  return tasks.map((task) =>
    automatic({ type: "PARK", lane: lane.id, from: defaultCoordinatorOf(context, lane), task, reason }),
  );
}
