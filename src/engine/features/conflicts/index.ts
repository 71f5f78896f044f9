import { SUBMISSION_STEPS } from "../../core/changesets/hooks.ts";
import type { Feature } from "../../runtime/feature.ts";
import { AFTER_COMMAND } from "../../store/group.ts";
import { lookAheadAtSubmission, sendBackOvertaken } from "./early.ts";
import { suggestUnion, unionIndexer } from "./union.ts";
/** Spares reviewers the changes that are known to conflict, and points out files that keep conflicting. */
export const conflictsFeature: Feature = {
  indexers: [unionIndexer],
  jobs: [{ name: "conflicts", urgency: "soon", topics: ["landed"], run: sendBackOvertaken }],
  hooks: [SUBMISSION_STEPS.add(lookAheadAtSubmission), AFTER_COMMAND.add(suggestUnion)],
};
