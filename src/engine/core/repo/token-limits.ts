import { atLeast, type Role } from "../../../protocol/nouns/role.ts";
import type { Access } from "../../../protocol/operations/define.ts";
import type { OperationName } from "../../../protocol/operations/registry.ts";
import { needsOfEntry, reviewAsViewers, type TokenLimits, tokenLimited } from "../../../protocol/rules/token-limits.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";

/** The only operations outside a repo that a limited token may call, besides those that need no token. */
const OPEN_TO_LIMITED: readonly OperationName[] = ["whoami", "agent_list", "watch_list", "token_revoke"];

export function checkLimitsOutsideRepo(limits: TokenLimits | undefined, name: OperationName, access: Access): void {
  if (limits && access !== "anyone" && access !== "read" && !OPEN_TO_LIMITED.includes(name))
    throw tokenLimited(`be used for ${name}`);
}

/**
 * Refuses an operation that would write in other repos, if the token is limited to some. Cascades and their ROLLs do.
 */
export async function checkStaysInRepo(state: RepoState, limits: TokenLimits, operation: string): Promise<void> {
  if (!limits.repos) return;
  if (operation === "cascade_start") throw tokenLimited("start a cascade, which reaches other repos");
  if (["roll", "runbook"].includes(operation) && (await state.rows("cascades").find("some", 1)).length > 0)
    throw tokenLimited("roll back in a repo whose cascades have reached others");
}

/** Refuses a command whose entries need a higher Role than its token allows. The refusal rolls the command back. */
export async function enforceMaxRole(tx: Transaction, maxRole: Role): Promise<void> {
  for (const entry of tx.appended) {
    const answersReview = entry.type === "ANSWER" && (await tx.asks.need(entry.ask)).kind === "changeset_review";
    const needs = needsOfEntry(entry, answersReview);
    if (needs && !atLeast(maxRole, needs.role)) throw tokenLimited(needs.doing);
  }
  if (maxRole === "viewer") await tx.append(reviewAsViewers(tx.appended));
}
