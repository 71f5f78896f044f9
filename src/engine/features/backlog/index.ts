import type { Feature } from "../../runtime/feature.ts";
import { backlogHandlers } from "./handlers.ts";
import { backlogIndexer } from "./indexer.ts";

/** Imports tasks from a backlog, skipping those that were imported before. */
export const backlogFeature: Feature = {
  operations: backlogHandlers,
  indexers: [backlogIndexer],
};
