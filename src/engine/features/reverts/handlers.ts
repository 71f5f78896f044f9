import { ROOT_LANE } from "../../../protocol/names.ts";
import { isLive } from "../../../protocol/nouns/changeset.ts";
import { conflict, malformed, missing } from "../../../protocol/refusal.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { checkMayRevert } from "../../../protocol/rules/incidents.ts";
import { requestReview } from "../../../protocol/rules/review-request.ts";
import { checkIsTarget, checkSameTarget } from "../../../protocol/rules/targets.ts";
import { some } from "../../../protocol/text.ts";
import { shortCommit } from "../../../protocol/words/plain.ts";
import { checkPathGuards } from "../../core/changesets/hooks.ts";
import { newChangesetId } from "../../core/changesets/storing.ts";
import { afterSubmit } from "../../core/changesets/submit.ts";
import { headOf } from "../../core/repo/git.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { type Branch, branchAt, revertsOn } from "./branch.ts";
import { findLanding } from "./find-landing.ts";
import { idsOf, type Landing } from "./landings.ts";
import { planReverts } from "./plan.ts";
import { openTaskOf } from "./progress.ts";

async function checkNotReverted(state: RepoState, branch: Branch, landing: Landing): Promise<void> {
  const [name] = idsOf(landing);
  const whole = (await state.rows("decisions").get(landing.commit))?.changeset;
  const isPart = landing.changeset?.gathered_as !== undefined;
  for (const revert of await revertsOn(state, branch, await state.rows("reverts").find("newestFirst"))) {
    const revertsThisLanding = landing.changeset
      ? revert.changeset === name || (isPart && revert.changeset === whole)
      : revert.decisions.includes(landing.commit) || (!revert.changeset && revert.commit === landing.commit);
    if (!revertsThisLanding) continue;
    if (revert.landed_seq !== null)
      throw conflict(
        "already_reverted",
        `${revert.newest} has reverted ${name} already.`,
        `To bring it back: zz revert ${revert.newest}`,
      );
    const task = await openTaskOf(state, revert);
    if (task || isLive(await state.changesets.need(revert.newest)))
      throw conflict(
        "already_reverting",
        `${revert.newest} is a revert of ${name}, and has yet to land.`,
        `See it with: ${task ? `zz ask show ${task.id}` : `zz review ${revert.newest}`}`,
      );
  }
}

async function checkHasTask(state: RepoState, { changeset, commit }: Landing): Promise<void> {
  const changesets = changeset ? [changeset, ...(await state.changesets.needAll(changeset.parts ?? []))] : [];
  if (changesets.some(({ task }) => task)) return;
  throw malformed(
    "no_task",
    `${changeset?.id ?? shortCommit(commit)} did no task, so there is none to offer again.`,
    "Revert it without retry, and post a task with: zz repo ask TEXT",
  );
}

async function branchWith(
  { engine, repo, git }: RepoCall,
  state: RepoState,
  landing: Landing,
  name: string,
): Promise<Branch> {
  checkIsTarget(state, name);
  const head = await headOf(engine, repo, name);
  const branch = head && branchAt(git, name, head);
  if (branch && (await branch.has(landing))) return branch;
  throw missing(
    "not_landed",
    `${shortCommit(landing.commit)} landed on ${landing.target}, and ${name} does not have it.`,
    "To undo a backport, name that instead.",
  );
}

export const revertHandlers = {
  async revert(call, { id: given, target, retry, reason }) {
    const { landing, branch, id } = await call.precheck(async (state, context) => {
      const landing = await findLanding(call, state, given, "revert");
      const branch = await branchWith(call, state, landing, target ?? landing.target);
      await checkNotReverted(state, branch, landing);
      if (retry) checkSameTarget(branch.name, landing.target, "The task that retry would offer again");
      if (retry) await checkHasTask(state, landing);
      return { landing, branch, id: await newChangesetId(state, context) };
    });
    const plan = await planReverts(call.engine, call.repo, branch, [landing], {
      reason,
      redo: retry,
      ordered: false,
      restores: new Set(landing.changeset ? [landing.changeset.id] : []),
      idOf: () => id,
    });
    const [planned] = plan.reverts;
    if (!planned || planned.revert.files.length === 0) {
      const others = planned?.revert.reverts.kept?.for;
      const why = others ? `${some(others)} made the same change` : "it changed nothing that is still there";
      throw conflict(
        "nothing_to_revert",
        `Reverting ${given} would change nothing, since ${why}.`,
        "See the history with: git log",
      );
    }
    const { revert, conflicts } = planned;
    async function checkAllowed(state: RepoState, context: ActorContext): Promise<void> {
      await checkNotReverted(state, branch, landing);
      checkMayRevert(context, revert.write_set);
      await checkPathGuards(state, context, revert.write_set);
    }
    // Check before storing the commit too, so that a refusal leaves no ref behind.
    await call.precheck(checkAllowed);
    await plan.store([planned]);
    return call.commit(async (tx, context) => {
      await checkAllowed(tx, context);
      const by = { lane: ROOT_LANE, from: context.agent };
      await tx.append([
        { type: "CHANGESET", ...by, changeset: revert },
        ...requestReview(context, revert, { ...by, priority: 0 }),
      ]);
      await afterSubmit(tx, id);
      const { review_ask, submit_ask } = await tx.changesets.need(id);
      return {
        id,
        review_ask,
        submit_ask,
        commit: landing.commit,
        conflicts,
        kept_for: revert.reverts.kept?.for ?? [],
      };
    });
  },
} satisfies SomeHandlers;
