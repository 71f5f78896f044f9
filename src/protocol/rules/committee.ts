import { accountOf } from "../names.ts";
import { type Policy, policyDifference } from "../nouns/policy.ts";
import { atLeast, isSameTerms, type Role, roleEverywhere, type Terms } from "../nouns/role.ts";
import { conflict, forbidden } from "../refusal.ts";
import { counted } from "../text.ts";

const LEAST_MEMBERS = 3;

/** The Policy, grants and accounts that determine who governs a repo. */
export interface GovernanceState {
  policy: Policy;
  /** Grants below maintainer may be left out, unless they change or belong to a listed member's account. */
  grants: ReadonlyMap<string, Terms>;
  /** Which of the accounts behind those names exist. A grant may come before its account does. */
  accounts: ReadonlySet<string>;
}

/** Those who have this Role in the whole repo. */
function holders({ grants, accounts }: GovernanceState, least: Role): string[] {
  return [...grants].flatMap(([name, terms]) =>
    atLeast(roleEverywhere(terms), least) && accounts.has(accountOf(name)) ? [name] : [],
  );
}

/**
 * Returns the Committee: the owners and maintainers, unless the Policy lists others. Anyone who can't sign in and read
 * the repo is left out.
 */
export function committeeOf(charter: GovernanceState): string[] {
  const { policy, accounts } = charter;
  if (policy.committee.length === 0) return holders(charter, "maintainer").sort();
  const readers = policy.visibility === "public" ? accounts : new Set(holders(charter, "viewer").map(accountOf));
  return [...new Set(policy.committee)].filter((name) => readers.has(accountOf(name))).sort();
}

/** Describes the part of a change that only the Committee may decide. Undefined if there is none. */
export function whatNeedsVote(before: GovernanceState, after: GovernanceState): string | undefined {
  if (Object.keys(policyDifference(before.policy, after.policy)).length > 0) return "the Policy";
  for (const name of new Set([...before.grants.keys(), ...after.grants.keys()])) {
    const both = [before.grants.get(name), after.grants.get(name)];
    if (!isSameTerms(both[0], both[1]) && both.some((terms) => atLeast(terms?.role ?? null, "maintainer")))
      return `the Role of ${name}`;
  }
  return committeeOf(before).join() === committeeOf(after).join() ? undefined : "who is on the Committee";
}

/** Refuses a state with no owner, or with too small a Committee. This applies even to a change that was voted for. */
export function checkViable(charter: GovernanceState): void {
  if (holders(charter, "owner").length === 0) {
    throw conflict(
      "last_owner",
      "That would leave the repo with no owner who can sign in.",
      "Name a successor that has an account: zz vote open --replace-owner EMAIL --with EMAIL",
    );
  }
  const { length } = committeeOf(charter);
  if (charter.policy.governance === "committee" && length < LEAST_MEMBERS) {
    throw conflict(
      "committee_too_small",
      `Under governance: committee, the Committee needs at least ${LEAST_MEMBERS} members, and it would have ${counted(length, "member")}.`,
      "Add members first. Each needs an account, and access to the repo: zz repo show",
    );
  }
}

/** Refuses a change of Roles or Policy that may not be made without a vote, by whatever route it comes. */
export function checkChangeWithoutVote(before: GovernanceState, after: GovernanceState): void {
  const matter = before.policy.governance === "committee" && whatNeedsVote(before, after);
  if (matter) {
    throw forbidden(
      "vote_required",
      `This repo is governed by its Committee, so changing ${matter} takes a vote.`,
      "Open one with --role, --policy or --replace-owner: zz vote open --help",
    );
  }
  checkViable(after);
}
