import * as z from "zod";
import { Id, Principal } from "../names.ts";
import { type AskRecord, askState, type Payload } from "../nouns/ask.ts";
import { type Changeset, isLive } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import { atLeast } from "../nouns/role.ts";
import type { BallotValue } from "../nouns/vote.ts";
import { Text } from "../operations/define.ts";
import { parse } from "../parse.ts";
import { conflict, forbidden, malformed } from "../refusal.ts";
import type { AskFacts } from "./claims.ts";
import { type ActorContext, automatic, isInScope } from "./context.ts";
import { backToReview, type QueuedFacts } from "./landing.ts";
import { notOpen } from "./review.ts";
import { policyOn } from "./targets.ts";
import { isOnCommittee } from "./veto.ts";

const AboutChangeset = z.object({ payload: z.strictObject({ changeset: Id, reason: Text }) });
const AboutAgent = z.object({ payload: z.strictObject({ agent: Principal, reason: Text.optional() }) });

/** The payload of a `review_request` or a `change_request`. */
export function changesetRequestIn(payload: Payload): z.infer<typeof AboutChangeset>["payload"] {
  const hint = 'It looks like {"changeset": "cs-5d2e8c1f90", "reason": "It touches sign-in"}.';
  return parse(AboutChangeset, { payload }, "The Ask", hint).payload;
}

export function coordinatorRequestIn(payload: Payload): z.infer<typeof AboutAgent>["payload"] {
  return parse(AboutAgent, { payload }, "The Ask", 'It looks like {"agent": "ada@example.com[bot]"}.').payload;
}

/**
 * Checks that the Changeset is open, and in the request's Lane. That Lane's coordinators answer the request, and must
 * not control another Lane's change.
 */
export function checkRequestable(changeset: Changeset, lane: string): void {
  const { id } = changeset;
  if (changeset.lane !== lane) {
    throw malformed(
      "wrong_lane",
      `${id} is in the Lane ${changeset.lane}, not ${lane}.`,
      `Post the request there: --lane ${changeset.lane}`,
    );
  }
  if (!isLive(changeset)) throw notOpen(changeset);
  if (changeset.reverts?.ordered)
    throw conflict("ordered_revert", `A ROLL ordered ${id}, so it has no review.`, `See it with: zz review ${id}`);
}

/** Requires one more approval than the Changeset has, or than it already needed. */
export function requireMoreReview(context: ActorContext, facts: QueuedFacts, reason: string): Draft[] {
  const { id, lane, target, state, reviews, approvals_required = 0 } = facts.changeset;
  const given = new Set(reviews.flatMap(({ agent, verdict }) => (verdict === "approve" ? [agent] : []))).size;
  const awaited = state === "in_review" ? policyOn(context, target).review.reviewers_required : 0;
  const approvals = Math.max(given, awaited, approvals_required) + 1;
  return [
    automatic({ type: "MORE_REVIEW", lane, from: context.agent, changeset: id, approvals }),
    ...(state === "approved" ? backToReview(context, facts, `one more review (${reason})`) : []),
  ];
}

/** As in any change of a Lane's lists, only a repo maintainer appoints, and never itself. */
export function addCoordinator(context: ActorContext, lane: LaneRecord, agent: string): Draft[] {
  const withAgent = (list: readonly string[]): string[] => [...new Set([...list, agent])];
  const appoints = atLeast(context.role, "maintainer") && agent !== context.agent;
  const changes = {
    coordinators: withAgent(lane.coordinators),
    ...(appoints && { appointed: { ...lane.appointed, coordinators: withAgent(lane.appointed.coordinators) } }),
  };
  return [automatic({ type: "LANE_UPDATE", lane: lane.id, from: context.agent, changes })];
}

/**
 * Whether a request is granted when its deadline passes. `context` is that of the Agent who set the deadline. A claim
 * on the request does not count as an objection.
 */
export function isGrantedLazily(context: ActorContext, { ask, lane }: AskFacts): boolean {
  return isInScope(context, ask.kind, lane) && askState({ ...ask, claim: null }) === "ready";
}

function noDeadline({ id }: AskRecord): Error {
  return conflict("no_deadline", `${id} has no deadline running.`, `See where it stands with: zz ask show ${id}`);
}

/** Records a `-1` on an Ask, which cancels its deadline. The Ask stays open for an explicit Answer. */
export function objectTo(
  context: ActorContext,
  { ask, lane, isRunning }: AskFacts & { isRunning: boolean },
  value: BallotValue,
  reason: string | undefined,
): Draft {
  if (!isInScope(context, ask.kind, lane) && !isOnCommittee(context)) {
    throw forbidden(
      "out_of_scope",
      `Only someone who could answer ${ask.id}, or a Committee member, may object to it.`,
      `See who they are with: zz lane show ${lane.id}`,
    );
  }
  if (value !== "-1")
    throw malformed("invalid_input", `An Ask takes only -1, not ${value}.`, `To agree: zz ask answer ${ask.id} grant`);
  if (!ask.deadline || !isRunning) throw noDeadline(ask);
  return { type: "OBJECTION", lane: ask.lane, from: context.agent, ask: ask.id, ...(reason && { reason }) };
}
