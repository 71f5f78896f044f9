import type { Feature } from "../../runtime/feature.ts";
import { HEAVY_WORK } from "../../runtime/heavy-work.ts";
import { catchUpMessage } from "../../runtime/messages.ts";
import { activityHandlers } from "./activity.ts";
import { activityIndexer } from "./activity-indexer.ts";
import { browsingHandlers } from "./browsing.ts";
import { fileHandlers } from "./files.ts";
import { repoHandlers } from "./handlers.ts";
import { pathMatchHandlers } from "./path-matches.ts";
import { refHandlers } from "./refs.ts";
import { statusHandlers } from "./status.ts";
import { findWorkMessage, workSearch, workSearchHandlers } from "./work-search.ts";

/** Making, deleting and looking at repos. */
export const reposFeature: Feature = {
  operations: {
    ...repoHandlers,
    ...statusHandlers,
    ...activityHandlers,
    ...fileHandlers,
    ...browsingHandlers,
    ...pathMatchHandlers,
    ...refHandlers,
    ...workSearchHandlers,
  },
  indexers: [activityIndexer],
  messages: [catchUpMessage, findWorkMessage],
  hooks: [HEAVY_WORK.add(workSearch)],
};
