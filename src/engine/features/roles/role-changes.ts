import { accountOf, isManaged, ROOT_LANE } from "../../../protocol/names.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { atLeast, type Role, roleEverywhere, type Terms } from "../../../protocol/nouns/role.ts";
import { automatic } from "../../../protocol/rules/context.ts";
import { changesForAgents, isAbove, type RoleChange } from "../../../protocol/rules/removal.ts";
import { activeOwners, grantsOf } from "../../core/repo/grants.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { endHoldings, isOf, leaveLanes } from "./holdings.ts";

function record(tx: Transaction, from: string, changes: readonly RoleChange[]): Promise<void> {
  return tx.append(
    changes.map(([principal, role, paths]) =>
      automatic({ type: "ROLE", lane: ROOT_LANE, from, principal, role, ...(paths && { paths }) }),
    ),
  );
}

async function followInAccount(tx: Transaction, account: string, entries: Entry<"ROLE">[]): Promise<void> {
  const { from } = entries[0] as Entry;
  const before = await grantsOf(tx, account);
  for (const { principal } of entries) {
    const was = tx.grantsBefore.get(principal);
    if (was) before.set(principal, was);
    else before.delete(principal);
  }
  const changes = entries.map(({ principal, role, paths }): RoleChange => [principal, role, paths]);
  await record(tx, from, changesForAgents(before, changes));

  const after = await grantsOf(tx, account);
  const total = after.size === 0;
  const reason = total ? `${account} was removed from the repo.` : `The Roles of ${account} have changed.`;
  const loss = { account, concerns: isOf(account), total, from, reason };
  const maintains = (grants: Map<string, Terms>): boolean =>
    [...grants.values()].some((terms) => atLeast(roleEverywhere(terms), "maintainer"));
  // Reviews wait for a maintainer, whose home page shows only the repos that they watch.
  if (!maintains(before) && maintains(after)) tx.rows("watches").put({ agent: account });
  // A former maintainer may have appointed its own agents to a Lane, and would keep its rights through them.
  if (total || (maintains(before) && !maintains(after))) await leaveLanes(tx, loss);
  await endHoldings(tx, loss);
}

/**
 * Records all that follows from a command's changes of Roles. It runs after every command, so it holds for each way in
 * which a Role can change: an operation, a vote, or a push to zz-meta.
 */
export async function followRoleChanges(tx: Transaction): Promise<void> {
  const byAccount = new Map<string, Entry<"ROLE">[]>();
  for (const entry of tx.appended) {
    if (entry.type !== "ROLE") continue;
    const account = accountOf(entry.principal);
    byAccount.set(account, [...(byAccount.get(account) ?? []), entry]);
  }
  for (const [account, entries] of byAccount) await followInAccount(tx, account, entries);
}

/** Returns the entries that revoked or lowered a person's Role, oldest first. */
async function loweringsIn(state: RepoState): Promise<Entry<"ROLE">[]> {
  const held = new Map<string, Role | null>();
  const lowerings: Entry<"ROLE">[] = [];
  for (const entry of await state.db.history.roleEntries(state.repo.id)) {
    if (isManaged(entry.principal)) continue;
    if (isAbove(held.get(entry.principal), entry.role)) lowerings.push(entry);
    held.set(entry.principal, entry.role);
  }
  return lowerings;
}

/**
 * Repairs a history from an older zz, which kept an agent's grant when its person's Role was removed or lowered. Each
 * such grant is lowered to the person's Role. A grant that was given afterwards is deliberate and stays, as does the
 * repo's last owner.
 */
export async function endOutlivedGrants(tx: Transaction): Promise<void> {
  const agents = await tx.rows("grants").find("ofManagedAgents");
  if (agents.length === 0) return;
  const lowerings = await loweringsIn(tx);
  for (const { principal: agent, role: held, paths, at } of agents) {
    const person = accountOf(agent);
    const lowering = lowerings.findLast((entry) => entry.principal === person && entry.at > at);
    const role = (await tx.rows("grants").get(person))?.role ?? null;
    if (!lowering || !isAbove(held, role) || (await activeOwners(tx)).join() === agent) continue;
    await record(tx, lowering.from, [[agent, role, role ? paths : undefined]]);
  }
}
