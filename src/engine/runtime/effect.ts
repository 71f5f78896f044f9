import { Refusal } from "../../protocol/refusal.ts";
import type { Call } from "./call.ts";

/** Whether an error only says that the caller has gone, or has lost its access, perhaps by its own write. */
function isCallerGone({ signal }: Call, error: unknown): boolean {
  if (!(error instanceof Refusal)) return !!signal?.aborted && error === signal.reason;
  return error.status === 401 || error.status === 403 || error.code === "repo_not_found";
}

/**
 * Keeps a write that took effect from answering as a failure, which its caller might undo or repeat. Whatever follows
 * the write must also be some job's work, or be safe to leave undone.
 */
export class Effect {
  #result: unknown;

  /** Notes that the write is durable. `result` is the answer if a later step fails, and undefined means no effect. */
  note<T>(result: T): T {
    if (result !== undefined) this.#result = result;
    return result;
  }

  /** Runs an operation. If it fails after its write, the error goes to `onError`, and the noted result is returned. */
  async around(call: Call, operation: () => Promise<unknown>): Promise<unknown> {
    try {
      return await operation();
    } catch (error) {
      if (this.#result === undefined) throw error;
      if (!isCallerGone(call, error)) call.engine.onError(error);
      return this.#result;
    }
  }
}
