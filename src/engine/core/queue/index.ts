import type { Feature } from "../../runtime/feature.ts";
import { checkHandlers } from "./check-handlers.ts";
import { dismissRunner } from "./check-lease.ts";
import { queueHandlers } from "./handlers.ts";
import { QUEUE_WORK } from "./hooks.ts";
import { checksJob, intentsJob, queueJob } from "./jobs.ts";
import { stacksToMove } from "./restack.ts";

/** The merge queue: merging approved changes, having them checked, and moving the branch. */
export const coreQueue: Feature = {
  operations: { ...queueHandlers, ...checkHandlers },
  timers: {
    runner: dismissRunner,
    // The timer only wakes the queue, which checks the retry time itself.
    red_head: async (tx) => void tx.topics.add("queue"),
  },
  jobs: [intentsJob, queueJob, checksJob],
  hooks: [QUEUE_WORK.add(stacksToMove)],
};
