import type { Feature } from "../../runtime/feature.ts";
import { inboxHandlers } from "./handlers.ts";

/** The inbox: everything that needs a person's attention. */
export const inboxFeature: Feature = {
  operations: inboxHandlers,
};
