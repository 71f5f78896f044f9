import { originOf } from "../../../protocol/rules/backlog.ts";
import type { Indexer } from "../../store/indexer.ts";

export const backlogIndexer: Indexer = {
  async ASK(state, { id, kind, task, payload }) {
    const origin = kind === "work" && !task && originOf(payload);
    if (origin) await state.link("imported", origin.key, id);
  },
};
