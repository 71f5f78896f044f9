import { changesetOf, isTaskKind } from "../../../protocol/nouns/ask.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { RevertRecord } from "../../../protocol/nouns/revert.ts";
import { updateHeldState } from "../../core/indexes/holds.ts";
import { partsOf, revertOf } from "../../core/indexes/records.ts";
import { updateStackAbove } from "../../core/indexes/stacks.ts";
import { updateTask } from "../../core/indexes/tasks.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";

async function setLanded(state: RepoState, revert: RevertRecord, landed_seq: number | null): Promise<void> {
  state.rows("reverts").put({ ...revert, landed_seq });
  const decisions = state.rows("decisions");
  for (const commit of revert.decisions) {
    const decision = await decisions.need(commit);
    const reverted = landed_seq === null ? undefined : true;
    if (decision.target === revert.target) decisions.put({ ...decision, reverted_by: revert.newest, reverted });
  }
}

/** Updates the held state of the reverts that wait for this one, and in turn of the reverts that wait for those. */
async function refreezeWaitingReverts(state: RepoState, first: RevertRecord, at: string): Promise<void> {
  const changed = [first];
  for (const { id } of changed) {
    for (const follower of await state.linked("reverts_next", id)) {
      const changeset = await state.changesets.need(follower);
      const before = await state.asks.need(changeset.submit_ask);
      await updateHeldState(state, before, at);
      const revert = (await state.asks.need(before.id)).frozen !== before.frozen && (await revertOf(state, changeset));
      if (revert) changed.push(revert);
    }
  }
}

/**
 * Returns the Decisions that a revert undoes when no ROLL ordered it. There are none if the commit also contains other
 * Changesets.
 */
async function decisionsUndoneBy(state: RepoState, reverts: NonNullable<Changeset["reverts"]>): Promise<string[]> {
  const decision = await state.rows("decisions").get(reverts.commit);
  return decision?.changeset === reverts.changeset ? [decision.commit] : [];
}

export const revertIndexer: Indexer = {
  async ROLL(state, { id, seq, agent, lane, from, reason, at, commits }) {
    const [reverts, decisions] = [state.rows("reverts"), state.rows("decisions")];
    for (const { commit, revert, part, again, inherited_by } of commits) {
      const decision = part ? undefined : await decisions.need(commit);
      if (decision && !inherited_by) decisions.put({ ...decision, reverted_by: revert });
      if (part && !inherited_by) state.changesets.put({ ...(await state.changesets.need(part)), reverted_by: revert });
      if (again) continue;
      const record: RevertRecord = (await reverts.get(revert)) ?? {
        id: revert,
        seq,
        target: inherited_by ?? (decision ?? (await state.changesets.need(part as string))).target,
        commit,
        changeset: part ?? decision?.changeset ?? null,
        decisions: [],
        newest: revert,
        task: null,
        order: { id, agent, lane, from, reason, at },
        landed_seq: null,
      };
      reverts.put({ ...record, decisions: part ? [] : [...record.decisions, commit] });
    }
  },
  async CHANGESET(state, { changeset: { id, reverts }, seq }) {
    if (!reverts) return;
    const own = await state.changesets.need(id);
    const known = await revertOf(state, own);
    const { commit, changeset } = reverts;
    const record = known ?? {
      id,
      seq,
      target: own.target,
      commit,
      changeset,
      decisions: await decisionsUndoneBy(state, reverts),
      task: null,
      landed_seq: null,
    };
    state.rows("reverts").put({ ...record, newest: id, ...(record.id === id && { seq }) });
    for (const earlier of await state.changesets.needAll(reverts.after ?? [])) {
      const leader = await revertOf(state, earlier);
      if (leader) await state.link("reverts_next", leader.id, id);
    }
  },
  async ASK(state, ask) {
    // Anyone can post a task that names a revert as its draft, so only zz's own follow-up counts.
    const id = ask.automatic && isTaskKind(ask.kind) && changesetOf(ask);
    const changeset = id && (await state.changesets.get(id));
    const revert = changeset && (await revertOf(state, changeset));
    if (revert) state.rows("reverts").put({ ...revert, task: ask.task ?? ask.id });
  },
  async ANSWER(state, { ask: id, action, seq, at }) {
    const ask = await state.asks.need(id);
    if (ask.kind !== "submit_changeset") return;
    const revert = await revertOf(state, await state.changesets.need(changesetOf(ask) as string));
    if (!revert) return;
    if (action === "complete") await setLanded(state, revert, seq);
    await refreezeWaitingReverts(state, revert, at);
  },
  // A revert that has gone on to a pull request is no longer ahead in the queue, so older ones must wait for its merge.
  async PUBLISH(state, { changeset, at }) {
    const revert = await revertOf(state, await state.changesets.need(changeset));
    if (revert) await refreezeWaitingReverts(state, revert, at);
  },
  async REVERTED(state, { changeset, stays_undone, at }) {
    const reverted = await state.changesets.need(changeset);
    for (const each of [reverted, ...(await partsOf(state, reverted))]) {
      state.changesets.put({ ...each, state: "rolled" });
      if (each.task) await updateTask(state, each.task);
      await updateStackAbove(state, each.id, at);
    }
    const undone = await revertOf(state, reverted);
    if (undone && !stays_undone) await setLanded(state, undone, null);
  },
};
