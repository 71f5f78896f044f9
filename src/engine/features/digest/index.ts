import type { Feature } from "../../runtime/feature.ts";
import { digestHandlers } from "./handlers.ts";

/** Looking back: the digest of a period, and the latest entries. It stores nothing. */
export const digestFeature: Feature = {
  operations: digestHandlers,
};
