import { guarded, without } from "../globs.ts";
import { isManaged, mayActAs } from "../names.ts";
import type { Review } from "../nouns/changeset.ts";
import type { Policy } from "../nouns/policy.ts";
import type { Need } from "../nouns/wait.ts";

/** An approval that counts. */
export interface Approval extends Review {
  /** The changed paths that the approval covers. Absent if the reviewer may approve any path. */
  covers?: ReadonlySet<string>;
}

function coversPath({ covers }: Approval, path: string): boolean {
  return !covers || covers.has(path);
}

/** Returns the paths that no approval covers. */
function uncovered(approvals: readonly Approval[], paths: readonly string[]): string[] {
  return paths.filter((path) => !approvals.some((approval) => coversPath(approval, path)));
}

/** Returns a Need unless every path has `need` distinct approvers. Different paths may have different approvers. */
export function tooFew(approvals: readonly Approval[], paths: readonly string[], need: number): Need[] {
  const approvers = [...new Map(approvals.map((approval) => [approval.agent, approval])).values()];
  const counts = paths.map((path) => approvers.filter((approval) => coversPath(approval, path)).length);
  const have = counts.reduce((least, count) => Math.min(least, count), approvers.length);
  if (have >= need) return [];
  const fewest = paths.filter((_, index) => counts[index] === have);
  return [{ kind: "approvals", have, need, ...(fewest.length < paths.length && { paths: fewest }) }];
}

/** What the Policy asks for that these approvals don't give. Every escalation rule that matches applies. */
export function unmetByPolicy(policy: Policy, approvals: readonly Approval[], paths: readonly string[]): Need[] {
  const explicit = approvals.filter(({ lazy }) => !lazy);
  const people = explicit.filter(({ agent }) => !isManaged(agent));
  const needs = tooFew(approvals, paths, policy.review.reviewers_required);
  const escalated: string[] = [];
  for (const { scope: rule, require } of policy.escalation) {
    const matched = guarded([rule], paths);
    if (require === "human_review") {
      const unapproved = uncovered(people, matched);
      if (unapproved.length > 0) needs.push({ kind: "person", rule, paths: unapproved });
      for (const path of unapproved) escalated.push(path);
    } else {
      const named = explicit.filter(({ agent }) => require.some((name) => mayActAs(agent, name)));
      const unapproved = uncovered(named, matched);
      if (unapproved.length > 0) needs.push({ kind: "approver", rule, approvers: require, paths: unapproved });
    }
  }
  if (!policy.review.reviewer_composition.includes("human")) return needs;
  const unapproved = without(uncovered(people, paths), escalated);
  if (people.length > 0) return unapproved.length > 0 ? [...needs, { kind: "person", paths: unapproved }] : needs;
  return escalated.length > 0 && unapproved.length === 0 ? needs : [...needs, { kind: "person" }];
}
