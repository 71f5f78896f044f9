import type { Entry } from "../protocol/nouns/entry.ts";

export interface CallOptions {
  /** Ends a wait early. */
  signal?: AbortSignal;
  /** Repeating a call with the same key returns the first result, and has no further effect. */
  idempotencyKey?: string;
  /**
   * Lets a wait that has found nothing go on past its `wait_seconds`, until something next happens in the repo. A host that
   * sleeps while it is idle then need not wake up to say that nothing has.
   */
  mayWaitLonger?: boolean;
}

export interface EventOptions {
  repo: string;
  /** Start after this `seq`. The default is 0, the whole history. */
  after?: number;
  signal?: AbortSignal;
}

/** Sends operations to zz: over HTTP, or within this process. Failures are thrown as `Refusal`. */
export interface Transport {
  call(operation: string, input: unknown, options: CallOptions): Promise<unknown>;
  /** The same transport, acting as the caller's managed agent of that name. */
  actingAs(name: string): Transport;
}

export type EntryStream = AsyncGenerator<Entry, void>;
