import { accountOf } from "../../../protocol/names.ts";
import { termsByPrincipal } from "../../../protocol/nouns/role.ts";
import type { Motion } from "../../../protocol/nouns/vote.ts";
import { checkChangeWithoutVote, type GovernanceState } from "../../../protocol/rules/committee.ts";
import { governanceAfter, roleChanges } from "../../../protocol/rules/motions.ts";
import type { RepoState } from "../../store/repo-state.ts";

/**
 * Returns the Policy, the grants of maintainer and above, and any lower grants of the accounts that the motion or the
 * Committee names.
 */
export async function governanceFor(state: RepoState, motion: Motion): Promise<GovernanceState> {
  const rows = state.rows("grants");
  const named = [
    ...state.policy.committee,
    ...((motion.kind === "policy" && motion.policy.committee) || []),
    ...roleChanges(motion).map(([principal]) => principal),
  ];
  const grants = await rows.find("atLeast", "maintainer");
  for (const account of new Set(named.map(accountOf))) grants.push(...(await rows.find("ofAccount", account)));
  const accounts = new Set<string>();
  for (const account of new Set([...named, ...grants.map(({ principal }) => principal)].map(accountOf)))
    if (await state.db.accounts.isActive(account)) accounts.add(account);
  return { policy: state.policy, grants: termsByPrincipal(grants), accounts };
}

/** Refuses a direct change if, under the current Policy, only a vote may make it. */
export async function checkNeedsNoVote(state: RepoState, motion: Motion): Promise<void> {
  if (motion.kind !== "policy" && state.policy.governance !== "committee") return;
  const before = await governanceFor(state, motion);
  checkChangeWithoutVote(before, governanceAfter(before, motion));
}
