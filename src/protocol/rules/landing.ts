import type { Payload } from "../nouns/ask.ts";
import { type AskRecord, askState } from "../nouns/ask.ts";
import type { Changeset, ChangesetState, Conflict, Decision, MergedVia } from "../nouns/changeset.ts";
import { failureLine, failureText, type QueueFailure } from "../nouns/checks.ts";
import type { Draft } from "../nouns/entry.ts";
import type { TaskRecord } from "../nouns/task.ts";
import { conflict, type Refusal } from "../refusal.ts";
import { some } from "../text.ts";
import { type ActorContext, answer, automatic, defaultCoordinatorOf, type RuleContext } from "./context.ts";
import { withdraw } from "./editing.ts";
import { fastPathOutcome, whyFastPathApplies } from "./fast-path.ts";
import { holderIn, whyNotFastPath } from "./gate.ts";
import { reverted } from "./incidents.ts";
import { type ChangesetFacts, spendsAttempts } from "./review.ts";
import { requestReview } from "./review-request.ts";
import { isVouchedFor } from "./stacks.ts";
import { policyOn, type TargetContext } from "./targets.ts";
import { sendBack } from "./tasks.ts";

export interface QueuedFacts extends ChangesetFacts {
  /** The Changeset's `submit_changeset`. */
  submit: AskRecord;
  /** For a revert: the Changeset that it takes back, and those of its tasks that are to be done again. */
  undoes?: { changeset: Changeset; tasks: TaskRecord[] };
}

export function isQueued(context: TargetContext, submit: AskRecord): boolean {
  return (
    askState(submit) === "ready" &&
    !submit.payload.gathers &&
    (policyOn(context, submit.target as string).auto_merge.on_approval || submit.cleared_by !== undefined)
  );
}

/**
 * Handles a coordinator's `complete` by queueing the Changeset. The Answer itself is written once the commit is on the
 * branch.
 */
export function clearToLand(context: ActorContext, submit: AskRecord): Draft[] {
  return submit.cleared_by && !submit.claim
    ? []
    : [{ type: "MERGE", lane: submit.lane, from: context.agent, ask: submit.id }];
}

export function alreadyLanding(changeset: string): Refusal {
  return conflict(
    "already_landing",
    `${changeset} is landing, and can no longer be stopped.`,
    `Undo it once it has landed: zz revert ${changeset}`,
  );
}

/** Ends a backport's message with the line that `git cherry-pick -x` writes, unless it has that already. */
export function namingOriginal(message: string, commit: string): string {
  const line = `(cherry picked from commit ${commit})`;
  return message.includes(line) ? message : `${message.trim()}\n\n${line}`;
}

/**
 * Returns the landed commit's message. Lines that look like zz's trailers are quoted, since a restore trusts those
 * trailers.
 */
export function commitMessage({ id, lane, task, message, backports }: Changeset): string {
  // Whoever resolves a backport's conflict writes a message of their own.
  const whole = backports ? namingOriginal(message, backports.commit) : message;
  const body = whole.trim().replace(/^(?=zz-[\w-]+\s*:)/gim, "> ");
  const lastParagraph = body
    .split(/\n\s*\n/)
    .slice(1)
    .at(-1);
  const endsInTrailers = lastParagraph?.split("\n").every((line) => /^[\w-]+: \S/.test(line));
  return `${body}${endsInTrailers ? "\n" : "\n\n"}${task ? `Zz-Task: ${task}\n` : ""}Zz-Changeset: ${id}\nZz-Lane: ${lane}\n`;
}

function coordinatorOf(context: RuleContext, { submit, lane }: QueuedFacts): string {
  return submit.cleared_by ?? defaultCoordinatorOf(context, lane);
}

interface Landing {
  commit: string;
  via: MergedVia;
  reason?: string;
  checks: string[];
  flaky?: string;
  structural?: string[];
}

function judgeOf({ reviews }: Changeset): Decision["llm_judge"] {
  const review = reviews.findLast(({ model }) => model);
  return review?.model ? { model: review.model, verdict: review.verdict } : null;
}

/** The Decision on the commit that brings a Changeset. `facts.paths` is what the commit changes. */
export function decisionOn(
  context: RuleContext,
  facts: QueuedFacts,
  { commit, via, reason, checks, flaky, structural }: Landing,
): Draft {
  const { changeset, submit, paths } = facts;
  const declared = new Set(changeset.write_set);
  const verified_against_diff = paths.length === declared.size && paths.every((path) => declared.has(path));
  const fast = via === "occ_fast_path" ? facts.fastPath : undefined;
  const why = fast ? whyFastPathApplies(policyOn(context, changeset.target), fast) : reason;
  const decision = {
    changeset: changeset.id,
    commit,
    target: changeset.target,
    merged_via: via,
    reason: why,
    parts: changeset.parts,
    checks,
    flaky,
    structural,
    llm_judge: judgeOf(changeset),
    verified_against_diff,
  };
  return automatic({ type: "DECISION", lane: submit.lane, from: coordinatorOf(context, facts), decision });
}

/** Completes the Asks of a Changeset whose change the branch has at `commit`, and ends what it reverts. */
export function completeLanding(context: RuleContext, facts: QueuedFacts, commit: string, more: Payload = {}): Draft[] {
  const { changeset, submit } = facts;
  const from = coordinatorOf(context, facts);
  const parts = (facts.parts ?? []).map(({ id, lane, submit_ask }) =>
    automatic(answer({ id: submit_ask, lane }, from, "complete", { changeset: id, commit })),
  );
  return [
    automatic(answer(submit, from, "complete", { changeset: changeset.id, commit, ...more })),
    ...parts,
    ...(facts.undoes ? reverted(context, changeset, facts.undoes, from) : []),
  ];
}

/** What to record once the branch has moved. `facts.paths` is what the commit changes. */
export function landed(context: RuleContext, facts: QueuedFacts, landing: Landing): Draft[] {
  // The change was already there, so `commit` is someone else's, and has its own Decision.
  if (facts.paths.length === 0) return completeLanding(context, facts, landing.commit, { already_there: true });
  return [decisionOn(context, facts, landing), ...completeLanding(context, facts, landing.commit)];
}

/** Passes a Changeset that could land on to its pull request, or to a new one. */
export function passOn(context: RuleContext, facts: QueuedFacts, checks: string[]): Draft {
  const { id, lane, pull_request_id = context.newId("pr") } = facts.changeset;
  const from = coordinatorOf(context, facts);
  return automatic({ type: "PUBLISH", lane, from, changeset: id, pull_request: pull_request_id, checks });
}

function leaveQueue(context: RuleContext, facts: QueuedFacts, state: ChangesetState, reason: string): Draft {
  return automatic(answer(facts.submit, coordinatorOf(context, facts), "deny", { reason, state }));
}

function conflictText(conflicts: Conflict[], other = "the head"): string {
  return `It conflicts with ${other} in ${some([...new Set(conflicts.map(({ path }) => path))])}.`;
}

export function conflicted(context: RuleContext, facts: QueuedFacts, conflicts: Conflict[]): Draft[] {
  const text = conflictText(conflicts);
  const setback = { from: coordinatorOf(context, facts), cause: "conflict" as const, text, counted: true };
  const next = { kind: "resolve_conflict" as const, payload: { changeset: facts.changeset.id, conflicts } };
  return [leaveQueue(context, facts, "conflicted", text), ...sendBack(context, facts, setback, next)];
}

/**
 * Sends back a change whose conflict was found outside the queue, with the head or with the Changeset `other`. `open` is
 * its Asks that have no Answer.
 */
export function conflictedEarly(
  context: RuleContext,
  facts: ChangesetFacts & { open: readonly AskRecord[] },
  conflicts: Conflict[],
  other?: string,
): Draft[] {
  const { changeset, lane, open, task } = facts;
  const [from, text] = [defaultCoordinatorOf(context, lane), conflictText(conflicts, other)];
  const resolve = { kind: "resolve_conflict" as const, payload: { changeset: changeset.id, conflicts } };
  // A worker would start from the change, so a viewer's that nobody has approved is done afresh instead.
  const afresh = task && { kind: "work" as const, payload: { reason: text } };
  const next = isVouchedFor(changeset, holderIn(facts, changeset.author)) ? resolve : afresh;
  return [
    ...withdraw(from, open, "conflicted", text),
    ...sendBack(context, facts, { from, cause: "conflict", text, counted: true }, next),
  ];
}

/** Offers a change that fails the checks to a worker again, with the failure and the draft. */
export function sendBackFailed(
  context: RuleContext,
  facts: ChangesetFacts,
  from: string,
  failure: QueueFailure,
): Draft[] {
  const { check, output } = failure;
  const setback = { from, cause: "failed_checks" as const, text: failureText(failure), counted: spendsAttempts(facts) };
  const payload = { reason: failureLine(failure), check, output, draft: facts.changeset.id, start_from_draft: true };
  return sendBack(context, facts, setback, { kind: "work", payload });
}

export function failedChecks(context: RuleContext, facts: QueuedFacts, failure: QueueFailure): Draft[] {
  const from = coordinatorOf(context, facts);
  const payload = { reason: failureLine(failure), state: "failed_checks", failure };
  return [automatic(answer(facts.submit, from, "deny", payload)), ...sendBackFailed(context, facts, from, failure)];
}

/**
 * Returns a Changeset to review because its approvals no longer suffice. The Policy or a Role has changed, or the
 * merged commit touches other paths.
 */
export function backToReview(context: RuleContext, facts: QueuedFacts, lacks: string): Draft[] {
  const { changeset, submit } = facts;
  const reason = `It still needs ${lacks}.`;
  const paths = [...new Set([...changeset.write_set, ...facts.paths])];
  const request = { lane: submit.lane, from: changeset.author, priority: submit.priority, reason };
  const policy = policyOn(context, changeset.target);
  const whyNotFast = facts.fastPath && (whyNotFastPath(policy, facts, facts.fastPath) ?? `it needs ${lacks}`);
  return [
    ...(whyNotFast ? [fastPathOutcome(changeset, false, whyNotFast)] : []),
    leaveQueue(context, facts, "in_review", reason),
    ...requestReview(context, { ...changeset, write_set: paths }, request).map(automatic),
  ];
}

/** Drops a Changeset whose commit is missing from the repo, and offers its task again. */
export function lost(context: RuleContext, facts: QueuedFacts): Draft[] {
  const text = `The commit ${facts.changeset.head} is missing from the repo.`;
  const setback = { from: coordinatorOf(context, facts), cause: "failed_run" as const, text, counted: false };
  return [
    leaveQueue(context, facts, "dropped", text),
    ...sendBack(context, facts, setback, { kind: "work", payload: {} }),
  ];
}
