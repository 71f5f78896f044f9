import * as z from "zod";
import type { AskRecord, Payload } from "../nouns/ask.ts";
import { type Changeset, Comment, type Review } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import type { TaskRecord } from "../nouns/task.ts";
import { parse } from "../parse.ts";
import { conflict, forbidden, type Refusal } from "../refusal.ts";
import { timeOf } from "../text.ts";
import { type ActorContext, answer, automatic, defaultCoordinatorOf, type RuleContext } from "./context.ts";
import { approvalCoverage, type GateFacts, holderIn, mayLand, withHolder } from "./gate.ts";
import { filesText, hasRoleSomewhere } from "./path-roles.ts";
import { policyOn } from "./targets.ts";
import { sendBack } from "./tasks.ts";

/** Everything that the rules need to know about a Changeset. */
export interface ChangesetFacts extends GateFacts {
  changeset: Changeset;
  task: TaskRecord | undefined;
}

const ReviewAnswer = z.object({
  payload: z.looseObject({
    reason: z.string().optional(),
    model: z.string().min(1).optional(),
    follow_up: z.union([z.boolean(), z.string()]).optional(),
    revise: z.boolean().optional(),
    comments: z.array(Comment).optional(),
  }),
});

function parseReviewAnswer(payload: Payload): z.infer<typeof ReviewAnswer>["payload"] {
  return parse(
    ReviewAnswer,
    { payload },
    "The Answer",
    'A denial looks like {"reason": "No tests", "follow_up": true}.',
  ).payload;
}

/** What the Changeset would still need after the caller's approval. */
function lackingAfter(context: ActorContext, facts: ChangesetFacts, lazy?: true): string | undefined {
  const review: Review = {
    agent: context.agent,
    verdict: "approve",
    lazy,
    seq: Number.POSITIVE_INFINITY,
    at: timeOf(context.nowMs),
  };
  const changeset = { ...facts.changeset, reviews: [...facts.changeset.reviews, review] };
  const verdict = mayLand(
    policyOn(context, changeset.target),
    withHolder({ ...facts, changeset }, context.agent, context),
  );
  return "lacks" in verdict ? verdict.lacks : undefined;
}

/** Why the caller's approval would not count, if it would not. */
export function approvalProblem(context: ActorContext, facts: ChangesetFacts): Refusal | undefined {
  const { changeset, lane } = facts;
  const weight = approvalCoverage(
    policyOn(context, changeset.target),
    withHolder(facts, context.agent, context),
    context.agent,
  );
  const why = "why" in weight ? weight.why : undefined;
  if (why === "other_paths") {
    return forbidden(
      "approval_needs_maintainer",
      `${context.agent} may approve none of what ${changeset.id} changes: ${filesText(facts.paths)}.`,
      `A maintainer of those paths can run: zz review ${changeset.id}`,
    );
  }
  if (why === "no_authority") {
    return forbidden(
      "approval_needs_maintainer",
      `${changeset.id} needs approval from a repo maintainer, or from someone whom one put on the Lane ${lane.id}.`,
      `A maintainer can run: zz review ${changeset.id}`,
    );
  }
  if (why === "own_work") {
    return forbidden(
      "self_review",
      `${context.agent} wrote ${changeset.parts ? "part of " : ""}${changeset.id}, and may not approve it.`,
      `Another maintainer can run: zz review ${changeset.id}`,
    );
  }
  const lacks =
    changeset.reviews.some(({ agent, lazy }) => agent === context.agent && !lazy) && lackingAfter(context, facts);
  if (lacks) {
    return conflict(
      "already_approved",
      `${context.agent} has already approved ${changeset.id}, which still needs ${lacks}.`,
      `See all that it waits for: zz review ${changeset.id}`,
    );
  }
  return undefined;
}

function approval(
  context: ActorContext,
  facts: ChangesetFacts,
  review: AskRecord,
  fields: { reason?: string; model?: string; lazy?: true },
): Draft[] {
  const entry: Draft = { type: "APPROVAL", lane: review.lane, from: context.agent, ask: review.id, ...fields };
  const drafts: Draft[] = [fields.lazy ? automatic(entry) : entry];
  if (!lackingAfter(context, facts, fields.lazy))
    drafts.push(automatic(answer(review, defaultCoordinatorOf(context, facts.lane), "grant", {})));
  return drafts;
}

export function approve(context: ActorContext, facts: ChangesetFacts, review: AskRecord, payload: Payload): Draft[] {
  const { reason, model } = parseReviewAnswer(payload);
  const problem = approvalProblem(context, facts);
  if (problem) throw problem;
  const alone = facts.changeset.reviews.length === 0 && !lackingAfter(context, facts);
  return alone
    ? [answer(review, context.agent, "grant", payload)]
    : approval(context, facts, review, { ...(reason && { reason }), ...(model && { model }) });
}

/**
 * Approves a review whose deadline has passed with no objection. `context` is that of the Agent who set the deadline.
 */
export function approveLazily(context: ActorContext, facts: ChangesetFacts, review: AskRecord): Draft[] {
  return approvalProblem(context, facts) ? [] : approval(context, facts, review, { lazy: true });
}

/** Whether this Changeset's failure spends one of its task's attempts. A viewer's does not. */
export function spendsAttempts(facts: ChangesetFacts): boolean {
  return hasRoleSomewhere(holderIn(facts, facts.changeset.author), "contributor");
}

/** Denies a review, or the `submit_changeset` of an approved Changeset. */
export function deny(context: ActorContext, facts: ChangesetFacts, ask: AskRecord, payload: Payload): Draft[] {
  const { changeset } = facts;
  const { reason = "", follow_up, revise, comments = [] } = parseReviewAnswer(payload);
  const submit = { id: changeset.submit_ask, lane: ask.lane };
  const ended = { reason, state: "denied", revise };
  const answers =
    ask.id === submit.id
      ? [answer(submit, context.agent, "deny", { ...payload, ...ended })]
      : [answer(ask, context.agent, "deny", payload), automatic(answer(submit, context.agent, "deny", ended))];
  const notes = comments.map(({ path, line, text }) => `${path}:${line}: ${text}`).join("\n");
  const text =
    [reason, typeof follow_up === "string" ? follow_up : "", notes].filter(Boolean).join("\n\n") ||
    "No reason was given.";
  // Always offer the task again after a viewer's change is denied, so that a viewer can't leave a task stuck.
  const again = follow_up || revise || (!spendsAttempts(facts) && facts.task);
  const carried = {
    reason: text,
    draft: changeset.id,
    ...(revise && { start_from_draft: true }),
    ...(notes && { comments }),
  };
  const setback = {
    from: context.agent,
    cause: revise ? ("revise" as const) : ("denied" as const),
    text,
    counted: !revise && spendsAttempts(facts),
  };
  return [...answers, ...sendBack(context, facts, setback, again ? { kind: "work", payload: carried } : undefined)];
}

export function notOpen({ id, state }: Changeset): Refusal {
  return conflict(
    "changeset_closed",
    `${id} is ${state.replace("_", " ")}, and no longer open to review.`,
    "See what is with: zz review",
  );
}

/** Grants a review that the rules don't require. */
export function waive(context: RuleContext, facts: ChangesetFacts, review: AskRecord): Draft[] {
  const verdict = mayLand(policyOn(context, facts.changeset.target), facts);
  return "via" in verdict
    ? [automatic(answer(review, defaultCoordinatorOf(context, facts.lane), "grant", { reason: verdict.via }))]
    : [];
}
