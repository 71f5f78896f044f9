import { mayActAs, ROOT_LANE } from "../names.ts";
import type { AskRecord } from "../nouns/ask.ts";
import type { Conflict, Proposal } from "../nouns/changeset.ts";
import type { Draft, Target } from "../nouns/entry.ts";
import type { RevertRecord } from "../nouns/revert.ts";
import type { TaskRecord } from "../nouns/task.ts";
import { forbidden, type Refusal } from "../refusal.ts";
import { type ActorContext, answer, automatic, type RuleContext } from "./context.ts";
import { withdraw } from "./editing.ts";
import { filesText, outsideGrants, patternsText } from "./path-roles.ts";
import { requestReview } from "./review-request.ts";
import { reoffer } from "./tasks.ts";

/** Reverts go ahead of everything else in the queue. */
const REVERT_PRIORITY = 1_000_000_000;

/** Who gives the order, about whom, and why. zz gives it for the repo's owner when a tripwire fires. */
export interface Order {
  from: string;
  target: Target;
  reason: string;
  automatic?: true;
}

export function headingOf({ from, target, reason, automatic }: Order): {
  lane: string;
  from: string;
  reason: string;
  agent?: string;
  automatic?: true;
} {
  return { lane: "lane" in target ? target.lane : ROOT_LANE, ...target, from, reason, ...(automatic && { automatic }) };
}

/** Offers the task again, with none of the dropped work in its brief. */
function offerWithoutDraft(context: RuleContext, task: TaskRecord | undefined, from: string): Draft[] {
  return task ? [automatic(reoffer(context, task, { from, kind: "work", payload: {} }))] : [];
}

/** `open` is those of the Changeset's Asks that have no Answer. Its commit stays readable. */
export function dropChangeset(
  context: RuleContext,
  open: AskRecord[],
  task: TaskRecord | undefined,
  from: string,
  reason: string,
): Draft[] {
  return [...withdraw(from, open, "dropped", reason), ...offerWithoutDraft(context, task, from)];
}

/** Replaces a conflict or follow-up Ask that would start from dropped work with a fresh one. */
export function replaceAsk(
  context: RuleContext,
  ask: AskRecord,
  task: TaskRecord,
  from: string,
  reason: string,
): Draft[] {
  return [automatic(answer(ask, from, "deny", { reason })), ...offerWithoutDraft(context, task, from)];
}

/** The revert that a ROLL orders needs no review, and lands through the queue like any other. */
export function proposeRevert(context: RuleContext, revert: Proposal, from: string): Draft[] {
  const by = { lane: ROOT_LANE, from };
  const [review, landing] = requestReview(context, revert, { ...by, priority: REVERT_PRIORITY });
  const drafts: Draft[] = [
    { type: "CHANGESET", ...by, changeset: revert },
    review,
    landing,
    answer(review, from, "grant", { reason: "roll" }),
    { type: "MERGE", ...by, ask: landing.id },
  ];
  return drafts.map(automatic);
}

/** A revert is its author's own Changeset, so it must keep to the author's paths as a submission must. */
export function checkMayRevert(context: ActorContext, paths: readonly string[]): void {
  const outside = outsideGrants(context, paths);
  if (outside.length === 0) return;
  throw forbidden(
    "outside_your_paths",
    `${context.agent} may change only ${patternsText(context, "viewer")}, and this revert changes ${filesText(outside)}.`,
    "Ask someone who may change those files to revert it, or undo your own part and submit that: zz repo submit",
  );
}

/** Returns a refusal if a ROLL of the caller, or of the caller's account, ordered this revert. */
export function ownRevertProblem({ agent }: ActorContext, revert: RevertRecord | undefined): Refusal | undefined {
  const target = revert?.order?.agent;
  if (!target || !mayActAs(target, agent)) return undefined;
  return forbidden(
    "own_revert",
    `A ROLL of ${target} ordered the revert ${revert.id}, so ${agent} may not work on it.`,
    "Leave it to another Agent. See what remains of the incident with: zz status",
  );
}

/** Returns a text's lines, without those that have no letter or digit. Such lines recur in unrelated code. */
function significantLines(text: string): string[] {
  return text.split("\n").flatMap((line) => (/[\p{L}\p{N}]/u.test(line) ? line.trim() : []));
}

/**
 * Whether a file in which a revert still conflicts, after a revision of that revert, keeps some of the reverted change.
 * `before` lists the revert's conflicts without the revision. In a hunk, `base` is the text to be undone, `proposal` is
 * the text before it, and `head` is what the file has.
 */
export function keepsRevertedLines({ path, hunks }: Conflict, before: readonly Conflict[]): boolean {
  // A binary, deleted or very large file has no hunks to compare, so its reviewer has to look.
  if (hunks.length === 0) return true;
  const earlier = before.flatMap((conflict) => (conflict.path === path ? conflict.hunks : []));
  return hunks.some(({ head, base, proposal }) => {
    if (earlier.some((hunk) => hunk.head === head && hunk.base === base)) return true;
    const [present, restored] = [new Set(significantLines(head)), new Set(significantLines(proposal))];
    return significantLines(base).some((line) => present.has(line) && !restored.has(line));
  });
}

/**
 * Returns the entries for a revert that has landed. A task that is offered again gets a note about the revert, except
 * after a ROLL, whose target's work must not reach the next brief.
 */
export function reverted(
  context: RuleContext,
  revert: Pick<Proposal, "message" | "reverts">,
  { changeset, tasks }: { changeset: { id: string; lane: string }; tasks: TaskRecord[] },
  from: string,
): Draft[] {
  const entry = { type: "REVERTED", lane: changeset.lane, from, changeset: changeset.id, forfeit: true } as const;
  if (revert.reverts?.stays_undone) {
    const reason = `${changeset.id} was reverted, but what it undid is still gone, so there is nothing to do again.`;
    const close = ({ id, lane }: TaskRecord): Draft => ({
      type: "CANCEL",
      lane,
      from,
      task: id,
      reason,
      unblock: true,
    });
    return [{ ...entry, stays_undone: true as const }, ...tasks.map(close)].map(automatic);
  }
  const note = `${changeset.id} did this task, and was reverted.\n\n${revert.message}`;
  const retry = ({ id, lane }: TaskRecord): Draft[] =>
    revert.reverts?.ordered ? [] : [automatic({ type: "RETRY", lane, from, task: id, note })];
  return [automatic(entry), ...tasks.flatMap((task) => [...retry(task), ...offerWithoutDraft(context, task, from)])];
}
