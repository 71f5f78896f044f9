import type { Feature } from "../../runtime/feature.ts";
import { HEAVY_WORK } from "../../runtime/heavy-work.ts";
import { FIRST_USE_CHECKS } from "../../runtime/read-only.ts";
import { compareWithBranch } from "./divergence.ts";
import { checkpointJob, checkpointWork, settingsJob } from "./jobs.ts";

/** Keeps a copy of the history and the settings on the branch zz-meta. */
export const checkpointsFeature: Feature = {
  jobs: [settingsJob, checkpointJob],
  hooks: [FIRST_USE_CHECKS.add(compareWithBranch), HEAVY_WORK.add(checkpointWork)],
};
