import { setTimeout as sleep } from "node:timers/promises";
import { isTemporary, Refusal } from "../protocol/refusal.ts";

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 30_000;

interface RetryOptions {
  tries: number;
  signal: AbortSignal;
  onRetry: (error: Refusal) => void;
}

/**
 * Retries `action` with exponential backoff while its error is temporary, as during a server restart or a network
 * failure.
 */
export async function withRetries<T>(action: () => Promise<T>, { tries, signal, onRetry }: RetryOptions): Promise<T> {
  for (let tried = 1; ; tried++) {
    try {
      return await action();
    } catch (error) {
      if (tried >= tries || signal.aborted || !(error instanceof Refusal && isTemporary(error))) throw error;
      onRetry(error);
      await sleep(Math.min(FIRST_PAUSE_MS * 2 ** (tried - 1), LONGEST_PAUSE_MS), undefined, { signal });
    }
  }
}
