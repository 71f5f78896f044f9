import { isManaged, mayActAs, ROOT_LANE } from "../names.ts";
import type { Draft } from "../nouns/entry.ts";
import type { Visibility } from "../nouns/policy.ts";
import { atLeast, type Grant, isSamePaths, type Role, type Terms } from "../nouns/role.ts";
import { conflict, forbidden, missing, type Refusal, unauthenticated } from "../refusal.ts";
import { type ActorContext, requireRole } from "./context.ts";
import { checkGrantable } from "./path-roles.ts";
import { grantsAfter, hasEffect } from "./removal.ts";

export interface GrantFacts {
  /** The Agent's own grant. */
  own: Role | null;
  /** The highest grant held by its account, or by any of that account's managed agents. */
  family: Role | null;
}

/**
 * Returns a signed-in Agent's Role. Null means that it has no access, and must be told that the repo does not exist.
 */
export function roleOf(agent: string, { own, family }: GrantFacts, visibility: Visibility): Role | null {
  const inherited = atLeast(family, "contributor") ? "contributor" : family;
  const granted = isManaged(agent) ? (own ?? inherited) : family;
  return granted ?? (visibility === "public" ? "viewer" : null);
}

/** A private repo gets the same refusal as a missing one, so that its existence is not revealed. */
export function noSuchRepo(slug: string): Refusal {
  return missing(
    "repo_not_found",
    `There is no repo ${slug} that you can see.`,
    "See the ones that you can with: zz repo list",
  );
}

export function signInFirst(): Refusal {
  return unauthenticated(
    "sign_in_required",
    "This needs a token.",
    "Run `zz login`, or send `Authorization: Bearer TOKEN`.",
  );
}

export function accountDisabled(account: string): Refusal {
  return forbidden(
    "account_disabled",
    `The account ${account} is disabled.`,
    `The server's admin can run: zz account enable ${account}`,
  );
}

/** `list` holds addresses, and domains with an @ in front. */
export function isAllowed(list: readonly string[], address: string): boolean {
  return list.includes(address) || list.includes(address.slice(address.indexOf("@")));
}

interface RoleFacts {
  current: Grant | undefined;
  /** The grants of the principal's account and its managed agents. */
  family: ReadonlyMap<string, Terms>;
  /** The owners who can sign in. */
  owners: readonly string[];
}

/** Grants a Role, or with null revokes one. */
export function setRole(
  context: ActorContext,
  facts: RoleFacts,
  principal: string,
  role: Role | null,
  paths?: string[],
): Draft[] {
  const ownGrant = role === null && principal !== context.agent && mayActAs(context.agent, principal);
  const leaving = role === null && principal === context.agent && !isManaged(principal);
  if (!ownGrant && !leaving) requireRole(context, "owner", "Changing Roles");
  checkGrantable(role, paths);
  if (role === null && !hasEffect(facts.family, [principal, null])) {
    throw missing("grant_not_found", `${principal} has no grant in this repo.`, "See the grants with: zz repo show");
  }
  const after = grantsAfter(facts.family, [[principal, role, paths]]);
  const stays = (owner: string): boolean => !facts.family.has(owner) || after.get(owner)?.role === "owner";
  if (role !== "owner" && facts.owners.length > 0 && !facts.owners.some(stays)) {
    throw conflict(
      "last_owner",
      `${principal} is the repo's last owner.`,
      "Make someone else an owner first: zz repo grant EMAIL owner",
    );
  }
  if (facts.current?.role === role && isSamePaths(facts.current.paths, paths)) return [];
  return [{ type: "ROLE", lane: ROOT_LANE, from: context.agent, principal, role, ...(paths && { paths }) }];
}
