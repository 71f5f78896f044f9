import type { Feature } from "../../runtime/feature.ts";
import { askIndexer } from "./asks.ts";
import { changesetIndexer } from "./changesets.ts";
import { claimIndexer } from "./claims.ts";
import { editIndexer } from "./edits.ts";
import { gatheringIndexer } from "./gathering.ts";
import { holdIndexer } from "./holds.ts";
import { hotFileIndexer } from "./hot-files.ts";
import { laneIndexer } from "./lanes.ts";
import { mergeGrantIndexer } from "./merge-grants.ts";
import { offerIndexer } from "./offers.ts";
import { onboardingIndexer } from "./onboarding.ts";
import { purgeIndexer } from "./purges.ts";
import { runIndexer } from "./runs.ts";
import { settingsIndexer } from "./settings.ts";
import { stackIndexer } from "./stacks.ts";
import { taskIndexer } from "./tasks.ts";

/** Core's indexers. The task indexer comes late, since a task's state follows from its Ask and its Changeset. */
export const coreIndexes: Feature = {
  indexers: [
    settingsIndexer,
    laneIndexer,
    askIndexer,
    onboardingIndexer,
    claimIndexer,
    changesetIndexer,
    mergeGrantIndexer,
    holdIndexer,
    taskIndexer,
    stackIndexer,
    hotFileIndexer,
    editIndexer,
    gatheringIndexer,
    runIndexer,
    purgeIndexer,
    offerIndexer,
  ],
};
