import { accountOf } from "../../../protocol/names.ts";
import type { Terms } from "../../../protocol/nouns/role.ts";
import { termsByPrincipal } from "../../../protocol/nouns/role.ts";
import type { RepoState } from "../../store/repo-state.ts";

/** The grants of an account and its managed agents. */
export async function grantsOf(state: RepoState, account: string): Promise<Map<string, Terms>> {
  const grants = await state.rows("grants").find("ofAccount", account);
  return termsByPrincipal(grants);
}

/** Lists the owners who can sign in. An owner's account may be disabled, or may not exist yet. */
export async function activeOwners(state: RepoState): Promise<string[]> {
  const active = [];
  for (const { principal } of await state.rows("grants").find("atLeast", "owner"))
    if (await state.db.accounts.isActive(accountOf(principal))) active.push(principal);
  return active;
}
