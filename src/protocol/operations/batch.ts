import * as z from "zod";
import { BATCH_ITEMS } from "../limits.ts";
import { command } from "./define.ts";

// An item's fields are only loosely typed here, so that a wrong name or input refuses that item and not the batch.
const Item = z.strictObject({
  operation: z.string().describe("Any operation but batch. It may not wait"),
  input: z.unknown().optional().describe("The operation's input. The default is {}"),
  idempotency_key: z.string().optional().describe("As the Idempotency-Key header, for this item"),
  as: z.string().optional().describe("Act as the caller's managed agent of this name, which is made on first use"),
});

const Outcome = z.object({
  status: z.int().describe("The HTTP status that the item would have had as a request of its own"),
  result: z.unknown().optional().describe("The operation's result, if the status is 200"),
  error: z.object({ code: z.string(), message: z.string(), hint: z.string() }).optional(),
  retry_after_seconds: z.number().optional().describe("Set if the status is 429"),
});

export const batchOperations = {
  batch: command({
    summary: "Run many operations at once. Each is admitted, and succeeds or is refused, by itself",
    access: "anyone",
    input: { items: z.array(Item).max(BATCH_ITEMS) },
    output: z.object({ items: z.array(Outcome).describe("One for each item, in the same order") }),
  }),
};
