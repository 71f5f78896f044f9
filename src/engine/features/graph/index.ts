import { FOOTPRINTS, SUBMISSION_STEPS } from "../../core/changesets/hooks.ts";
import { CANDIDATE_STEPS } from "../../core/queue/hooks.ts";
import type { Feature } from "../../runtime/feature.ts";
import { prepareFastPath, withClearances } from "./fast-path.ts";
import { footprintWithTimeout } from "./footprint.ts";

/** What code depends on what, and the fast path for changes that overlap with no other. */
export const graphFeature: Feature = {
  operations: { graph_get: async (call, { path }) => (await import("./read.ts")).readGraph(call, path) },
  hooks: [
    SUBMISSION_STEPS.add(prepareFastPath),
    CANDIDATE_STEPS.add(withClearances),
    FOOTPRINTS.add(footprintWithTimeout),
  ],
};
