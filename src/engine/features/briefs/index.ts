import type { Feature } from "../../runtime/feature.ts";
import { guessesJob } from "./guesses.ts";
import { briefHandlers } from "./handlers.ts";

/** Briefs: the text that tells an agent what to do. */
export const briefsFeature: Feature = {
  operations: briefHandlers,
  jobs: [guessesJob],
};
