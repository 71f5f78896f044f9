import { BATCH_ITEMS } from "../protocol/limits.ts";
import type { Output } from "../protocol/operations/registry.ts";
import { Refusal } from "../protocol/refusal.ts";
import { batchGroupOf } from "./batchable.ts";
import { onAbort } from "./on-abort.ts";
import { type OperationRequest, randomKey, type Send } from "./request.ts";

/** A longer body is sent alone, since it takes a while to send and to check. */
const ITEM_CHARACTERS = 16 * 1024;
/** Even at three bytes to a character, this is below the 1 MiB that proxies commonly allow a body. */
const BATCH_CHARACTERS = 256 * 1024;

interface Pending {
  request: OperationRequest;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

interface Batch {
  calls: Pending[];
  characters: number;
}

const nextTick = (globalThis as { process?: { nextTick?(work: () => void): void } }).process?.nextTick;

/**
 * Runs `work` once the code that is running now has finished, and before any timer or I/O. In Node, a tick that a
 * microtask asks for comes after all other microtasks, so it also follows the callers that one reply has resumed.
 */
function afterThisTurn(work: () => void): void {
  queueMicrotask(nextTick ? () => nextTick(work) : work);
}

function itemText({ operation, body, as, idempotencyKey }: OperationRequest): string {
  return `${JSON.stringify({ operation, as, idempotency_key: idempotencyKey }).slice(0, -1)},"input":${body}}`;
}

/** Rejects each call as soon as its own signal aborts. The signal that it gives aborts once all of them have. */
function followSignals(calls: Pending[]): { signal: AbortSignal | undefined; stop(): void } {
  const all = calls.every(({ request }) => request.signal) ? new AbortController() : undefined;
  let left = calls.length;
  const stops = calls.map(({ request: { signal }, reject }) => {
    if (!signal) return undefined;
    return onAbort(signal, () => {
      reject(signal.reason);
      if (--left === 0) all?.abort();
    });
  });
  return {
    signal: all?.signal,
    stop() {
      for (const stop of stops) stop?.();
    },
  };
}

/**
 * Wraps `send` so that the quick calls which are made together travel as one `batch`. Any other call, and a call that
 * turns out to be alone, is sent as it is. `input` is the value that the request's body was made from.
 */
export function gathering(send: Send): (request: OperationRequest, input: unknown) => Promise<unknown> {
  const open = new Map<string, Batch>();
  let serverHasBatch = true;

  function sendAlone({ request, resolve, reject }: Pending): void {
    if (request.signal?.aborted) reject(request.signal.reason);
    else send(request).then(resolve, reject);
  }

  async function sendTogether(calls: Pending[]): Promise<void> {
    // If the batch fails, nobody knows which items took effect. Their keys make it safe to send them again.
    for (const { request } of calls) request.idempotencyKey ||= randomKey();
    const { signal, stop } = followSignals(calls);
    const body = `{"items":[${calls.map(({ request }) => itemText(request)).join()}]}`;
    let outcomes: Output<"batch">["items"] | undefined;
    try {
      outcomes = ((await send({ operation: "batch", body, signal })) as Output<"batch">).items;
    } catch (error) {
      const code = error instanceof Refusal ? error.code : undefined;
      if (code === "unknown_operation") serverHasBatch = false;
      if (code === undefined || code === "unreachable") {
        for (const { reject } of calls) reject(error);
        return;
      }
    } finally {
      stop();
    }
    for (const [index, call] of calls.entries()) {
      const { status, result, error } = outcomes?.[index] ?? {};
      if (status === 200) call.resolve(result);
      else if (status && error && error.code !== "batch_reply_full")
        call.reject(Refusal.fromResponse(status, { error }));
      else sendAlone(call);
    }
  }

  function dispatch({ calls }: Batch): void {
    const wanted: Pending[] = [];
    for (const call of calls) {
      if (call.request.signal?.aborted) call.reject(call.request.signal.reason);
      else wanted.push(call);
    }
    if (wanted.length > 1) void sendTogether(wanted);
    else if (wanted[0]) sendAlone(wanted[0]);
  }

  function dispatchAll(): void {
    const batches = [...open.values()];
    open.clear();
    for (const batch of batches) dispatch(batch);
  }

  return (request, input) => {
    const { length } = request.body;
    const group = serverHasBatch && length <= ITEM_CHARACTERS ? batchGroupOf(request.operation, input) : undefined;
    if (group === undefined) return send(request);
    if (open.size === 0) afterThisTurn(dispatchAll);
    let batch = open.get(group);
    if (!batch || batch.calls.length === BATCH_ITEMS || batch.characters + length > BATCH_CHARACTERS) {
      if (batch) dispatch(batch);
      batch = { calls: [], characters: 0 };
      open.set(group, batch);
    }
    batch.characters += length;
    const { calls } = batch;
    return new Promise((resolve, reject) => calls.push({ request, resolve, reject }));
  };
}
