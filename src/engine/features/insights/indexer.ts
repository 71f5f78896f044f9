import type { Insight } from "../../../protocol/nouns/insight.ts";
import { documentId, insightDocument } from "../../search/documents.ts";
import type { Indexer } from "../../store/indexer.ts";

export const insightIndexer: Indexer = {
  async INSIGHT(state, { id, seq, lane, kind, text, paths, from, at }) {
    const insight: Insight = { id, seq, lane, kind, text, ...(paths && { paths }), from, at, retired: null };
    state.rows("insights").put(insight);
    await state.db.search.write(state.repo.id, [insightDocument(insight)]);
  },
  async INSIGHT_RETIRE(state, { insight: id, from: by, at, reason }) {
    const insights = state.rows("insights");
    insights.put({ ...(await insights.need(id)), retired: { by, at, ...(reason && { reason }) } });
    await state.db.search.write(state.repo.id, [], [documentId("insight", id)]);
  },
};
