import { ROOT_LANE } from "../../../protocol/names.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { spentOn } from "../../../protocol/rules/cascades.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";

/** The prefix of a topic that continues with the source repo's id, a colon and the cascade's id. */
export const CASCADE_TOPIC = "cascade:";

/** Wakes a cascade after any entry in one of its Lanes, in any repo, since it may now be able to continue. */
async function markCascadeDirty(state: RepoState, entry: Entry): Promise<void> {
  if (entry.lane === ROOT_LANE || entry.type === "CASCADE_UPDATE") return;
  const id = (await state.lanes.get(entry.lane))?.cascade;
  if (!id) return;
  const { upstream } = await state.lanes.need(id);
  state.topics.add(`${CASCADE_TOPIC}${upstream?.id ?? state.repo.id}:${id}`);
}

export const dirtyCascadeIndexer: Indexer = { everyEntry: markCascadeDirty };

export const cascadeIndexer: Indexer = {
  async CASCADE(state, { lane, seq, from, cascade }) {
    state.rows("cascades").put({ ...cascade, id: lane, seq, from });
  },
  async CASCADE_UPDATE(state, { lane: id, targets: changes, rolled }) {
    const before = await state.rows("cascades").need(id);
    const targets = before.targets.map((target) => ({ ...target, ...changes[target.id] }));
    state.rows("cascades").put({ ...before, targets, ...(rolled && { rolled }) });
    const lane = await state.lanes.need(id);
    state.lanes.put({ ...lane, budget: { cap_usd: lane.budget?.cap_usd ?? null, spent_usd: spentOn(targets) } });
  },
  async RETRY(state, { task }) {
    const lane = await state.lanes.need((await state.tasks.need(task)).lane);
    if (lane.upstream?.task === task) state.lanes.put({ ...lane, upstream: { ...lane.upstream, accepted: true } });
  },
};
