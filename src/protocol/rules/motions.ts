import { accountOf, fullName, ROOT_LANE } from "../names.ts";
import type { Draft } from "../nouns/entry.ts";
import { applyPolicyChange, policyDifference } from "../nouns/policy.ts";
import type { Motion, Threshold, Vote } from "../nouns/vote.ts";
import { conflict, malformed } from "../refusal.ts";
import { checkViable, type GovernanceState, whatNeedsVote } from "./committee.ts";
import { automatic } from "./context.ts";
import { checkGrantable } from "./path-roles.ts";
import { grantsAfter, hasEffect, type RoleChange } from "./removal.ts";

export function withFullNames(motion: Motion, caller: string): Motion {
  if (motion.kind === "role") return { ...motion, principal: fullName(motion.principal, caller) };
  if (motion.kind !== "replace_owner") return motion;
  return { ...motion, owner: fullName(motion.owner, caller), successor: fullName(motion.successor, caller) };
}

export function roleChanges(motion: Motion): RoleChange[] {
  if (motion.kind === "role") return [[motion.principal, motion.role, motion.paths]];
  if (motion.kind !== "replace_owner") return [];
  return [
    [motion.successor, "owner"],
    [motion.owner, null],
  ];
}

export function governanceAfter(before: GovernanceState, motion: Motion): GovernanceState {
  const grants = grantsAfter(before.grants, roleChanges(motion));
  const policy = motion.kind === "policy" ? applyPolicyChange(before.policy, motion.policy) : before.policy;
  return { ...before, grants, policy };
}

/** Returns the account of any owner who would lose that Role if the motion passed. */
export function ownerRemovedBy(charter: GovernanceState, motion: Motion): string | undefined {
  const after = grantsAfter(charter.grants, roleChanges(motion));
  const unseated = [...charter.grants].find(
    ([name, { role }]) => role === "owner" && after.get(name)?.role !== "owner",
  );
  return unseated && accountOf(unseated[0]);
}

export function leastThreshold(charter: GovernanceState, motion: Motion): Threshold {
  if (ownerRemovedBy(charter, motion)) return "consensus";
  return motion.kind === "policy" || whatNeedsVote(charter, governanceAfter(charter, motion))
    ? "supermajority"
    : "lazy_majority";
}

export function checkMotion(charter: GovernanceState, motion: Motion): void {
  if (motion.kind === "question") return;
  if (motion.kind === "role") checkGrantable(motion.role, motion.paths);
  if (motion.kind === "replace_owner") {
    if (motion.owner === motion.successor)
      throw malformed("invalid_input", `${motion.owner} can't succeed itself.`, "Name someone else.");
    if (charter.grants.get(motion.owner)?.role !== "owner")
      throw conflict("not_an_owner", `${motion.owner} is not an owner.`, "See the grants with: zz repo show");
  }
  checkViable(governanceAfter(charter, motion));
}

/** The entries that carry a motion out. There are none if things already are as it asks. */
export function motionEntries(
  charter: GovernanceState,
  { id, from, motion }: Pick<Vote, "id" | "from" | "motion">,
): Draft[] {
  const by = { lane: ROOT_LANE, from };
  const drafts: Draft[] = roleChanges(motion)
    .filter((change) => hasEffect(charter.grants, change))
    .map(([principal, role, paths]) => ({
      type: "ROLE",
      ...by,
      principal,
      role,
      ...(paths && { paths }),
      granted_by: id,
    }));
  const policy = policyDifference(charter.policy, governanceAfter(charter, motion).policy);
  if (Object.keys(policy).length > 0) drafts.push({ type: "SETTINGS", ...by, policy });
  return drafts.map(automatic);
}
