import { matchesBranch } from "../globs.ts";
import { branchOfRef, META_BRANCH } from "../names.ts";
import { applyPolicyChange, isCommand, type Policy, type TargetRule } from "../nouns/policy.ts";
import type { Upstream } from "../nouns/pull-request.ts";
import { conflict, malformed, quote } from "../refusal.ts";
import { some } from "../text.ts";
import { shellWord } from "../words/plain.ts";
import { guardingWorkflows, isReviewedUpstream } from "./upstream-policy.ts";
/** A repo's Policy, with the one target that it does not list. */
export interface TargetContext {
  policy: Policy;
  defaultBranch: string;
  upstream?: Upstream | undefined;
}

export function patternOf(rule: TargetRule): string {
  return typeof rule === "string" ? rule : rule.branch;
}

/** The entry of `targets` that declares a branch. The default branch needs none, and has the Policy itself. */
export function ruleFor({ policy, defaultBranch }: TargetContext, branch: string): TargetRule | undefined {
  if (branch === defaultBranch || branch.split("/")[0] === META_BRANCH) return undefined;
  return policy.targets.find((rule) => matchesBranch(patternOf(rule), branch));
}

export function isTarget(context: TargetContext, branch: string): boolean {
  return branch === context.defaultBranch || ruleFor(context, branch) !== undefined;
}

/** The target that a ref is, if it is one. */
export function targetAt(context: TargetContext, ref: string): string | undefined {
  const branch = branchOfRef(ref);
  return branch !== undefined && isTarget(context, branch) ? branch : undefined;
}

function withOverrides(policy: Policy, rule: TargetRule | undefined): Policy {
  return typeof rule === "object" ? applyPolicyChange(policy, rule.policy) : policy;
}

/** The Policy by which changes land on a target. It includes what follows from publishing them to another host. */
export function policyOn(context: TargetContext, target: string): Policy {
  const own = isReviewedUpstream(context) ? { ...context.policy, require_changeset_review: false } : context.policy;
  const policy = withOverrides(own, ruleFor(context, target));
  return context.upstream || !policy.checks.every(isCommand) ? guardingWorkflows(policy) : policy;
}

/** Every Policy that some target may have, starting with the default branch's. */
export function everyPolicy(policy: Policy): Policy[] {
  return [policy, ...policy.targets.map((rule) => withOverrides(policy, rule))];
}

export function checkIsTarget(context: TargetContext, branch: string): void {
  if (isTarget(context, branch)) return;
  const targets = [context.defaultBranch, ...context.policy.targets.map(patternOf)];
  throw conflict(
    "not_a_target",
    `${quote(branch)} is not a target, so nothing can land there. The targets are ${some(targets, 10)}.`,
    `An owner can declare it: zz target add ${shellWord(branch)}`,
  );
}

/** Refuses overrides that would never apply, since whoever wrote them would believe that they do. */
export function checkTargetRules({ policy, defaultBranch }: TargetContext): void {
  for (const [index, rule] of policy.targets.entries()) {
    if (typeof rule === "string") continue;
    const { branch } = rule;
    if (branch === defaultBranch)
      throw malformed(
        "invalid_target",
        `targets gives ${branch} a policy, but the default branch always has the Policy itself.`,
        "Set those keys at the top level, and override them for the other targets.",
      );
    const earlier = policy.targets.slice(0, index).find((other) => matchesBranch(patternOf(other), branch));
    if (earlier && !branch.includes("**"))
      throw malformed(
        "invalid_target",
        `The policy of the target ${quote(branch)} would never apply, since ${quote(patternOf(earlier))} comes first.`,
        "List the narrower pattern before the wider one.",
      );
  }
}

/** Refuses work for `given` where it must share the target of something else, such as the change below it. */
export function checkSameTarget(given: string | undefined, target: string, owner: string): void {
  if (given === undefined || given === target) return;
  throw conflict(
    "wrong_target",
    `${owner} is for ${target}, not ${given}.`,
    `Leave the target out. Once the change has landed: zz backport ID --to ${shellWord(given)}`,
  );
}

export function whyRetired(target: string): string {
  return `its target, ${target}, has been retired`;
}
