import type { Proposal } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import { timeOf } from "../text.ts";
import type { RuleContext } from "./context.ts";

interface ReviewRequest {
  lane: string;
  from: string;
  priority: number;
  deadline?: string;
  reason?: string;
}

/** A review, and the `submit_changeset` that waits for it. Nothing else posts either, so they always match. */
export function requestReview(
  context: RuleContext,
  changeset: Proposal,
  { lane, from, priority, deadline, reason }: ReviewRequest,
): [Draft<"ASK">, Draft<"ASK">] {
  const common = { type: "ASK", lane, from, ...(priority !== 0 && { priority }) } as const;
  const about = { changeset: changeset.id, ...(changeset.task && { task: changeset.task }) };
  const review: Draft<"ASK"> = {
    ...common,
    id: context.newId("ask"),
    kind: "changeset_review",
    payload: { ...about, message: changeset.message, files: changeset.write_set, ...(reason && { reason }) },
    ...(deadline && { deadline: timeOf(Date.parse(deadline)) }),
  };
  return [
    review,
    {
      ...common,
      id: context.newId("ask"),
      kind: "submit_changeset",
      payload: { ...about, ...(changeset.gathers && { gathers: true }) },
      depends_on: [review.id],
    },
  ];
}
