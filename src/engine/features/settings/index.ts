import type { Feature } from "../../runtime/feature.ts";
import { settingsHandlers } from "./handlers.ts";

/** A repo's Policy, Roles and description. */
export const settingsFeature: Feature = {
  operations: settingsHandlers,
};
