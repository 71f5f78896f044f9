import { isInitializeRequest } from "@modelcontextprotocol/server";
import { malformed } from "../protocol/refusal.ts";
import { hasBatches } from "./revisions.ts";

const MOST_MESSAGES = 100;

/** Throws unless this JSON-RPC batch may be run. `revision` is undefined if none has been agreed. */
export function checkBatch(messages: readonly unknown[], revision: string | undefined): void {
  if (revision === undefined || !hasBatches(revision)) {
    const why = revision ? `MCP ${revision} has no batches.` : "A batch must follow an initialize for MCP 2025-03-26.";
    throw malformed("no_batches", why, "Send one message at a time.");
  }
  if (messages.length === 0 || messages.length > MOST_MESSAGES) {
    throw malformed(
      "bad_batch",
      `A batch has from 1 to ${MOST_MESSAGES} messages, and this has ${messages.length}.`,
      "Send more batches, or single messages.",
    );
  }
  if (messages.some(isInitializeRequest))
    throw malformed("bad_batch", "initialize may not be part of a batch.", "Send it first, by itself.");
}
