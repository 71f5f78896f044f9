import type { Feature } from "../../runtime/feature.ts";
import { secretHandlers } from "./handlers.ts";
import { secretIndexer } from "./indexer.ts";

/** The list of values that a maintainer has said are not secrets. */
export const secretsFeature: Feature = {
  operations: secretHandlers,
  indexers: [secretIndexer],
};
