import { SUBMISSION_STEPS } from "../../core/changesets/hooks.ts";
import { OFFER_GUARDS, WORK_GUARDS } from "../../core/tasks/hooks.ts";
import type { Feature } from "../../runtime/feature.ts";
import { checkNotOwnRevert, ownFollowUpProblem } from "./follow-ups.ts";
import { revertHandlers } from "./handlers.ts";
import { revertIndexer } from "./indexer.ts";
import { markLeftovers } from "./leftovers.ts";

/** Undoes what has landed, for `zz revert` and for a ROLL. */
export const revertsFeature: Feature = {
  operations: revertHandlers,
  indexers: [revertIndexer],
  hooks: [
    OFFER_GUARDS.add(ownFollowUpProblem),
    WORK_GUARDS.add(checkNotOwnRevert),
    SUBMISSION_STEPS.add(markLeftovers),
  ],
};
