import { isLaneRequest } from "../nouns/ask.ts";
import type { Draft, Entry } from "../nouns/entry.ts";
import { atLeast, type Role } from "../nouns/role.ts";
import { forbidden, type Refusal } from "../refusal.ts";
import { automatic } from "./context.ts";

/** Limits on a token, which apply even if its Agent has more rights. At least one of the two is set. */
export interface TokenLimits {
  /** By id, so that a later repo of the same name is not among them. */
  repos?: { id: string; slug: string }[];
  max_role?: Role;
}

export function covers(limits: TokenLimits | undefined, repoId: string): boolean {
  return limits?.repos?.some(({ id }) => id === repoId) ?? true;
}

export function capRole(limits: TokenLimits | undefined, role: Role | null): Role | null {
  return limits?.max_role && atLeast(role, limits.max_role) ? limits.max_role : role;
}

export function tokenLimited(what: string): Refusal {
  return forbidden(
    "token_limited",
    `This token is limited, and can't ${what}.`,
    "See its limits with `zz whoami`, and use a wider token for this.",
  );
}

/**
 * Returns the lowest `max_role` that a token needs in order to write this entry, and a description for the refusal.
 * Capping the Role is not enough for these entries. The rules also allow them through a Lane's list or the Committee,
 * or act on them later with the Agent's full Role.
 */
export function needsOfEntry(entry: Entry, answersReview: boolean): { doing: string; role: Role } | undefined {
  if (entry.type === "ASK" && entry.deadline && (entry.kind === "changeset_review" || isLaneRequest(entry.kind)))
    return { doing: "set a deadline after which something is granted", role: "maintainer" };
  if (entry.automatic) return undefined;
  if (entry.type === "APPROVAL" || (entry.type === "ANSWER" && entry.action === "grant" && answersReview))
    return { doing: "approve a change", role: "maintainer" };
  if (entry.type === "MERGE_GRANT") return { doing: "give or revoke a merge grant", role: "maintainer" };
  if (entry.type === "VOTE" || entry.type === "BALLOT") return { doing: "take part in a vote", role: "maintainer" };
  return entry.type === "ROLE" ? { doing: "change Roles", role: "owner" } : undefined;
}

/**
 * Requires an approval for each Changeset that was submitted with a token capped at viewer. `mayLand` sees only the
 * author's real Role, and might otherwise waive the review.
 */
export function reviewAsViewers(entries: readonly Entry[]): Draft[] {
  return entries.flatMap((entry) => {
    if (entry.type !== "CHANGESET" || entry.draft) return [];
    const { lane, from, changeset } = entry;
    return automatic({ type: "MORE_REVIEW", lane, from, changeset: changeset.id, approvals: 1 });
  });
}
