import { hash } from "node:crypto";
import type * as z from "zod";
import { BATCH_ITEMS, type Limits } from "../protocol/limits.ts";
import type { Operation } from "../protocol/operations/define.ts";
import { isOperationName, operations, type Parsed } from "../protocol/operations/registry.ts";
import { parse } from "../protocol/parse.ts";
import { malformed, Refusal, TooFast, tooLarge } from "../protocol/refusal.ts";

/** Reads take turns, so that few results are in memory beyond those that fit in the reply. */
const READS_AT_ONCE = 8;
const INPUT_HINT = 'batch takes: items, such as [{"operation": "whoami", "input": {}}].';

export type BatchItem = Parsed<"batch">["items"][number];

/**
 * What a host does for one item. A batch is run by the host and not by the engine, so that each item meets the same
 * guards of that host as a request of its own would.
 */
export interface BatchHost<Who> {
  limits: Limits;
  /** The key of the batch as a whole. An item with no key of its own gets one that is derived from it. */
  idempotencyKey?: string;
  /** Throws to refuse the item before anything is done for it. */
  admit(item: BatchItem, index: number): void;
  /** The caller, or its managed agent of that name. This is asked once for each name. */
  identify(name: string | undefined): Promise<Who>;
  run(operation: string, input: unknown, who: Who, idempotencyKey: string | undefined): Promise<unknown>;
  /** Makes an error fit to send. By default a fault's own message is sent, which suits a caller in this process. */
  refusalOf?(error: unknown, item: BatchItem): Refusal;
  onOutcome?(item: BatchItem, who: Who | undefined, refusal: Refusal | undefined): void;
}

export function isWrite(name: string): boolean {
  return isOperationName(name) && operations[name].writes;
}

function itemsOf(given: unknown): BatchItem[] {
  const { items } = (given ?? {}) as { items?: unknown };
  if (Array.isArray(items) && items.length > BATCH_ITEMS) {
    const message = `A batch has at most ${BATCH_ITEMS} items, and this one has ${items.length}.`;
    throw malformed("over_limit", message, "Send them in several batches.");
  }
  return parse(operations.batch.input, given, "The input", INPUT_HINT).items;
}

function checkMayBeBatched({ operation: name, input }: BatchItem): void {
  if (name === "batch") throw malformed("nested_batch", "A batch can't hold a batch.", "Put its items in this one.");
  const operation: Operation | undefined = isOperationName(name) ? operations[name] : undefined;
  const wait: z.ZodType | undefined = operation?.input.shape.wait_seconds;
  // The schema fills in the default, since some operations wait unless they are told not to.
  const seconds = wait?.safeParse((input as { wait_seconds?: unknown } | undefined)?.wait_seconds);
  if (seconds?.success && seconds.data !== 0) {
    const hint = "Give it a wait_seconds of 0, or send it as a request of its own.";
    throw malformed("wait_in_batch", `${name} would wait, and so hold up the rest of its batch.`, hint);
  }
}

function replyIsFull({ batch_reply_bytes }: Limits): Refusal {
  return tooLarge(
    "batch_reply_full",
    `This result would take the batch's reply over the limit batch_reply_bytes, which is ${batch_reply_bytes}.`,
    "Send this item as a request of its own.",
  );
}

function plainRefusalOf(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  return new Refusal("broken", "internal_error", String(error), "Try this item by itself, to see more.");
}

/** Runs a batch, and returns the JSON of each item's outcome. It throws only before any item has begun. */
export async function runBatch<Who>(given: unknown, host: BatchHost<Who>): Promise<string[]> {
  const items = itemsOf(given);
  const outcomes = items.map(() => "");
  const callers = new Map<string | undefined, Promise<Who>>();
  let bytesLeft = host.limits.batch_reply_bytes;

  function refuse(index: number, error: unknown, who?: Who): void {
    const item = items[index] as BatchItem;
    const refusal = (host.refusalOf ?? plainRefusalOf)(error, item);
    const retry_after_seconds = refusal instanceof TooFast ? refusal.retryAfterSeconds : undefined;
    outcomes[index] = JSON.stringify({ status: refusal.status, error: refusal.toJSON().error, retry_after_seconds });
    host.onOutcome?.(item, who, refusal);
  }

  async function run(index: number): Promise<void> {
    const item = items[index] as BatchItem;
    const { operation, input = {} } = item;
    const isRead = !isWrite(operation);
    const key = item.idempotency_key || (host.idempotencyKey && `${hash("sha256", host.idempotencyKey)} ${index}`);
    let who: Who | undefined;
    try {
      who = await (callers.get(item.as) as Promise<Who>);
      if (isRead && bytesLeft < 0) throw replyIsFull(host.limits);
      const result = JSON.stringify((await host.run(operation, input, who, key)) ?? {});
      bytesLeft -= Buffer.byteLength(result);
      // A write has taken effect by now, so its result is sent even if the reply is full.
      if (isRead && bytesLeft < 0) throw replyIsFull(host.limits);
      outcomes[index] = `{"status":200,"result":${result}}`;
    } catch (error) {
      return refuse(index, error, who);
    }
    host.onOutcome?.(item, who, undefined);
  }

  const writes: number[] = [];
  const reads: number[] = [];
  for (const [index, item] of items.entries()) {
    try {
      host.admit(item, index);
      checkMayBeBatched(item);
      if (!callers.has(item.as)) callers.set(item.as, host.identify(item.as));
      (isWrite(item.operation) ? writes : reads).push(index);
    } catch (error) {
      refuse(index, error);
    }
  }
  // Every caller is known before any write begins, so that the writes reach the store together and share a commit.
  await Promise.allSettled(callers.values());
  const unread = reads.values();
  async function readInTurn(): Promise<void> {
    for (const index of unread) await run(index);
  }
  await Promise.all([...writes.map(run), ...reads.slice(0, READS_AT_ONCE).map(readInTurn)]);
  return outcomes;
}

/** A batch's result, for a caller in this process. */
export function batchResultOf(outcomes: string[]): unknown {
  return { items: outcomes.map((outcome) => JSON.parse(outcome)) };
}
