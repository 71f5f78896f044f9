import type { Feature } from "../../runtime/feature.ts";
import { ANSWERERS, OFFER_GUARDS, WHEN_ASK_IS_DUE } from "../tasks/hooks.ts";
import { draftHandlers } from "./drafts.ts";
import { changesetHandlers } from "./handlers.ts";
import { approveAtDeadline, reviewAnswerer, reviewProblem, submissionAnswerer } from "./reviews.ts";
import { submitHandlers } from "./submit.ts";

/** Changesets: submitting and reviewing them. */
export const coreChangesets: Feature = {
  operations: { ...submitHandlers, ...draftHandlers, ...changesetHandlers },
  hooks: [
    ANSWERERS.add(reviewAnswerer),
    ANSWERERS.add(submissionAnswerer),
    OFFER_GUARDS.add(reviewProblem),
    WHEN_ASK_IS_DUE.add(approveAtDeadline),
  ],
};
