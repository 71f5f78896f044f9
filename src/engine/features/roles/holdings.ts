import { accountOf } from "../../../protocol/names.ts";
import { atLeast } from "../../../protocol/nouns/role.ts";
import { mayKeepClaim, takeClaimAway } from "../../../protocol/rules/claims.ts";
import { mayIssue, openGrantOf, takeGrantAway } from "../../../protocol/rules/merge-grants.ts";
import { takeOffLists } from "../../../protocol/rules/removal.ts";
import { dismissRunner } from "../../core/queue/check-lease.ts";
import { activeQueues } from "../../core/queue/state.ts";
import { Hook } from "../../hooks.ts";
import type { Transaction } from "../../store/transaction.ts";

/** Says which Agents are losing rights in a repo, and who caused that. */
export interface Loss {
  /** They all belong to this account. */
  account: string;
  concerns(agent: string): boolean;
  /** If true, they keep nothing, even as viewers of a public repo. Otherwise they keep what their new Role allows. */
  total: boolean;
  from: string;
  reason: string;
}

/** Callbacks with which other features end what the Agents of a `Loss` hold. */
export const HOLDINGS = new Hook<(tx: Transaction, loss: Loss) => Promise<void>>();

async function endClaims(tx: Transaction, { account, concerns, total, from, reason }: Loss): Promise<void> {
  let keptByViewers = 0;
  const claimed = await tx.asks.find("claimedByNamesLike", account);
  for (const ask of claimed.sort((one, other) => one.seq - other.seq)) {
    const agent = ask.claim?.holder as string;
    if (!concerns(agent)) continue;
    const facts = { ask, lane: await tx.lanes.need(ask.lane) };
    const { role, byPath } = total ? { role: null } : await tx.rolesOf(agent);
    if (role && mayKeepClaim({ agent, role, byPath }, facts, keptByViewers)) keptByViewers += Number(role === "viewer");
    else await tx.append(takeClaimAway(tx.context, facts, from, reason));
  }
}

/** An open merge grant keeps the queue from landing its Changeset, so a grant that can't be used must be ended. */
async function endMergeGrants(tx: Transaction, { concerns, total, from }: Loss): Promise<void> {
  for (const changeset of await tx.changesets.find("withMergeGrant")) {
    const grant = openGrantOf(changeset);
    if (!grant || ![grant.issued_to, grant.issued_by].some(concerns)) continue;
    const lane = await tx.lanes.need(changeset.lane);
    if (total || !mayIssue(grant.issued_by, await tx.roleOf(grant.issued_by), lane))
      await tx.append([takeGrantAway(changeset, from)]);
  }
}

async function endCheckRuns(tx: Transaction, { concerns, total }: Loss): Promise<void> {
  for (const { id, runner } of (await activeQueues(tx)).flatMap(({ leases }) => leases))
    if (concerns(runner) && (total || !atLeast(await tx.roleOf(runner), "maintainer"))) await dismissRunner(tx, id);
}

/** Ends the claims, seats, merge grants and check runs that some Agents may no longer hold. Their work is kept. */
export async function endHoldings(tx: Transaction, loss: Loss): Promise<void> {
  for (const end of [endClaims, ...tx.hooks.of(HOLDINGS), endMergeGrants, endCheckRuns]) await end(tx, loss);
}

export async function leaveLanes(tx: Transaction, { concerns, total, from }: Loss): Promise<void> {
  for (const lane of await tx.lanes.find("oldestFirst")) await tx.append(takeOffLists(lane, from, concerns, !total));
}

/** Returns a predicate that matches an account and its managed agents. */
export function isOf(account: string): (agent: string) => boolean {
  return (agent) => accountOf(agent) === account;
}
