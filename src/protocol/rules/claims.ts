import { isManaged, mayActAs, shortNameOf } from "../names.ts";
import {
  ASK_KINDS,
  type AskRecord,
  askState,
  type Claim,
  isHeld,
  isOnboarding,
  type Payload,
  withLaneHold,
} from "../nouns/ask.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import type { TaskRecord } from "../nouns/task.ts";
import { conflict, forbidden, type Refusal } from "../refusal.ts";
import { some } from "../text.ts";
import { quotedWord } from "../words/plain.ts";
import {
  type ActorContext,
  answer,
  automatic,
  coordinates,
  defaultCoordinatorOf,
  mayAnswer,
  type RuleContext,
} from "./context.ts";
import { askHeld } from "./holds.ts";
import { closeIfOutOfAttempts } from "./onboarding.ts";
import { filesText, type Holder, hasRoleSomewhere, patternsText } from "./path-roles.ts";
import { sendBackForSecret } from "./secrets.ts";
import { setBack } from "./tasks.ts";

const VIEWER_CLAIMS = 3;
const VIEWER_LEASE_SECONDS = 86_400;

export interface AskFacts {
  ask: AskRecord;
  lane: LaneRecord;
}

export type Holding = NonNullable<AskRecord["claim"]>;

/**
 * Whether a viewer's limits on claims apply. They don't apply to a contributor, even one who is limited to some paths.
 */
function isOnlyViewer(holder: Holder): boolean {
  return !hasRoleSomewhere(holder, "contributor");
}

function whyBlocked(ask: AskRecord): string {
  if (ask.gathered) return "it lands with the rest of its Lane's work";
  if (ask.parked) return "its task needs attention";
  if (ask.reserved) return `${ask.reserved.for} holds a merge grant for it`;
  if (ask.unmet.length > 0) return `it waits for ${some(ask.unmet)}`;
  if (ask.published) return "it waits for its pull request";
  if (ask.below) return `it stands on ${ask.below}, which has to land first`;
  return ask.behind
    ? `${ask.behind} is resolving a conflict on the same path`
    : `it is not offered before ${ask.payload.not_before}`;
}

function heldBy(context: ActorContext, ask: AskRecord, { holder }: Holding): Refusal {
  const own = isManaged(holder) && mayActAs(context.agent, holder) && holder !== context.agent;
  const hint = own ? `That is your agent: add --as ${shortNameOf(holder)}` : "Take another with: zz ask claim";
  return conflict("already_claimed", `${ask.id} is claimed by ${holder}.`, hint);
}

function checkUnanswered(ask: AskRecord): void {
  if (!ask.answer) return;
  if (ask.answer.payload.cancelled === true) {
    throw conflict(
      "task_cancelled",
      `${ask.id} was cancelled by ${ask.answer.from}.`,
      `See why with: zz ask show ${ask.id}`,
    );
  }
  throw conflict(
    "already_answered",
    `${ask.id} was already ${askState(ask)} by ${ask.answer.from}.`,
    `See it with: zz ask show ${ask.id}`,
  );
}

function checkCurrent(ask: AskRecord, claim: string | undefined): void {
  if (claim === undefined || claim === ask.claim?.id) return;
  const now = ask.claim ? `${ask.claim.holder} holds it now` : "it is not claimed now";
  throw conflict(
    "claim_lost",
    `That claim on ${ask.id} has ended, and ${now}.`,
    `Any shard of yours is kept. See where it stands with: zz ask show ${ask.id}`,
  );
}

export function checkNotRecalled(ask: AskRecord): void {
  if (!ask.claim?.recalled) return;
  throw conflict(
    "task_changed",
    `${ask.id} was edited after it was claimed.`,
    `Keep your work with draft_save, then release it and claim it afresh: zz ask release ${ask.id}`,
  );
}

export function notInScope(context: ActorContext, { id, kind, lane, payload }: AskRecord): Refusal {
  const { agent } = context;
  if (kind === "changeset_review" && hasRoleSomewhere(context, "maintainer")) {
    return forbidden(
      "out_of_scope",
      `${agent} maintains only ${patternsText(context, "maintainer")}, and ${id} is about ${filesText(payload.files as string[])}.`,
      "See what waits for you with: zz review",
    );
  }
  return forbidden(
    "out_of_scope",
    `${id} is for a ${ASK_KINDS[kind].scope} of the Lane ${lane}, and ${agent} is not one.`,
    `An owner can run: zz repo grant ${quotedWord(agent)} maintainer`,
  );
}

function checkNotBlocked(ask: AskRecord): void {
  if (askState(ask) !== "blocked") return;
  throw conflict(
    "blocked",
    `${ask.id} is blocked: ${whyBlocked(ask)}.`,
    `See why with \`zz ask show ${ask.id}\`. To close it: zz ask cancel ${ask.id}`,
  );
}

/** Refuses unless the caller may answer now: it holds the Ask, or nobody does and it is ready. */
export function checkAnswerable(context: ActorContext, { ask, lane }: AskFacts, claim?: string): void {
  const { scope } = ASK_KINDS[ask.kind];
  if (scope === "addressed") {
    throw forbidden(
      "out_of_scope",
      `${ask.id} is on the board, for those whom it is addressed to.`,
      `They run: zz board ${ask.kind === "question" ? "answer" : "handle"} ${ask.id}`,
    );
  }
  if (!mayAnswer(context, ask, lane)) throw notInScope(context, ask);
  checkUnanswered(ask);
  checkCurrent(ask, claim);
  if (ask.claim && ask.claim.holder !== context.agent) throw heldBy(context, ask, ask.claim);
  checkNotRecalled(ask);
  const inLane = withLaneHold(ask, lane);
  if (isHeld(inLane)) throw askHeld(inLane);
  // An approved change can still be sent back while it waits for the one below it, or for its pull request.
  checkNotBlocked({ ...ask, below: undefined, published: undefined });
}

/** The caller's claim on an Ask. */
export function heldClaim(context: ActorContext, ask: AskRecord, claim?: string): Holding {
  checkUnanswered(ask);
  checkCurrent(ask, claim);
  if (!ask.claim) throw conflict("not_claimed", `${ask.id} is not claimed.`, `Claim it with: zz ask claim ${ask.id}`);
  if (ask.claim.holder !== context.agent) throw heldBy(context, ask, ask.claim);
  return ask.claim;
}

/** Returns a claim request or release, together with the automatic Answer that grants it. */
function granted(
  context: RuleContext,
  lane: LaneRecord,
  from: string,
  kind: "claim_request" | "claim_release",
  payload: Payload,
): [Draft<"ASK">, Draft] {
  const request: Draft<"ASK"> = { type: "ASK", id: context.newId("ask"), lane: lane.id, kind, from, payload };
  const grant = kind === "claim_request" ? { grant: `grant-${request.id}` } : {};
  return [request, automatic(answer(request, defaultCoordinatorOf(context, lane), "grant", grant))];
}

/** `held` is how many claims the caller has already. It matters only for a viewer. */
export function claim(
  context: ActorContext,
  facts: AskFacts & { held: number; on?: Claim["on"] },
  ttlSeconds: number | undefined,
): Draft[] {
  const { ask, lane } = facts;
  checkAnswerable(context, facts);
  checkNotBlocked(ask);
  // Refuse a second claim even by the holder, since several processes may share one identity.
  if (ask.claim) throw heldBy(context, ask, ask.claim);
  const isViewer = isOnlyViewer(context);
  if (isViewer && facts.held >= VIEWER_CLAIMS) {
    throw conflict(
      "too_many_claims",
      `A viewer holds at most ${VIEWER_CLAIMS} claims in a repo.`,
      "Finish one, or give it up with: zz ask release ID",
    );
  }
  const ttl = isViewer ? Math.min(ttlSeconds ?? Infinity, VIEWER_LEASE_SECONDS) : ttlSeconds;
  return granted(context, lane, context.agent, "claim_request", {
    target: ask.id,
    ...(ttl !== undefined && { ttl_seconds: ttl }),
    ...(facts.on && { on: facts.on }),
  });
}

/**
 * Whether a holder may keep a claim after its Role has changed. `held` is how many other claims it is keeping as a
 * viewer.
 */
export function mayKeepClaim(
  holder: Pick<ActorContext, "agent" | "role" | "byPath">,
  { ask, lane }: AskFacts,
  held: number,
): boolean {
  const isBounded = held < VIEWER_CLAIMS && (ask.claim?.ttl_seconds ?? Infinity) <= VIEWER_LEASE_SECONDS;
  return mayAnswer(holder, ask, lane) && (!isOnlyViewer(holder) || isBounded);
}

/** When the renewed lease ends; null for a claim that has none. */
export function renewedUntilMs(context: ActorContext, holding: Holding, ttlSeconds: number | undefined): number | null {
  const ttl = ttlSeconds ?? holding.ttl_seconds;
  if (ttl === null) return null;
  const latestMs = isOnlyViewer(context) ? Date.parse(holding.at) + VIEWER_LEASE_SECONDS * 1000 : Infinity;
  return Math.ceil(Math.min(context.nowMs + ttl * 1000, latestMs));
}

interface Release {
  claim?: string;
  reason?: string;
  failed: boolean;
  question?: string;
  secret_found?: string;
}

export function release(
  context: ActorContext,
  facts: AskFacts & { task: TaskRecord | undefined },
  command: Release,
): Draft[] {
  const { ask, lane, task } = facts;
  const { reason, failed, question, secret_found } = command;
  const holder = ask.claim?.holder ?? context.agent;
  const mayOverride =
    (mayActAs(context.agent, holder) || coordinates(context, lane)) && !failed && !question && !secret_found;
  const holding = heldClaim(mayOverride ? { ...context, agent: holder } : context, ask, command.claim);
  // Without this check, a holder could escape a coordinator's HOLD by releasing the claim and claiming again.
  if (holding.hold?.firm && !coordinates(context, lane)) throw askHeld(ask);
  const request = { target: ask.id, ...(reason && { reason }) };
  if (failed && isOnboarding(ask.kind) && context.role !== "viewer")
    return [
      ...granted(context, lane, context.agent, "claim_release", { ...request, failed }),
      ...closeIfOutOfAttempts(context, ask, reason),
    ];
  const drafts = granted(context, lane, context.agent, "claim_release", request);
  // A recalled run worked from an outdated version of the task, so its result is not recorded as feedback.
  if (!task || holding.recalled) return drafts;
  const from = context.agent;
  const counts = !isOnlyViewer(context);
  if (question) {
    const parked: Draft = automatic({
      type: "PARK",
      lane: lane.id,
      from,
      task: task.id,
      reason: `${from} asks: ${question}`,
    });
    return [
      ...drafts,
      ...setBack(context, task, { from, cause: "question", text: question, counted: false }),
      ...(counts ? [parked] : []),
    ];
  }
  if (secret_found) return [...drafts, ...sendBackForSecret(context, task, secret_found)];
  if (!failed) return drafts;
  return [
    ...drafts,
    ...setBack(context, task, {
      from,
      cause: "failed_run",
      text: reason || "The run failed.",
      counted: counts,
      claim: holding.id,
    }),
  ];
}

/** Ends a claim without its holder's consent. */
export function takeClaimAway(context: RuleContext, { ask, lane }: AskFacts, from: string, reason: string): Draft[] {
  return granted(context, lane, from, "claim_release", { target: ask.id, reason }).map(automatic);
}

export function expire(context: RuleContext, facts: AskFacts): Draft[] {
  return facts.ask.claim ? takeClaimAway(context, facts, facts.ask.claim.holder, "expired") : [];
}
