import { matchesBranch } from "../globs.ts";
import { branchOfRef, branchRef, META_BRANCH, ROOT_LANE } from "../names.ts";
import type { Draft } from "../nouns/entry.ts";
import { LADDER_REFS } from "../nouns/rung.ts";
import { filesText, type Holder, lackingRole, patternsText } from "./path-roles.ts";
import { patternOf, type TargetContext, targetAt } from "./targets.ts";

export interface PushFacts {
  ref: string;
  targets: TargetContext;
  /** Null when the ref is being deleted. */
  objectType: string | null;
  /** Whether the ref's old commit, if any, is an ancestor of its new one. */
  fastForward: boolean;
}

function isAtOrUnder(ref: string, name: string): boolean {
  return `${ref.toLowerCase()}/`.startsWith(`${name.toLowerCase()}/`);
}

function isTargetInAnyCase({ policy }: TargetContext, ref: string): boolean {
  const branch = branchOfRef(ref.toLowerCase());
  return !!branch && policy.targets.some((rule) => matchesBranch(patternOf(rule).toLowerCase(), branch));
}

/** Why a maintainer may not move this ref, as the line that git shows. */
export function pushProblem({ ref, targets, objectType, fastForward }: PushFacts): string | undefined {
  const { defaultBranch } = targets;
  const main = branchRef(defaultBranch);
  if (isAtOrUnder(ref, "refs/zz")) return "refs/zz/ is written by zz alone";
  if (isAtOrUnder(ref, branchRef(META_BRANCH)))
    return `${META_BRANCH} is written by zz; an owner may edit its settings files, in a push of that branch alone`;
  if (objectType !== null && objectType !== "commit" && ref.startsWith("refs/heads/"))
    return "a branch must point to a commit";
  if (isAtOrUnder(ref, LADDER_REFS) && !fastForward)
    return "the Ladder's notes can't be rewritten or deleted; fetch them, add yours, and push again";
  // Where the file system ignores letter case, such a name would be the protected branch itself.
  if (ref !== main && (isAtOrUnder(ref, main) || isAtOrUnder(main, ref)))
    return `its name clashes with the default branch, ${defaultBranch}`;
  const target = targetAt(targets, ref);
  if (target === undefined)
    return isTargetInAnyCase(targets, ref) ? "its name differs from that of a target only in letter case" : undefined;
  const name = ref === main ? "the default branch" : `the target ${target}`;
  if (targets.upstream) return `${name} follows the mirror; push it there, or propose the change: zz repo submit`;
  if (objectType === null) return `${name} can't be deleted${ref === main ? "" : "; an owner must retire it first"}`;
  return fastForward ? undefined : `${name} can't be rewritten; pull, then push again`;
}

/** Why a push of a target that changes these paths is refused, as the line that git shows. */
export function pathsProblem(pusher: Holder, paths: readonly string[]): string | undefined {
  const outside = lackingRole(pusher, "maintainer", paths);
  return outside.length > 0
    ? `you maintain only ${patternsText(pusher, "maintainer")}, and this changes ${filesText(outside)}`
    : undefined;
}

export function pushed(
  agent: string,
  target: string,
  onto: string | null,
  commits: readonly string[],
  via: "direct_push" | "mirror" = "direct_push",
): Draft[] {
  return commits.map((commit, index) => ({
    type: "DECISION",
    lane: ROOT_LANE,
    from: agent,
    decision: {
      commit,
      target,
      changeset: null,
      merged_via: via,
      checks: [],
      llm_judge: null,
      verified_against_diff: false,
      ...(index === 0 && onto && { pushed_onto: onto }),
    },
  }));
}
