import { type AskRecord, changesetOf } from "../../../protocol/nouns/ask.ts";
import type { RevertRecord } from "../../../protocol/nouns/revert.ts";
import type { Refusal } from "../../../protocol/refusal.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { ownRevertProblem } from "../../../protocol/rules/incidents.ts";
import { revertOf } from "../../core/indexes/records.ts";
import type { RepoState } from "../../store/repo-state.ts";

async function revertNamedBy(state: RepoState, ask: AskRecord): Promise<RevertRecord | undefined> {
  const id = changesetOf(ask);
  const changeset = id ? await state.changesets.get(id) : undefined;
  return changeset && revertOf(state, changeset);
}

/** Returns the revert that a task follows up. A part of a split task follows up the same revert as its parent. */
async function revertFollowedUpBy(state: RepoState, task: string): Promise<RevertRecord | undefined> {
  const revert = await revertNamedBy(state, await state.asks.need(task));
  if (revert?.task === task) return revert;
  const { parent } = await state.tasks.need(task);
  return parent ? revertFollowedUpBy(state, parent) : undefined;
}

/** Returns a refusal if the Ask is a task that follows up a revert, and the caller is the target of its ROLL. */
export async function ownFollowUpProblem(
  state: RepoState,
  context: ActorContext,
  ask: AskRecord,
): Promise<Refusal | undefined> {
  return ask.task ? ownRevertProblem(context, await revertFollowedUpBy(state, ask.task)) : undefined;
}

/** Refuses to let the target of a ROLL work on one of that ROLL's reverts. */
export async function checkNotOwnRevert(state: RepoState, context: ActorContext, ask: AskRecord): Promise<void> {
  const problem = ask.task
    ? await ownFollowUpProblem(state, context, ask)
    : ownRevertProblem(context, await revertNamedBy(state, ask));
  if (problem) throw problem;
}
