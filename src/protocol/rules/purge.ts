import type { AskRecord } from "../nouns/ask.ts";
import type { Changeset } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import type { TaskRecord } from "../nouns/task.ts";
import { conflict, malformed, type Refusal } from "../refusal.ts";
import { type ActorContext, answer, automatic } from "./context.ts";
import { withdraw } from "./editing.ts";
import { dropChangeset, replaceAsk } from "./incidents.ts";

/** The placeholder for purged text. It needs no quoting in JSON or YAML, and is a valid file name. */
export const PURGED = "(purged)";

export const SHORTEST_PURGE = 8;
export const LONGEST_PURGE = 8_000;

const REASON = "Some of its content was purged.";

/** No refusal here quotes the text, since the caller may log the refusal. */
export function checkPurgeable(text: string): void {
  const length = [...text].length;
  if (length < SHORTEST_PURGE) {
    throw malformed(
      "text_too_short",
      `A text to purge needs at least ${SHORTEST_PURGE} characters, since a shorter one is part of too much else.`,
      "Give it together with what stands beside it, as in NAME=VALUE.",
    );
  }
  if (length > LONGEST_PURGE) {
    throw malformed(
      "text_too_long",
      `A text to purge has at most ${LONGEST_PURGE} characters.`,
      "Purge it in parts, or purge the Changeset that has it.",
    );
  }
  if (/[^\P{Cc}\t\r\n]|\p{Cs}|\ufffd/u.test(text))
    throw malformed("not_text", "That has control characters, or is not UTF-8.", "Purge the Changeset that has it.");
  if (text.includes(PURGED)) throw textIsStructure("the mark that a purge leaves");
}

export function textIsStructure(what: string): Refusal {
  return conflict(
    "text_is_structure",
    `That text is in ${what}, which a purge must keep as it is.`,
    "Give a longer text, with what stands beside it where you want it erased.",
  );
}

export function checkMayPurge({ id, state, gathered_as, parts }: Changeset): void {
  const instead = "Purge the text itself instead, with: zz purge";
  if (state === "merged" || state === "rolled")
    throw conflict("already_landed", `${id} has landed, and the default branch is never rewritten.`, instead);
  if (gathered_as !== undefined || parts)
    throw conflict("on_lane_branch", `${id} has been on its Lane's branch, where other work builds on it.`, instead);
}

function cancel({ agent }: ActorContext, task: TaskRecord): Draft {
  return automatic({ type: "CANCEL", lane: task.lane, from: agent, task: task.id, reason: REASON, unblock: false });
}

/**
 * Drops a Changeset whose content a purge has changed. A Lane Changeset will be proposed again, so its task is
 * cancelled and not offered again.
 */
export function endPurged(
  context: ActorContext,
  { parts }: Changeset,
  open: AskRecord[],
  task: TaskRecord | undefined,
): Draft[] {
  if (parts && task) return [cancel(context, task), ...withdraw(context.agent, open, "dropped", REASON)];
  return dropChangeset(context, open, task, context.agent, REASON);
}

/**
 * Ends a conflict or follow-up Ask that would start from a purged Changeset. If the task's own description was purged,
 * the task is cancelled.
 */
export function endFollowUp(context: ActorContext, ask: AskRecord, task: TaskRecord): Draft[] {
  if (task.description !== PURGED) return replaceAsk(context, ask, task, context.agent, REASON);
  return [cancel(context, task), automatic(answer(ask, context.agent, "deny", { reason: REASON, cancelled: true }))];
}
