import type { AskRecord } from "../../../protocol/nouns/ask.ts";
import { changesetOf } from "../../../protocol/nouns/ask.ts";
import type { Refusal } from "../../../protocol/refusal.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { clearToLand } from "../../../protocol/rules/landing.ts";
import { approvalProblem, approve, approveLazily, deny } from "../../../protocol/rules/review.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { checkNotLanding } from "../repo/in-flight.ts";
import type { Answerer } from "../tasks/hooks.ts";
import { changesetFacts } from "./facts.ts";

export const reviewAnswerer: Answerer = {
  handles: (kind) => kind === "changeset_review",
  async answer(tx, context, { ask }, action, payload) {
    return (action === "grant" ? approve : deny)(context, await changesetFacts(tx, ask), ask, payload);
  },
};

/** Handles a coordinator's Answer to an approved change, which clears it to land or denies it. */
export const submissionAnswerer: Answerer = {
  handles: (kind) => kind === "submit_changeset",
  async answer(tx, context, { ask }, action, payload) {
    if (action === "complete") return clearToLand(context, ask);
    await checkNotLanding(tx, changesetOf(ask));
    return deny(context, await changesetFacts(tx, ask), ask, payload);
  },
};

/** If the Ask is a review, returns the reason why the caller's approval would not count. */
export async function reviewProblem(
  state: RepoState,
  context: ActorContext,
  ask: AskRecord,
): Promise<Refusal | undefined> {
  return ask.kind === "changeset_review" ? approvalProblem(context, await changesetFacts(state, ask)) : undefined;
}

/** Approves a review whose deadline has passed, on behalf of whoever set the deadline and with their current rights. */
export async function approveAtDeadline(tx: Transaction, ask: AskRecord): Promise<void> {
  if (ask.kind !== "changeset_review") return;
  const { role, byPath } = await tx.rolesOf(ask.from);
  if (role)
    await tx.append(
      approveLazily({ ...tx.context, agent: ask.from, role, byPath }, await changesetFacts(tx, ask), ask),
    );
}
