import { ROOT_LANE } from "../../../protocol/names.ts";
import { type AskRecord, changesetOf } from "../../../protocol/nouns/ask.ts";
import { type Changeset, hasEnded, isLive, type Proposal } from "../../../protocol/nouns/changeset.ts";
import type { LaneRecord } from "../../../protocol/nouns/lane.ts";
import { isFinished } from "../../../protocol/nouns/task.ts";
import type { Parsed } from "../../../protocol/operations/registry.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { targetOfLane } from "../../../protocol/rules/lanes.ts";
import { checkFitsLane } from "../../../protocol/rules/posting.ts";
import { notOpen } from "../../../protocol/rules/review.ts";
import { isOwnChange, type SubmitFacts } from "../../../protocol/rules/submitting.ts";
import { checkIsTarget, checkSameTarget } from "../../../protocol/rules/targets.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { revertOf } from "../indexes/records.ts";
import { checkNotLanding, openAsksOf } from "../repo/in-flight.ts";
import { askFacts, findChangeset, findLane } from "../repo/lookup.ts";
import { changesetWithHead } from "./base.ts";

type Submission = Parsed<"changeset_submit">;
export type Ancestry = Pick<Proposal, "task" | "revises" | "reverts" | "backports">;

/** The unanswered Ask that zz posted to follow up a Changeset that was sent back. */
export async function followUpOf(state: RepoState, { id, task }: Changeset): Promise<AskRecord | undefined> {
  if (!task) return (await state.asks.find("followUps")).find((ask) => changesetOf(ask) === id);
  const ask = await state.asks.need((await state.tasks.need(task)).ask);
  return ask.answer ? undefined : ask;
}

/** An author's revision of a change that has ended answers its follow-up, so that no worker does that again. */
async function factsOfEnded(state: RepoState, changeset: Changeset, lane: LaneRecord): Promise<SubmitFacts> {
  const task = changeset.task ? await state.tasks.need(changeset.task) : undefined;
  const isOver = task && (isFinished(task) || task.parked !== null || task.changeset !== changeset.id);
  if (!hasEnded(changeset) || changeset.state === "draft" || changeset.revised_by || isOver) throw notOpen(changeset);
  const ask = await followUpOf(state, changeset);
  return ask ? { ask, lane: await state.lanes.need(ask.lane) } : { ask, lane, replaces: { changeset, open: [] } };
}

export async function submitFacts(state: RepoState, context: ActorContext, input: Submission): Promise<SubmitFacts> {
  const { ask, revises } = input;
  if (ask) return askFacts(state, ask);
  if (!revises) return { ask: undefined, lane: await findLane(state, input.lane ?? ROOT_LANE) };
  const changeset = await findChangeset(state, revises);
  const lane = await state.lanes.need(changeset.lane);
  if (!isLive(changeset) && isOwnChange(context, changeset)) return factsOfEnded(state, changeset, lane);
  await checkNotLanding(state, changeset.id);
  return { ask: undefined, lane, replaces: { changeset, open: await openAsksOf(state, changeset.id) } };
}

export async function ancestryOf(state: RepoState, { ask, replaces }: SubmitFacts): Promise<Ancestry> {
  const id = ask?.task && ((await state.tasks.need(ask.task)).changeset ?? changesetOf(ask));
  const earlier = replaces?.changeset ?? (id ? await state.changesets.get(id) : undefined);
  // Only a revision of a revert, or zz's own task to redo it, is still a revert. A task that merely starts from it is
  // not.
  const reverts =
    earlier?.reverts &&
    earlier.state !== "merged" &&
    (replaces || (ask?.task && (await revertOf(state, earlier))?.task === ask.task))
      ? { ...earlier.reverts, ordered: false }
      : undefined;
  const task = (replaces ? replaces.changeset.task : ask?.task) ?? null;
  const backports = earlier?.commit ? undefined : earlier?.backports;
  return { task, revises: earlier?.id ?? null, reverts, ...(backports && { backports }) };
}

/** A change is for the target of what it answers or revises. Otherwise the caller chooses, or else what it stands on. */
export async function targetOfSubmission(state: RepoState, facts: SubmitFacts, input: Submission): Promise<string> {
  const { ask, replaces, lane } = facts;
  const earlier = ask ?? replaces?.changeset;
  if (earlier) checkSameTarget(input.target, earlier.target as string, earlier.id);
  let target = earlier?.target ?? input.target;
  if (target === undefined && input.base && state.policy.targets.length > 0) {
    const parent = await changesetWithHead(state, input.base);
    // A head that was pushed under a merge grant may be on several branches by now.
    if (parent?.commit !== input.base) target = parent?.target;
  }
  target ??= targetOfLane(state, lane);
  if (earlier) checkIsTarget(state, target);
  else checkFitsLane(state, lane, target);
  return target;
}
