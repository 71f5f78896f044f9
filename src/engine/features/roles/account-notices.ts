import { accountOf, ROOT_LANE } from "../../../protocol/names.ts";
import { Refusal } from "../../../protocol/refusal.ts";
import { automatic } from "../../../protocol/rules/context.ts";
import { activeOwners, grantsOf } from "../../core/repo/grants.ts";
import type { Session } from "../../ports/storage.ts";
import type { Engine } from "../../runtime/engine.ts";
import { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { checkNeedsNoVote } from "../governance/charter.ts";
import { endHoldings, isOf, leaveLanes } from "./holdings.ts";

/**
 * Tells a repo of a change to an account. No transaction spans repos, so the write that changes the account also sets
 * an already due timer in each repo that it may concern. A repo fires its timers before any other write, so nothing
 * happens there under the account's old rights, even if this process dies.
 */

interface Notice {
  kind: "account" | "deleted_agent";
  account: string;
  /** The account itself, or the agent that was deleted. */
  agent: string;
  from: string;
}

export async function notifyRepos(engine: Engine, db: Session, { kind, account, agent, from }: Notice): Promise<void> {
  // Each notice has a unique id, so a repo that is clearing an earlier notice can't delete this one too.
  const subject = `${agent} ${from} ${engine.newId("notice")}`;
  for (const repo of await db.repos.concerning(account)) {
    const state = new RepoState(db, repo);
    state.rows("timers").put({ kind, subject, due_ms: 0 });
    state.flush();
  }
}

/**
 * Records in a repo's history whether an account is disabled. A disabled account keeps its grants, but can't use them.
 */
export async function followAccount(tx: Transaction, account: string, from: string): Promise<void> {
  const disabled = Boolean((await tx.db.accounts.find(account))?.disabled_at);
  const concerns = isOf(account);
  if (disabled) await endHoldings(tx, { account, concerns, total: true, from, reason: `${account} was disabled.` });
  if (disabled === (tx.repo.settings.disabled ?? []).includes(account)) return;
  const hasRights = async (): Promise<boolean> =>
    (await grantsOf(tx, account)).size > 0 ||
    (await tx.lanes.all()).some(({ coordinators, maintainers }) => [...coordinators, ...maintainers].some(concerns));
  if (!disabled || (await hasRights()))
    await tx.append([automatic({ type: "ACCOUNT", lane: ROOT_LANE, from, account, disabled })]);
}

export function onAccountNotice(tx: Transaction, subject: string): Promise<void> {
  const [account, from] = subject.split(" ") as [string, string];
  return followAccount(tx, account, from);
}

/** A deleted agent keeps its grant if removing it would leave the repo with no owner, or would need a vote. */
async function mayGiveUpGrant(tx: Transaction, agent: string): Promise<boolean> {
  if ((await activeOwners(tx)).join() === agent) return false;
  return checkNeedsNoVote(tx, { kind: "role", principal: agent, role: null }).then(
    () => true,
    (error) => (error instanceof Refusal ? false : Promise.reject(error)),
  );
}

export async function onAgentDeleted(tx: Transaction, subject: string): Promise<void> {
  const [agent, from] = subject.split(" ") as [string, string];
  const loss = {
    account: accountOf(agent),
    concerns: (name: string) => name === agent,
    total: true,
    from,
    reason: `${agent} was deleted.`,
  };
  await leaveLanes(tx, loss);
  await endHoldings(tx, loss);
  tx.rows("watches").delete(agent);
  if ((await tx.rows("grants").get(agent)) && (await mayGiveUpGrant(tx, agent)))
    await tx.append([automatic({ type: "ROLE", lane: ROOT_LANE, from, principal: agent, role: null })]);
}
