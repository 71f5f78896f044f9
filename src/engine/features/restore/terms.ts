import { accountOf, ROOT_LANE } from "../../../protocol/names.ts";
import { motionText } from "../../../protocol/nouns/vote.ts";
import type { RestoreTerms } from "../../../protocol/operations/restore.ts";
import { conflict } from "../../../protocol/refusal.ts";
import { automatic } from "../../../protocol/rules/context.ts";
import { openGrantOf } from "../../../protocol/rules/merge-grants.ts";
import { counted } from "../../../protocol/text.ts";
import { grantsOf } from "../../core/repo/grants.ts";
import { sha256 } from "../../digest.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { followAccount } from "../roles/account-notices.ts";
import { endOutlivedGrants, followRoleChanges } from "../roles/role-changes.ts";

const DIGEST_LENGTH = 16;

/**
 * Removes the Roles of accounts that were removed or disabled at the source, and applies this server's disabled
 * accounts.
 */
export async function reconcileRoles(tx: Transaction, from: string, owner: string): Promise<void> {
  await endOutlivedGrants(tx);
  const disabledThere = tx.repo.settings.disabled ?? [];
  for (const account of disabledThere.filter((name) => name !== accountOf(owner))) {
    const principals = new Set([account, ...(await grantsOf(tx, account)).keys()]);
    await tx.append(
      [...principals].map((principal) => automatic({ type: "ROLE", lane: ROOT_LANE, from, principal, role: null })),
    );
  }
  await followRoleChanges(tx);
  const granted = (await tx.rows("grants").all()).map(({ principal }) => accountOf(principal));
  for (const account of new Set([...disabledThere, ...granted])) await followAccount(tx, account, from);
}

/**
 * Lists the commands and rights that a restored repo would bring. It reads the indexes, since those are what zz obeys.
 */
export async function termsOf(state: RepoState): Promise<RestoreTerms> {
  const { visibility, setup, checks, committee } = state.policy;
  const grants = await state.rows("grants").find("atLeast", "viewer");
  const lanes = await state.lanes.find("oldestFirst");
  const live = await state.changesets.find("inReviewOrApproved");
  const votes = await state.rows("votes").find("open", "oldest");
  const terms = {
    slug: state.repo.slug,
    visibility,
    setup,
    checks,
    targets: state.policy.targets.flatMap((rule) =>
      typeof rule === "string"
        ? []
        : { branch: rule.branch, setup: rule.policy.setup ?? null, checks: rule.policy.checks ?? [] },
    ),
    committee,
    grants: grants.map(({ granted_by: _by, at: _at, ...grant }) => grant),
    appointed: lanes.flatMap(({ id, appointed }) =>
      [...new Set([...appointed.maintainers, ...appointed.coordinators])].map((agent) => ({ lane: id, agent })),
    ),
    merge_grants: live.flatMap((changeset) => {
      const grant = openGrantOf(changeset);
      return grant ? { changeset: changeset.id, agent: grant.issued_to } : [];
    }),
    // An open motion may pass at its deadline without anyone on this server acting.
    motions: votes.flatMap(({ motion }) => motionText(motion) ?? []),
  };
  return { ...terms, digest: sha256(JSON.stringify(terms)).slice(0, DIGEST_LENGTH) };
}

/**
 * Refuses unless the admin has accepted exactly these terms, or the terms run no commands and give nobody else rights.
 */
export function checkAccepted(terms: RestoreTerms, admin: string, accepted: string | undefined): void {
  if (accepted === terms.digest) return;
  const hint = "See them with `zz repo restore SOURCE`, or repo_restore_preview, and accept their digest.";
  if (accepted !== undefined)
    throw conflict("terms_changed", `The commands and Roles of ${terms.slug} are not those that were accepted.`, hint);
  const holders = [
    ...terms.grants.map(({ principal }) => principal),
    ...terms.committee,
    ...[...terms.appointed, ...terms.merge_grants].map(({ agent }) => agent),
  ];
  const others = new Set(holders.filter((agent) => agent !== admin)).size;
  const commands = [terms, ...terms.targets].reduce(
    (sum, { checks, setup }) => sum + checks.length + Number(setup !== null),
    0,
  );
  const brings = [
    commands > 0 && counted(commands, "command"),
    others > 0 && `rights for ${counted(others, "other Agent")}`,
    terms.motions.length > 0 && counted(terms.motions.length, "open motion"),
    terms.visibility === "public" && "a Role for everyone, as it is public",
  ].filter(Boolean);
  if (brings.length > 0)
    throw conflict("acceptance_required", `Nothing was restored: ${terms.slug} brings ${brings.join(", ")}.`, hint);
}
