import { accountOf, isManaged, ROOT_LANE, shortNameOf } from "../names.ts";
import type { Draft } from "../nouns/entry.ts";
import { applyPolicyChange } from "../nouns/policy.ts";
import { type BallotValue, THRESHOLDS, type Threshold, type Vote } from "../nouns/vote.ts";
import type { Parsed } from "../operations/registry.ts";
import { conflict, forbidden, malformed, Refusal } from "../refusal.ts";
import { timeOf } from "../text.ts";
import { motionTitle } from "../words/vote.ts";
import { committeeOf, type GovernanceState } from "./committee.ts";
import { type ActorContext, automatic } from "./context.ts";
import { checkMotion, leastThreshold, motionEntries, ownerRemovedBy } from "./motions.ts";
import { checkTargetRules } from "./targets.ts";
import { isOnCommittee } from "./veto.ts";

const DEFAULT_VOTE_MS = 72 * 60 * 60 * 1_000;

const PASSES: Record<Threshold, (ayes: number, noes: number, seats: number) => boolean> = {
  lazy_majority: (ayes, noes) => ayes > noes,
  supermajority: (ayes, _noes, seats) => 3 * ayes >= 2 * seats,
  consensus: (ayes, noes, seats) => 2 * ayes > seats && noes === 0,
};

export function passes(threshold: Threshold, cast: readonly BallotValue[], seats: number): boolean {
  const countOf = (wanted: BallotValue): number => cast.filter((value) => value === wanted).length;
  return PASSES[threshold](countOf("+1"), countOf("-1"), seats);
}

/**
 * Whether the ballots not yet cast can't change the result. It is enough to test the two extremes: all for, and all
 * against.
 */
export function isDecided(threshold: Threshold, cast: readonly BallotValue[], seats: number): boolean {
  const withRest = (value: BallotValue): boolean =>
    passes(threshold, [...cast, ...Array<BallotValue>(seats - cast.length).fill(value)], seats);
  return withRest("+1") === withRest("-1");
}

function isBelow(threshold: Threshold, least: Threshold): boolean {
  return THRESHOLDS.indexOf(threshold) < THRESHOLDS.indexOf(least);
}

/** The Agent names in the motion must already be expanded by `withFullNames`. */
export function openVote(context: ActorContext, charter: GovernanceState, command: Parsed<"vote_open">): Draft<"VOTE"> {
  const { motion, subject = motionTitle(motion) } = command;
  if (!isOnCommittee(context) && context.role !== "owner") {
    throw forbidden(
      "out_of_scope",
      `Only a Committee member or an owner may open a vote, and ${context.agent} is neither.`,
      "See who they are with: zz repo policy, and zz repo show",
    );
  }
  if (!subject) throw malformed("invalid_input", "A question needs a subject.", 'Give one: zz vote open "TEXT"');
  checkMotion(charter, motion);
  if (motion.kind === "policy")
    checkTargetRules({ ...context, policy: applyPolicyChange(charter.policy, motion.policy) });
  const id = context.newId("vote");
  if (motion.kind !== "question" && motionEntries(charter, { id, from: context.agent, motion }).length === 0)
    throw conflict("nothing_to_change", "That motion would change nothing.", "See how things are with: zz repo show");
  const least = leastThreshold(charter, motion);
  const { threshold = least } = command;
  if (isBelow(threshold, least))
    throw malformed("threshold_too_low", `That motion needs at least ${least}, not ${threshold}.`, "Leave it out.");
  const deadlineMs = command.deadline ? Date.parse(command.deadline) : context.nowMs + DEFAULT_VOTE_MS;
  if (deadlineMs <= context.nowMs)
    throw malformed("deadline_passed", `The deadline ${command.deadline} has passed.`, "Give a later one, or none.");
  const unseated = ownerRemovedBy(charter, motion);
  const electorate = committeeOf(charter).filter((member) => accountOf(member) !== unseated);
  if (electorate.length === 0) {
    throw conflict(
      "no_electorate",
      "Nobody on the Committee could vote on that.",
      "An owner can add a member: zz repo grant EMAIL maintainer",
    );
  }
  const vote = { id, subject, threshold, motion, electorate, deadline: timeOf(deadlineMs) };
  return { type: "VOTE", lane: ROOT_LANE, from: context.agent, vote };
}

/**
 * `isRemoved` is true if the caller has lost its grant and is not on the Policy's Committee, and can see the repo only
 * because it is public.
 */
export function castBallot(
  { agent }: ActorContext,
  { vote, isRemoved }: { vote: Vote; isRemoved: boolean },
  value: BallotValue,
  reason: string | undefined,
): Draft {
  const see = `zz vote show ${vote.id}`;
  if (!vote.electorate.includes(agent) || isRemoved) {
    const own = !isRemoved && vote.electorate.find((member) => isManaged(member) && accountOf(member) === agent);
    throw forbidden(
      "not_in_electorate",
      `${agent} has no ballot in ${vote.id}.`,
      own ? `Your agent has one: add --as ${shortNameOf(own)}` : `See who has with: ${see}`,
    );
  }
  if (vote.resolved) throw conflict("vote_closed", `${vote.id} has already ${vote.resolved}.`, `See it with: ${see}`);
  return { type: "BALLOT", lane: ROOT_LANE, from: agent, vote: vote.id, value, ...(reason && { reason }) };
}

/** Why a motion can't be carried out any more. Roles and Policy may have changed while the vote was open. */
function obstacleTo(charter: GovernanceState, { motion, threshold, electorate }: Vote): string | undefined {
  const least = leastThreshold(charter, motion);
  if (isBelow(threshold, least)) return `The motion now needs ${least}.`;
  const unseated = ownerRemovedBy(charter, motion);
  if (electorate.some((member) => accountOf(member) === unseated))
    return `The motion now unseats ${unseated}, who had a ballot.`;
  try {
    checkMotion(charter, motion);
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}

export function valuesOf({ ballots }: Vote): BallotValue[] {
  return ballots.map(({ value }) => value);
}

/** Counts the ballots, and carries out a motion that passes. */
export function closeVote(charter: GovernanceState, vote: Vote): Draft[] {
  const closed = { type: "VOTE_CLOSE", lane: ROOT_LANE, from: vote.from, vote: vote.id } as const;
  if (!passes(vote.threshold, valuesOf(vote), vote.electorate.length))
    return [automatic({ ...closed, resolved: "failed" })];
  const reason = obstacleTo(charter, vote);
  return reason
    ? [automatic({ ...closed, resolved: "failed", reason })]
    : [automatic({ ...closed, resolved: "passed" }), ...motionEntries(charter, vote)];
}
