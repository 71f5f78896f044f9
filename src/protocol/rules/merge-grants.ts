import { type AskRecord, isHeld } from "../nouns/ask.ts";
import { type Changeset, isLive, type MergeGrant, type Review } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import type { Role } from "../nouns/role.ts";
import { conflict, forbidden, malformed, missing } from "../refusal.ts";
import { timeOf } from "../text.ts";
import { quotedWord } from "../words/plain.ts";
import { type ActorContext, answer, automatic, defaultCoordinatorOf, isOnList, type RuleContext } from "./context.ts";
import { approvalCoverage, mayLand, withHolder } from "./gate.ts";
import { landed, type QueuedFacts } from "./landing.ts";
import { filesText, type Holder, outsideGrants } from "./path-roles.ts";
import { policyOn } from "./targets.ts";

const HAS_CHECKS = "the Policy has checks, which only the merge queue runs";
const LANDS_UPSTREAM = "changes land by pull requests on the mirror's host";

export function mayIssue(agent: string, role: Role | null, lane: LaneRecord): boolean {
  return role !== null && isOnList({ agent, role }, lane.appointed.coordinators);
}

function checkMayIssue(context: ActorContext, { id }: Changeset, lane: LaneRecord): void {
  if (mayIssue(context.agent, context.role, lane)) return;
  throw forbidden(
    "grant_needs_maintainer",
    `A merge grant for ${id} is for a repo maintainer to give or revoke, or a coordinator whom one put on the Lane ${lane.id}.`,
    `A maintainer can run: zz repo merge-grant ${id}`,
  );
}

export function openGrantOf({ merge_grant }: Changeset): MergeGrant | undefined {
  return merge_grant?.consumed_at === null ? merge_grant : undefined;
}

function setGrant({ id, lane }: Changeset, from: string, grant: MergeGrant | null): Draft {
  return { type: "MERGE_GRANT", lane, from, changeset: id, grant };
}

export function takeGrantAway(changeset: Changeset, from: string): Draft {
  return automatic(setGrant(changeset, from, null));
}

interface GrantRequest {
  holder: string;
  holderRole: Role | null;
  expires_at?: string;
}

export function issueGrant(
  context: ActorContext,
  changeset: Changeset,
  lane: LaneRecord,
  { holder, holderRole, expires_at }: GrantRequest,
): Draft[] {
  const { id, state } = changeset;
  checkMayIssue(context, changeset, lane);
  if (!isLive(changeset))
    throw conflict("changeset_closed", `${id} is ${state.replace("_", " ")}.`, "See what is open with: zz review");
  if (changeset.reverts?.ordered)
    throw conflict("ordered_revert", `${id} is a ROLL's revert, which only the queue lands.`, "Run: zz repo merge");
  if (changeset.gathers)
    throw conflict(
      "part_of_lane",
      `${id} lands only with the rest of the Lane ${lane.id}.`,
      `Run: zz lane submit ${lane.id}`,
    );
  const open = openGrantOf(changeset);
  if (open)
    throw conflict(
      "grant_open",
      `${open.issued_to} already holds a merge grant for ${id}.`,
      `Revoke it first: zz repo merge-grant ${id} --revoke`,
    );
  if (policyOn(context, changeset.target).checks.length > 0)
    throw conflict(
      "checks_required",
      `${id} can't land by a merge grant: ${HAS_CHECKS}.`,
      `Approve it instead: zz review ${id} --approve`,
    );
  if (context.upstream)
    throw conflict(
      "lands_upstream",
      `${id} can't land by a merge grant: ${LANDS_UPSTREAM}.`,
      `Approve it instead: zz review ${id} --approve`,
    );
  if (!holderRole)
    throw conflict(
      "holder_has_no_role",
      `${holder} has no Role in this repo, and so could not push.`,
      `An owner can run: zz repo grant ${quotedWord(holder)} contributor`,
    );
  if (expires_at && Date.parse(expires_at) <= context.nowMs)
    throw malformed("invalid_input", `expires_at, ${expires_at}, has passed.`, "Give a time to come, or none.");
  const expiry = expires_at && { expires_at: timeOf(Date.parse(expires_at)) };
  const grant = {
    issued_to: holder,
    issued_by: context.agent,
    single_use: true as const,
    consumed_at: null,
    ...expiry,
  };
  return [setGrant(changeset, context.agent, grant)];
}

export function revokeGrant(context: ActorContext, changeset: Changeset, lane: LaneRecord): Draft[] {
  checkMayIssue(context, changeset, lane);
  if (openGrantOf(changeset)) return [setGrant(changeset, context.agent, null)];
  throw missing(
    "grant_not_found",
    `${changeset.id} has no open merge grant.`,
    `See it with: zz review ${changeset.id}`,
  );
}

export interface GrantFacts extends QueuedFacts {
  grant: MergeGrant;
  review: AskRecord;
  /** Its Role is null if it is stopped. */
  issuer: Holder;
  /** Whoever is pushing. */
  pusher: Holder;
}

/** Adds the merge grant to the facts as an approval by its issuer, dated when it was issued. */
function withIssuersApproval(context: RuleContext, facts: GrantFacts): GrantFacts {
  const { changeset, grant, submit, issuer } = facts;
  const seq = submit.reserved?.seq ?? 0;
  const approval: Review = { agent: grant.issued_by, verdict: "approve", seq, at: timeOf(context.nowMs) };
  const approved = { ...changeset, reviews: [...changeset.reviews, approval] };
  return withHolder({ ...facts, changeset: approved }, grant.issued_by, issuer);
}

/** Why the holder may not push the Changeset now, as the line that git shows. */
export function grantedPushProblem(context: RuleContext, facts: GrantFacts): string | undefined {
  const { changeset, grant, lane, review, submit, issuer } = facts;
  const outside = outsideGrants(facts.pusher, facts.paths);
  if (outside.length > 0) return `${changeset.id} changes ${filesText(outside)}, outside the paths of your Role`;
  if (!mayIssue(grant.issued_by, issuer.role, lane))
    return `${grant.issued_by}, who issued the merge grant for ${changeset.id}, no longer has the power to`;
  const held = [review, submit].find((ask) => !ask.answer && isHeld(ask));
  if (held) return `${changeset.id} is held: ${held.frozen ?? "its claim is paused"}`;
  if (submit.below) return `${changeset.id} stands on ${submit.below}, which has to land first`;
  const policy = policyOn(context, changeset.target);
  if (context.upstream) return `${changeset.id} can't land by a merge grant: ${LANDS_UPSTREAM}`;
  if (policy.checks.length > 0) return `${changeset.id} can't land by a merge grant: ${HAS_CHECKS}`;
  const verdict = mayLand(policy, withIssuersApproval(context, facts));
  return "lacks" in verdict ? `${changeset.id} still needs ${verdict.lacks}` : undefined;
}

/** Closes a review that is still open as the holder pushes. */
export function closeReview(context: RuleContext, facts: GrantFacts): Draft[] {
  const { grant, lane, review } = facts;
  if (review.answer) return [];
  const { issued_by: issuer } = grant;
  const granted = automatic(answer(review, defaultCoordinatorOf(context, lane), "grant", { reason: "merge_grant" }));
  const policy = policyOn(context, facts.changeset.target);
  const approves = !("why" in approvalCoverage(policy, withHolder(facts, issuer, facts.issuer), issuer));
  const approval: Draft = { type: "APPROVAL", lane: lane.id, from: issuer, ask: review.id, reason: "By a merge grant" };
  return approves ? [automatic(approval), granted] : [granted];
}

/** What to record once the holder's commit is on the branch. */
export function landedByGrant(context: RuleContext, facts: GrantFacts, pusher: string, commit: string): Draft[] {
  const { changeset, grant, submit } = facts;
  const reason = `${pusher} pushed it under a merge grant from ${grant.issued_by}`;
  const asPusher = { ...facts, submit: { ...submit, cleared_by: pusher } };
  return [
    setGrant(changeset, pusher, { ...grant, consumed_at: timeOf(context.nowMs) }),
    ...landed(context, asPusher, { commit, via: "merge_grant", checks: [], reason }),
  ];
}

/**
 * Whether a message has a zz trailer that is not this Changeset's own. Such a push is refused, since a restore trusts
 * those trailers.
 */
export function hasForeignTrailer(message: string, { id, lane, task }: Changeset): boolean {
  const own = [`Zz-Changeset: ${id}`, `Zz-Lane: ${lane}`, ...(task ? [`Zz-Task: ${task}`] : [])];
  return (message.match(/^zz-[\w-]+\s*:.*/gim) ?? []).some((line) => !own.includes(line.trim()));
}
