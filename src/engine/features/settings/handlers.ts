import { accountOf, fullName, ROOT_LANE } from "../../../protocol/names.ts";
import { applyPolicyChange, policyDifference } from "../../../protocol/nouns/policy.ts";
import type { Grant, Role } from "../../../protocol/nouns/role.ts";
import { setRole } from "../../../protocol/rules/access.ts";
import { checkNoClash } from "../../../protocol/rules/clashes.ts";
import { changesForAgents } from "../../../protocol/rules/removal.ts";
import { checkTargetRules, policyOn } from "../../../protocol/rules/targets.ts";
import { headOf } from "../../core/repo/git.ts";
import { activeOwners, grantsOf } from "../../core/repo/grants.ts";
import { repoView } from "../../core/repo/view.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import { pageByKey } from "../../runtime/paging.ts";
import { targetsOf } from "../../schema/repo-row.ts";
import { changeSettings, saveCheckpoint } from "../checkpoints/jobs.ts";
import { META_REF, seqAt } from "../checkpoints/layout.ts";
import { checkNeedsNoVote } from "../governance/charter.ts";
import { followLadder } from "../ladder/follow.ts";
import { checkHasNoCode, setDefaultBranch } from "./default-branch.ts";

function changeRole(
  call: RepoCall,
  given: string,
  role: Role | null,
  paths?: string[],
): Promise<Grant & { agents: string[] }> {
  return changeSettings(call, async (tx, context) => {
    const principal = fullName(given, context.agent);
    const grants = tx.rows("grants");
    const current = await grants.get(principal);
    const family = await grants.find("ofAccountHighestFirst", accountOf(principal));
    const facts = { current, family: await grantsOf(tx, accountOf(principal)), owners: await activeOwners(tx) };
    const drafts = setRole(context, facts, principal, role, paths);
    await checkNeedsNoVote(tx, { kind: "role", principal, role, paths });
    await tx.append(drafts);
    const agents = changesForAgents(facts.family, drafts.length === 0 ? [] : [[principal, role, paths]]).map(
      ([name]) => name,
    );
    // A person with no grant of their own had the highest Role of their agents.
    return { ...(((await grants.get(principal)) ?? current ?? family[0]) as Grant), principal, agents };
  });
}

export const settingsHandlers = {
  role_grant: (call, { principal, role, paths }) => changeRole(call, principal, role, paths),

  role_revoke: (call, { principal }) => changeRole(call, principal, null),

  role_list: (call, paging) => pageByKey(call, "grants", paging),

  policy_get: async ({ repo }, { target }) =>
    target === undefined ? repo.settings.policy : policyOn(targetsOf(repo), target),

  policy_set: (call, input) =>
    changeSettings(call, async (tx, context) => {
      await checkNeedsNoVote(tx, { kind: "policy", policy: input.policy });
      checkNoClash("The Policy", input.was, tx.policy, input.policy);
      checkTargetRules({ ...context, policy: applyPolicyChange(tx.policy, input.policy) });
      const policy = policyDifference(tx.policy, applyPolicyChange(tx.policy, input.policy));
      if (Object.keys(policy).length > 0)
        await tx.append([{ type: "SETTINGS", lane: ROOT_LANE, from: context.agent, policy }]);
      return tx.policy;
    }),

  async repo_export({ engine, repo, git }) {
    await followLadder(engine, repo);
    await saveCheckpoint(engine, repo);
    const commit = (await git.readRef(META_REF)) as string;
    const lfs_objects = await git.largeFiles.count();
    return { seq: await seqAt(git, commit), commit, lfs_objects, head: await headOf(engine, repo) };
  },

  async repo_update(call, { description, default_branch, was }) {
    const { engine, repo } = call;
    const head = await headOf(engine, repo);
    const updated = await changeSettings(call, async (tx, context) => {
      checkNoClash("The repo", was, tx.repo.settings, { description });
      if (default_branch && default_branch !== tx.defaultBranch) {
        await checkHasNoCode(tx, head);
        await setDefaultBranch(tx, default_branch);
      }
      await tx.append([
        {
          type: "SETTINGS",
          lane: ROOT_LANE,
          from: context.agent,
          description: description ?? tx.repo.settings.description,
        },
      ]);
      return repoView(call, tx.repo, context.role);
    });
    if (default_branch) await engine.repositories.setDefaultBranch(repo.folder, default_branch);
    return updated;
  },
} satisfies SomeHandlers;
