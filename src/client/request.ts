import type { CallOptions } from "./transport.ts";

/** One operation, ready to be sent to a server. */
export interface OperationRequest extends CallOptions {
  operation: string;
  /** The input, as JSON. */
  body: string;
  /** The managed agent to act as. */
  as?: string;
}

/** Sends one request, once. Failures are thrown as `Refusal`. */
export type Send = (request: OperationRequest) => Promise<unknown>;

export function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(36)).join("-");
}
