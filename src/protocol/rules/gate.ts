import { guarded, without } from "../globs.ts";
import { isManaged } from "../names.ts";
import type { Changeset, MergedVia, Review } from "../nouns/changeset.ts";
import type { LaneRecord } from "../nouns/lane.ts";
import type { Policy } from "../nouns/policy.ts";
import { atLeast, type PathRoles, type Role } from "../nouns/role.ts";
import type { Firing } from "../nouns/tripwire.ts";
import type { Need, UncountedApproval, WaitsFor } from "../nouns/wait.ts";
import { quote } from "../refusal.ts";
import { lackText } from "../words/waits.ts";
import { type Approval, tooFew, unmetByPolicy } from "./approvals.ts";
import { isOnList } from "./context.ts";
import { type FastPathFacts, fastPathObstacle } from "./fast-path.ts";
import { type Holder, hasRoleOn, hasRoleSomewhere, lackingRole, outsideGrants } from "./path-roles.ts";
import { outsideOf } from "./scope.ts";

export interface GateFacts {
  lane: LaneRecord;
  changeset: Pick<Changeset, "author" | "reviews" | "reverts" | "approvals_required" | "revises" | "write_set">;
  /** Set for a Lane Changeset: the gathered Changesets that it combines. */
  parts?: readonly Changeset[];
  /** The fired tripwires that apply to it. */
  firings: readonly Firing[];
  /** What it changes. Just before landing, that is what the merged commit really changes. */
  paths: readonly string[];
  /** The present Role of its author and of each reviewer. */
  roles: ReadonlyMap<string, Role | null>;
  /** Their Roles on some paths, if they have any. */
  pathRoles?: ReadonlyMap<string, PathRoles | undefined>;
  /** Its task's `paths`. Only the fast path reads them. */
  taskPaths?: readonly string[];
  /** Set if it has been cleared for the fast path. */
  fastPath?: FastPathFacts;
}

export type Verdict = { via: MergedVia } | { lacks: string };

export function holderIn({ roles, pathRoles }: Pick<GateFacts, "roles" | "pathRoles">, agent: string): Holder {
  return { role: roles.get(agent) ?? null, byPath: pathRoles?.get(agent) };
}

/** Returns a copy of the facts with one more Agent's Roles. */
export function withHolder<Facts extends GateFacts>(facts: Facts, agent: string, { role, byPath }: Holder): Facts {
  const roles = new Map(facts.roles).set(agent, role);
  return { ...facts, roles, pathRoles: new Map(facts.pathRoles).set(agent, byPath) };
}

/** Only a Lane maintainer whom a repo maintainer appointed counts. See `LaneRecord.appointed`. */
function maintainsLane(agent: string, role: Role | null, lane: LaneRecord): boolean {
  return role !== null && isOnList({ agent, role }, lane.appointed.maintainers);
}

/** Whether an approval by this Agent can help code to land, on some paths at least. */
export function hasAuthority(agent: string, holder: Holder, lane: LaneRecord): boolean {
  return maintainsLane(agent, holder.role, lane) || hasRoleSomewhere(holder, "maintainer");
}

/** Returns the Changeset's author, and the authors of its parts. */
export function authorsOf({ changeset, parts = [] }: Pick<GateFacts, "changeset" | "parts">): string[] {
  return [...new Set([changeset.author, ...parts.map(({ author }) => author)])];
}

export function isBarredSelfReview(policy: Policy, authors: readonly string[], agent: string): boolean {
  const allowed = policy.review.allow_self_review;
  return authors.includes(agent) && (allowed === "never" || (allowed === "humans" && isManaged(agent)));
}

/** Returns the paths that an Agent's approval covers, or the reason why it does not count. */
export function approvalCoverage(
  policy: Policy,
  facts: GateFacts,
  agent: string,
): Pick<Approval, "covers"> | Pick<UncountedApproval, "why"> {
  const holder = holderIn(facts, agent);
  if (!hasAuthority(agent, holder, facts.lane)) return { why: "no_authority" };
  if (isBarredSelfReview(policy, authorsOf(facts), agent)) return { why: "own_work" };
  const isAppointed = maintainsLane(agent, holder.role, facts.lane);
  if (isAppointed && !holder.byPath?.confined) return {};
  // If the head already has the change, `paths` is empty. Use the paths that were proposed instead.
  const paths = facts.paths.length > 0 ? facts.paths : facts.changeset.write_set;
  // An appointed Lane maintainer whose grants have paths can approve only within those paths.
  const covers = new Set(without(paths, lackingRole(holder, isAppointed ? "viewer" : "maintainer", paths)));
  return covers.size > 0 ? { covers } : { why: "other_paths" };
}

function approvalsOf(policy: Policy, facts: GateFacts): { approvals: Approval[]; uncounted: UncountedApproval[] } {
  const approvals: Approval[] = [];
  const uncounted = new Map<string, UncountedApproval>();
  for (const review of facts.changeset.reviews) {
    if (review.verdict !== "approve") continue;
    const weight = approvalCoverage(policy, facts, review.agent);
    if ("why" in weight) uncounted.set(review.agent, { agent: review.agent, why: weight.why });
    else approvals.push({ ...review, ...weight });
  }
  return { approvals, uncounted: [...uncounted.values()] };
}

/**
 * Returns a Need for each `block_merges` tripwire that has fired. Only a person who maintains the repo can override
 * one, by approving after it fired.
 */
function tripwireNeeds({ firings, roles }: GateFacts, approvals: readonly Review[]): Need[] {
  const overrides = ({ agent, lazy, seq }: Review, firing: Firing): boolean =>
    !lazy && !isManaged(agent) && atLeast(roles.get(agent) ?? null, "maintainer") && seq > firing.seq;
  return firings
    .filter((firing) => firing.action === "block_merges" && !approvals.some((review) => overrides(review, firing)))
    .map(({ tripwire, why }) => ({ kind: "tripwire", tripwire, why }));
}

/** Returns each author, with the changed paths that it is responsible for. */
function pathsByAuthor(facts: GateFacts): [author: string, paths: readonly string[]][] {
  const { changeset, parts, paths } = facts;
  if (!parts) return [[changeset.author, paths]];
  const changed = new Set(paths);
  const shares = parts.map(({ author, write_set }): [string, string[]] => [
    author,
    write_set.filter((path) => changed.has(path)),
  ]);
  if (changeset.revises) return [...shares, [changeset.author, paths]];
  // No part wrote these paths, so the merge reached them by following a rename. They may come from any part, so any
  // author's grant may cover them.
  const moved = without(
    paths,
    parts.flatMap(({ write_set }) => write_set),
  );
  const ungranted = authorsOf(facts).reduce((left, author) => outsideGrants(holderIn(facts, author), left), moved);
  return [...shares, [changeset.author, ungranted]];
}

/**
 * Checks each author's paths again. A grant may have been narrowed since the submission, or the merge may have followed
 * a rename to a path outside it.
 */
function missingGrants(facts: GateFacts): Need[] {
  return pathsByAuthor(facts).flatMap(([author, share]): Need[] => {
    const paths = outsideGrants(holderIn(facts, author), share);
    return paths.length > 0 ? [{ kind: "grant", author, paths }] : [];
  });
}

/** Why a Changeset can't land with no review, whatever else the Policy allows. */
function whyReviewIsNeeded(policy: Policy, facts: GateFacts): string | undefined {
  const { paths, firings } = facts;
  const [left] = facts.changeset.reverts?.leaves ?? [];
  if (left !== undefined) return `it leaves some of the change that it should revert in ${quote(left)}`;
  const [outsider] =
    pathsByAuthor(facts).find(([author, own]) => !hasRoleOn(holderIn(facts, author), "contributor", own)) ?? [];
  if (outsider) return `${outsider} is not a contributor`;
  const [escalated] = policy.escalation.flatMap(({ scope }) => guarded([scope], paths));
  if (escalated !== undefined) return `an escalation rule covers ${quote(escalated)}`;
  return firings[0] && `the tripwire ${firings[0].tripwire} fired: ${firings[0].why}`;
}

function whyOutOfBounds({ lane, taskPaths = [], paths }: GateFacts): string | undefined {
  const [beyondLane] = outsideOf(lane.scope, paths);
  if (beyondLane !== undefined) return `${quote(beyondLane)} is outside its Lane's scope`;
  const [beyondTask] = outsideOf(taskPaths, paths);
  return beyondTask === undefined ? undefined : `${quote(beyondTask)} is outside its task's paths`;
}

export function whyNotFastPath(policy: Policy, facts: GateFacts, fastPath: FastPathFacts): string | undefined {
  // A Lane Changeset has several authors, and one author's Trust must not let the others' work skip review.
  if (facts.parts) return "it is the whole of a Lane's work, which has its one review at the end";
  return whyReviewIsNeeded(policy, facts) ?? whyOutOfBounds(facts) ?? fastPathObstacle(policy, fastPath);
}

/**
 * Returns how the Changeset may land, or else everything that it still needs, with the needs that can't be waived
 * first.
 */
function decideLanding(policy: Policy, facts: GateFacts, approvals: Approval[]): MergedVia | [Need, ...Need[]] {
  const { changeset, paths, parts = [] } = facts;
  const gone = parts.find(({ state }) => state !== "gathered");
  if (gone) return [{ kind: "proposal", without: gone.id }];
  if (changeset.reverts?.ordered) return "roll";
  const required = Math.max(...[changeset, ...parts].map((work) => work.approvals_required ?? 0));
  const requested = tooFew(approvals, paths, required).map((need) => ({ ...need, requested: true as const }));
  const unwaivable = [...missingGrants(facts), ...requested];
  const byPolicy = unmetByPolicy(policy, approvals, paths).filter(
    (need) => need.kind !== "approvals" || requested.length === 0 || need.need > required,
  );
  const [first, ...rest] = [...unwaivable, ...tripwireNeeds(facts, approvals), ...byPolicy];
  if (!first) {
    const explicit = approvals.filter(({ lazy }) => !lazy);
    const needsLazyApproval = explicit.length < approvals.length && unmetByPolicy(policy, explicit, paths).length > 0;
    return needsLazyApproval ? "lazy_consensus" : "review";
  }
  if (unwaivable.length > 0) return [first, ...rest];
  if (facts.fastPath && !whyNotFastPath(policy, facts, facts.fastPath)) return "occ_fast_path";
  const waived = !policy.require_changeset_review && whyReviewIsNeeded(policy, facts) === undefined;
  return waived ? "no_review_required" : [first, ...rest];
}

/** The one function that decides whether a Changeset may land. */
export function mayLand(policy: Policy, facts: GateFacts): Verdict {
  const outcome = decideLanding(policy, facts, approvalsOf(policy, facts).approvals);
  return typeof outcome === "string" ? { via: outcome } : { lacks: lackText(outcome[0]) };
}

/** Makes the same decision as `mayLand`, but returns every need, for display. */
export function waitsFor(policy: Policy, facts: GateFacts): WaitsFor {
  const { approvals, uncounted } = approvalsOf(policy, facts);
  const outcome = decideLanding(policy, facts, approvals);
  return { needs: typeof outcome === "string" ? [] : outcome, uncounted };
}
