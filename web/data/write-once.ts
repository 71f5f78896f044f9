import { type Input, type OperationName, type Output, Refusal } from "../../src/client/index.ts";
import { randomKey } from "../../src/client/request.ts";
import { conflict } from "../../src/protocol/refusal.ts";
import { client } from "./client.ts";

/** Operations that create something new each time they run. Any other write is safe to repeat. */
const ADDING = /_(?:post|create|open|file|say|start)$/;

/** The idempotency keys of failed writes. Such a write may have succeeded, with only its reply lost. */
const unanswered = new Map<string, string>();

/**
 * Runs a write. After a failure, the next try reuses the idempotency key, so the write happens at most once even if the
 * user edits it or reopens the form.
 */
export async function writeOnce<N extends OperationName>(name: N, input: Input<N>): Promise<Output<N>> {
  if (!ADDING.test(name)) return client.call(name, input);
  const slot = `${name} ${(input as { repo?: string }).repo}`;
  const idempotencyKey = unanswered.get(slot) ?? randomKey();
  unanswered.delete(slot);
  try {
    return await client.call(name, input, { idempotencyKey });
  } catch (error) {
    if (error instanceof Refusal && error.code === "idempotency_key_reused")
      throw conflict(
        "sent_before",
        "What you sent before did arrive, though its reply was lost. This differs from it, and was not added.",
        "Send it again if you want both.",
      );
    unanswered.set(slot, idempotencyKey);
    throw error;
  }
}
