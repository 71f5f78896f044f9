import type { Feature } from "../../runtime/feature.ts";
import { deliverAll } from "./delivery.ts";
import { webhookHandlers } from "./handlers.ts";

/** Tells other tools about landings, and about what needs a person. */
export const webhooksFeature: Feature = {
  operations: webhookHandlers,
  jobs: [
    {
      name: "webhooks",
      urgency: "later",
      // The queue and the mirror can come to need a person without writing an entry.
      topics: ["entries", "queue", "mirror"],
      undone: "webhooks",
      gather: { quietMs: 500, longestMs: 3_000 },
      run: deliverAll,
      beforeExit: { topics: ["entries", "mirror"], run: deliverAll },
    },
  ],
};
