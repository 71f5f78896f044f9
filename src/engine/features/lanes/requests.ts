import { fullName } from "../../../protocol/names.ts";
import type { Action, AskKind, Payload } from "../../../protocol/nouns/ask.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import { missing, Refusal } from "../../../protocol/refusal.ts";
import type { AskFacts } from "../../../protocol/rules/claims.ts";
import { type ActorContext, answer, automatic } from "../../../protocol/rules/context.ts";
import { isStopped } from "../../../protocol/rules/holds.ts";
import {
  addCoordinator,
  changesetRequestIn,
  checkRequestable,
  coordinatorRequestIn,
  isGrantedLazily,
  requireMoreReview,
} from "../../../protocol/rules/lane-requests.ts";
import { deny } from "../../../protocol/rules/review.ts";
import { quotedWord } from "../../../protocol/words/plain.ts";
import { changesetFacts } from "../../core/changesets/facts.ts";
import { checkNotLanding } from "../../core/repo/in-flight.ts";
import { askFacts, findChangeset } from "../../core/repo/lookup.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";

/** Checks a new request's payload, and expands the Agent or Changeset that it names to its full name. */
export async function requestPayload(
  state: RepoState,
  context: ActorContext,
  { kind, lane, payload }: { kind: AskKind; lane: string; payload: Payload },
): Promise<Payload> {
  if (kind === "coordinator_request") {
    const agent = fullName(coordinatorRequestIn(payload).agent, context.agent);
    if ((await state.db.accounts.find(agent)) && (await state.roleOf(agent))) return { ...payload, agent };
    throw missing(
      "agent_not_found",
      `There is no Agent ${agent} that can read ${state.repo.slug}.`,
      `An owner can run: zz repo grant ${quotedWord(agent)} contributor`,
    );
  }
  const changeset = await findChangeset(state, changesetRequestIn(payload).changeset);
  checkRequestable(changeset, lane);
  return { ...payload, changeset: changeset.id };
}

async function effectOfGrant(state: RepoState, context: ActorContext, { ask, lane }: AskFacts): Promise<Draft[]> {
  if (ask.kind === "coordinator_request") return addCoordinator(context, lane, coordinatorRequestIn(ask.payload).agent);
  const { changeset: id, reason } = changesetRequestIn(ask.payload);
  const changeset = await state.changesets.need(id);
  checkRequestable(changeset, lane.id);
  await checkNotLanding(state, id);
  const submit = await state.asks.need(changeset.submit_ask);
  const open = changeset.state === "in_review" ? await state.asks.need(changeset.review_ask) : submit;
  const facts = await changesetFacts(state, open);
  return ask.kind === "review_request"
    ? requireMoreReview(context, { ...facts, submit }, reason)
    : deny(context, facts, open, { reason, follow_up: true });
}

export async function answerLaneRequest(
  state: RepoState,
  context: ActorContext,
  facts: AskFacts,
  action: Action,
  payload: Payload,
): Promise<Draft[]> {
  const effect = action === "grant" ? await effectOfGrant(state, context, facts) : [];
  return [answer(facts.ask, context.agent, action, payload), ...effect];
}

/** Grants a request whose deadline has passed, on behalf of whoever set the deadline and with their current rights. */
export async function grantLazily(tx: Transaction, id: string): Promise<void> {
  const facts = await askFacts(tx, id);
  const agent = facts.ask.from;
  const role = isStopped(tx.repo.settings.stopped, agent) ? null : await tx.roleOf(agent);
  const context = role && { ...tx.context, agent, role };
  if (!context || !isGrantedLazily(context, facts)) return;
  const drafts = await answerLaneRequest(tx, context, facts, "grant", { lazy: true }).catch((error) => {
    // The request's Changeset has landed or ended meanwhile.
    if (error instanceof Refusal) return [answer(facts.ask, agent, "deny", { reason: error.message })];
    throw error;
  });
  await tx.append(drafts.map(automatic));
}
