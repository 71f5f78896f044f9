import { changesetOf } from "../../../protocol/nouns/ask.ts";
import { type Changeset, hasEnded, isLive, isOrdinary } from "../../../protocol/nouns/changeset.ts";
import { whyEndedHolds } from "../../../protocol/rules/stacks.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { updateBuiltOn } from "./dependencies.ts";
import { updateHeldState } from "./holds.ts";
import { putAsk } from "./records.ts";
import { markStackDue, newestRevision } from "./stack-records.ts";

// A stacked Changeset is blocked while the one below it is live, and held once that has ended. Each Changeset lists
// those above it, and hands the list on to its next revision, so one with no stack costs nothing here.

async function whyHeldBelow(state: RepoState, { on, loose }: Changeset): Promise<string | undefined> {
  const parent = await state.changesets.need(on as string);
  if (hasEnded(parent)) return whyEndedHolds(parent, await newestRevision(state, parent.id));
  if (isLive(parent)) return parent.held_below;
  const revert = parent.reverting && !loose ? await newestRevision(state, parent.reverting) : undefined;
  return revert && isLive(revert) ? `${parent.id}, below it, is being reverted by ${revert.id}` : undefined;
}

/** Brings a stacked Changeset's Asks up to date with the one below it. Returns whether its hold has changed. */
async function followParent(state: RepoState, before: Changeset, at: string): Promise<boolean> {
  const parent = await state.changesets.need(before.on as string);
  const held_below = await whyHeldBelow(state, before);
  if (held_below !== before.held_below) state.changesets.put({ ...before, held_below });
  const below = parent.state === "merged" ? undefined : parent.id;
  const submit = await state.asks.need(before.submit_ask);
  if (!submit.answer && submit.below !== below) await putAsk(state, { ...submit, below });
  for (const id of [before.review_ask, before.submit_ask]) await updateHeldState(state, await state.asks.need(id), at);
  if (hasEnded(parent)) markStackDue(state, before.id);
  return held_below !== before.held_below;
}

/** Call it after a Changeset's state has changed, or it has gained a revision. */
export async function updateStackAbove(state: RepoState, id: string, at: string): Promise<void> {
  const changeset = await state.changesets.need(id);
  if (!changeset.above) return;
  const newest = await newestRevision(state, id);
  if (newest.id !== id) {
    state.changesets.put({ ...changeset, above: undefined });
    state.changesets.put({ ...newest, above: [...(newest.above ?? []), ...changeset.above] });
  }
  const waiting = [...changeset.above];
  for (const next of waiting) {
    const child = await state.changesets.need(next);
    if (isLive(child) && child.submit_ask && (await followParent(state, child, at)))
      waiting.push(...(child.above ?? []));
  }
}

async function setAbove(state: RepoState, { id, on }: Changeset, isAbove: boolean): Promise<void> {
  const parent = await newestRevision(state, on as string);
  const above = [...(parent.above ?? []).filter((other) => other !== id), ...(isAbove ? [id] : [])];
  state.changesets.put({ ...parent, above: above.length > 0 ? above : undefined });
}

async function noteRevision(state: RepoState, revision: Changeset, at: string): Promise<void> {
  const earlier = await newestRevision(state, revision.revises as string);
  // A task may start from any Changeset, but only one that can take the other's place succeeds it.
  const isAlike = earlier.target === revision.target && isOrdinary(earlier) === isOrdinary(revision);
  if (!isAlike || earlier.state === "merged" || (isLive(earlier) && earlier.id !== revision.revises)) return;
  state.changesets.put({ ...earlier, revised_by: revision.id });
  await updateStackAbove(state, earlier.id, at);
}

export const stackIndexer: Indexer = {
  async CHANGESET(state, { changeset: { id, revises, on, reverts }, draft, at }) {
    if (draft || !(revises || on || reverts)) return;
    const changeset = await state.changesets.need(id);
    if (revises) await noteRevision(state, changeset, at);
    if (on) await setAbove(state, changeset, true);
    const undone = reverts?.changeset && (await state.changesets.need(reverts.changeset));
    if (!undone || undone.target !== changeset.target) return;
    state.changesets.put({ ...undone, reverting: id });
    await updateStackAbove(state, undone.id, at);
  },
  async ASK(state, ask) {
    if (ask.kind !== "submit_changeset") return;
    const changeset = await state.changesets.need(changesetOf(ask) as string);
    if (changeset.on && (await followParent(state, changeset, ask.at)))
      await updateStackAbove(state, changeset.id, ask.at);
  },
  async ANSWER(state, { ask: id, at }) {
    const ask = await state.asks.need(id);
    if (ask.kind !== "submit_changeset" && ask.kind !== "changeset_review") return;
    const changeset = await state.changesets.need(changesetOf(ask) as string);
    if (changeset.on && !isLive(changeset)) {
      if (changeset.held_below) state.changesets.put({ ...changeset, held_below: undefined });
      await setAbove(state, changeset, false);
    }
    await updateStackAbove(state, changeset.id, at);
    if (changeset.reverts?.changeset) await updateStackAbove(state, changeset.reverts.changeset, at);
    // An approval lets others build on a viewer's change.
    const { task } = changeset;
    if (ask.kind === "changeset_review" && task && (await state.tasks.need(task)).is_built_on)
      await updateBuiltOn(state, task);
  },
};
