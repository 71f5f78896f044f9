import type { Indexer } from "../../store/indexer.ts";

export const laneIndexer: Indexer = {
  async LANE(state, { lane, seq, opened }) {
    const origin = opened.origin === null ? undefined : await state.lanes.need(opened.origin);
    const cascade = opened.trigger.kind === "cascade" ? lane : origin?.cascade;
    state.lanes.put({ id: lane, seq, ...opened, frozen: origin?.frozen, cascade });
  },
  async LANE_UPDATE(state, { lane, changes }) {
    state.lanes.put({ ...(await state.lanes.need(lane)), ...changes });
    state.topics.add("rules");
  },
};
