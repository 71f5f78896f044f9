import type { Feature } from "../../runtime/feature.ts";
import { advanceCascades, advanceMessage, followCascades } from "./advance.ts";
import { openLaneMessage, progressMessage } from "./dependent.ts";
import { cascadeHandlers } from "./handlers.ts";
import { CASCADE_TOPIC, cascadeIndexer, dirtyCascadeIndexer } from "./indexer.ts";
import { ordersMessage, rollMessage } from "./roll.ts";
import { outcomeMessage, previewMessage } from "./roll-report.ts";

/** Cascades: carrying a change to the repos that depend on this one. */
export const cascadesFeature: Feature = {
  operations: cascadeHandlers,
  indexers: [cascadeIndexer, dirtyCascadeIndexer],
  messages: [
    advanceMessage,
    openLaneMessage,
    progressMessage,
    ordersMessage,
    rollMessage,
    previewMessage,
    outcomeMessage,
  ],
  jobs: [
    {
      name: "cascades",
      urgency: "first",
      topics: ["rules", CASCADE_TOPIC],
      undone: "cascades",
      async run(engine, repo, topics): Promise<void> {
        await followCascades(engine, topics);
        await advanceCascades(engine, repo);
      },
    },
  ],
};
