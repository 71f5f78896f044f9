import type { Feature } from "../../runtime/feature.ts";
import { AFTER_COMMAND } from "../../store/group.ts";
import { backportHandlers, backportIndexer } from "./backport.ts";
import { targetHandlers } from "./handlers.ts";
import { noticeRetirements, parkRetiredWork } from "./retiring.ts";
/** The branches that changes land on: listing them, retiring them, and backports from one to another. */
export const targetsFeature: Feature = {
  operations: { ...targetHandlers, ...backportHandlers },
  indexers: [backportIndexer],
  timers: { retired_targets: parkRetiredWork },
  hooks: [AFTER_COMMAND.add(noticeRetirements)],
};
