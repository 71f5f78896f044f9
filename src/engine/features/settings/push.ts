import { accountOf, META_BRANCH, splitSlug } from "../../../protocol/names.ts";
import { pathsOf } from "../../../protocol/nouns/changeset.ts";
import { termsByPrincipal } from "../../../protocol/nouns/role.ts";
import { conflict, forbidden, quote } from "../../../protocol/refusal.ts";
import { checkChangeWithoutVote } from "../../../protocol/rules/committee.ts";
import { requireRole } from "../../../protocol/rules/context.ts";
import { changesBetween, grantsAfter } from "../../../protocol/rules/removal.ts";
import { checkTargetRules } from "../../../protocol/rules/targets.ts";
import { pushRef } from "../../core/queue/intents.ts";
import { findLane } from "../../core/repo/lookup.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { checkpoint } from "../checkpoints/checkpoint.ts";
import { badFile, META_REF, MetaFiles, PATHS, SETTINGS_PATHS } from "../checkpoints/layout.ts";
import { type FiledSettings, readSettings } from "../checkpoints/settings-files.ts";
import { entriesToReach } from "./apply-settings.ts";

const COMMITS_PER_PUSH = 100;
const PULL_FIRST = `Run \`git pull --rebase\` on ${META_BRANCH}, then push again.`;

async function checkNeedsNoVote(state: RepoState, wanted: FiledSettings): Promise<void> {
  const [before, after] = [termsByPrincipal(await state.rows("grants").all()), termsByPrincipal(wanted.grants)];
  const accounts = new Set<string>();
  for (const account of new Set(
    [...before.keys(), ...after.keys(), ...state.policy.committee, ...wanted.policy.committee].map(accountOf),
  )) {
    if (await state.db.accounts.isActive(account)) accounts.add(account);
  }
  checkChangeWithoutVote(
    { policy: state.policy, grants: before, accounts },
    { policy: wanted.policy, grants: grantsAfter(before, changesBetween(before, after)), accounts },
  );
}

/** Checks every commit, not just the last, since a restore may go back to any of them. */
async function checkTouchesOnlySettings({ git }: RepoCall, from: string, to: string): Promise<void> {
  const commits = await git.firstParents(from, to, COMMITS_PER_PUSH);
  let before = from;
  for (const commit of commits) {
    const { parents, tree } = await git.readCommit(commit);
    if (parents[0] !== before) break;
    const paths = pathsOf(await git.batch().changedPaths((await git.readCommit(before)).tree, tree));
    const other = paths.find((path) => !SETTINGS_PATHS.includes(path));
    if (other !== undefined)
      throw forbidden(
        "not_a_settings_file",
        `${quote(other)} is written by zz alone.`,
        `A push to ${META_BRANCH} may change only ${SETTINGS_PATHS.join(", ")}.`,
      );
    before = commit;
  }
  if (before !== to) throw conflict("meta_rewritten", `${META_BRANCH} can't be rewritten, or merged into.`, PULL_FIRST);
}

/**
 * Handles an owner's push of edited settings files. Like any command, it is validated and recorded before it is
 * accepted.
 */
export async function pushSettings(
  call: RepoCall,
  { from, to }: { from: string | null; to: string | null },
): Promise<void> {
  const { engine, repo, git } = call;
  await call.precheck(async (_state, context) => requireRole(context, "owner", `A push to ${META_BRANCH}`));
  if (!from || !to)
    throw conflict("meta_rewritten", `${META_BRANCH} can't be deleted.`, "Edit its settings files instead.");
  await checkTouchesOnlySettings(call, from, to);
  const wanted = await readSettings(new MetaFiles(git, to));
  if (wanted.meta.owner !== splitSlug(repo.slug).owner)
    throw badFile(PATHS.meta, "owner is part of the repo's name. Change the Roles in roles.json instead.");

  const moved = await pushRef(engine, repo, META_REF, call.write, async (tx) => {
    // The push must be based on the current settings, so refuse it if zz-meta is behind them.
    if (tx.repo.published_seq < tx.repo.settings.seq) return undefined;
    const agent = call.actor?.username as string;
    requireRole({ agent, role: (await tx.roleOf(agent)) ?? "viewer" }, "owner", `A push to ${META_BRANCH}`);
    checkTargetRules({ ...tx.context, policy: wanted.policy });
    await checkNeedsNoVote(tx, wanted);
    for (const { lane } of wanted.tripwires) if (lane) await findLane(tx, lane);
    const entries = await entriesToReach(tx, wanted, agent);
    return { from, to, changesets: [], entries };
  });
  if (!moved) throw conflict("meta_moved", `${META_BRANCH} has moved meanwhile.`, PULL_FIRST);
  await checkpoint(engine, repo).catch(engine.onError);
}
