import { branchOfRef } from "../protocol/names.ts";
import { type Checkout, mergeBase } from "./checkout.ts";
/** The name of the branch, here or at any remote, that a branch is set to pull from. */
export async function upstreamOf(checkout: Checkout, branch: string): Promise<string | undefined> {
  return branchOfRef(await checkout.text(["config", `branch.${branch}.merge`], { allow: [1] }));
}

/** The branch that was checked out when the current one was started, or when HEAD was detached. */
export async function branchLeftFor(checkout: Checkout, current: string | undefined): Promise<string | undefined> {
  const moves = await checkout.text(["log", "--walk-reflogs", "--format=%gs", "HEAD", "--"], { allow: [128] });
  const newestFirst = [...moves.matchAll(/^checkout: moving from (\S+) to (\S+)$/gm)];
  return (current ? newestFirst.findLast(([, , to]) => to === current) : newestFirst[0])?.[1];
}

export async function isAncestor(checkout: Checkout, ancestor: string, descendant: string): Promise<boolean> {
  return (await mergeBase(checkout, ancestor, descendant)) === ancestor;
}

/**
 * The branches that HEAD has the most of: those at which it leaves the branch no earlier than it leaves any other. There
 * is none if it has merged two that have diverged.
 */
export async function nearestBranches(checkout: Checkout, heads: ReadonlyMap<string, string>): Promise<string[]> {
  const forks = new Map<string, string>();
  for (const [name, head] of heads) {
    const fork = await mergeBase(checkout, head, "HEAD");
    if (fork) forks.set(name, fork);
  }
  if (forks.size === 0) return [...heads.keys()];
  const latest = (await checkout.text(["merge-base", "--independent", ...new Set(forks.values())])).split("\n");
  return latest.length > 1 ? [] : [...forks].flatMap(([name, fork]) => (fork === latest[0] ? name : []));
}
