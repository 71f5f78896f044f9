import type { Actor } from "../../engine/runtime/call.ts";
import { isOperationName } from "../../protocol/operations/registry.ts";
import { signInFirst } from "../../protocol/rules/access.ts";
import { type BatchItem, isWrite, runBatch } from "../batch.ts";
import { payerOf } from "./callers.ts";
import type { Incoming, Outgoing } from "./exchange.ts";
import { readJsonBody } from "./json-body.ts";
import { JSON_TYPE, refusalOf } from "./replies.ts";
import type { Site } from "./site.ts";

/** An item's input lies inside the body, its list of items, and the item. */
const LEVELS_AROUND_INPUT = 3;
const PIECE_CHARACTERS = 1024 * 1024;

/** The name for the log and the metrics, which must not be a caller's own text. */
function labelOf({ operation }: BatchItem): string {
  return isOperationName(operation) ? operation : "other";
}

/** Sends a long reply in pieces, since the results of writes may add up to more than one string can hold. */
function sendOutcomes(response: Outgoing, outcomes: string[]): void {
  response.setHeader("content-type", JSON_TYPE);
  let piece = '{"items":[';
  for (const [index, outcome] of outcomes.entries()) {
    if (piece.length > PIECE_CHARACTERS) {
      response.write(piece);
      piece = "";
    }
    piece += index === 0 ? outcome : `,${outcome}`;
  }
  response.end(`${piece}]}`);
}

/** Answers `POST /api/v1/batch`. Each item is limited, logged and counted as a request of its own would be. */
export async function serveBatch(
  { forge, identify, turnOf, admit, baseUrlOf, observer, log }: Site,
  request: Incoming,
  response: Outgoing,
  signal: AbortSignal,
): Promise<void> {
  const startedMs = performance.now();
  const caller = await identify(request, "or cookie");
  await turnOf(caller);
  const given = await readJsonBody(request, forge.limits, LEVELS_AROUND_INPUT);
  const baseUrl = baseUrlOf(request);
  const address = request.socket.remoteAddress;
  const payer = payerOf(request, caller);
  const outcomes = await runBatch<Actor | null>(given, {
    limits: forge.limits,
    idempotencyKey: request.headers["idempotency-key"] as string | undefined,
    admit(_item, index) {
      // The request itself has been counted, which pays for the first item.
      if (index > 0) admit(payer);
    },
    async identify(name) {
      if (name === undefined) return caller;
      if (!caller) throw signInFirst();
      return forge.actAs(caller, name);
    },
    run(operation, input, actor, idempotencyKey) {
      signal.throwIfAborted();
      return forge.invoke(operation, input, { actor, signal, baseUrl, address, idempotencyKey });
    },
    // Aborted work can fail with any error. Report the abort instead, so that it is not logged as a fault.
    refusalOf: (error, item) => refusalOf(signal.aborted ? signal.reason : error, log, labelOf(item)),
    onOutcome(item, actor, refusal) {
      const repo = (item.input as { repo?: unknown } | undefined)?.repo;
      const note = {
        operation: labelOf(item),
        writes: isWrite(item.operation),
        agent: (actor ?? caller)?.username,
        repo: typeof repo === "string" ? repo : undefined,
        code: refusal?.code,
      };
      observer.recordItem(note, refusal?.status ?? 200, startedMs);
    },
  });
  sendOutcomes(response, outcomes);
}
