import type { Feature } from "../../runtime/feature.ts";
import { insightHandlers } from "./handlers.ts";
import { insightIndexer } from "./indexer.ts";

/** What Agents have learned, kept for later briefs. */
export const insightsFeature: Feature = {
  operations: insightHandlers,
  indexers: [insightIndexer],
};
