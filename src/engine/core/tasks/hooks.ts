import type { Limits } from "../../../protocol/limits.ts";
import type { Action, AskKind, AskRecord, Payload } from "../../../protocol/nouns/ask.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import type { Parsed } from "../../../protocol/operations/registry.ts";
import type { Refusal } from "../../../protocol/refusal.ts";
import type { AskFacts } from "../../../protocol/rules/claims.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { Hook } from "../../hooks.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";

/** Turns an Answer to some kinds of Ask into entries. */
export interface Answerer {
  handles(kind: AskKind, action: Action, payload: Payload): boolean;
  answer(
    tx: Transaction,
    context: ActorContext,
    facts: AskFacts,
    action: Action,
    payload: Payload,
    limits: Limits,
  ): Promise<Draft[]>;
}

/** The last Answerer that handles an Answer is used. Kinds with no Answerer are answered by zz when they are posted. */
export const ANSWERERS = new Hook<Answerer>();

/** Checks that run before an Ask is posted, outside any transaction. They refuse by throwing. */
export const POST_CHECKS = new Hook<(call: RepoCall, input: Parsed<"ask_post">) => Promise<void>>();

/** Callbacks that may return a payload to store in place of the one that was posted. */
export const POST_PAYLOADS = new Hook<
  (state: RepoState, context: ActorContext, input: Parsed<"ask_post">) => Promise<Payload | undefined>
>();

/** Callbacks that run when an Ask's deadline or `not_before` has passed. */
export const WHEN_ASK_IS_DUE = new Hook<(tx: Transaction, ask: AskRecord) => Promise<void>>();

/** Checks that run before an Agent claims an Ask, or submits for an unclaimed one. They refuse by throwing. */
export const CLAIM_GUARDS = new Hook<(state: RepoState, context: ActorContext, ask: AskRecord) => Promise<void>>();

/** Callbacks that return a refusal if `ask_claim_next` should skip an Ask for this caller. */
export const OFFER_GUARDS = new Hook<
  (state: RepoState, context: ActorContext, ask: AskRecord) => Promise<Refusal | undefined>
>();

/** Callbacks that may return a ready task to offer to an Agent ahead of any other. */
export const URGENT_TASKS = new Hook<(state: RepoState, agent: string) => Promise<AskRecord | undefined>>();

/**
 * Checks that run before an Agent works on an Ask, whether or not it holds the claim: before it claims or answers a
 * task, and before it revises the Changeset of a review. They refuse by throwing.
 */
export const WORK_GUARDS = new Hook<(state: RepoState, context: ActorContext, ask: AskRecord) => Promise<void>>();

export async function checkWorkGuards(state: RepoState, context: ActorContext, ask: AskRecord): Promise<void> {
  for (const guard of state.hooks.of(WORK_GUARDS)) await guard(state, context, ask);
}
