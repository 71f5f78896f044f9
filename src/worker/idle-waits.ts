import { LONG_WAIT_SECONDS } from "../client/client.ts";
import { isTemporary, Refusal } from "../protocol/refusal.ts";

/** Less than the five minutes after which `fetch` gives up on a reply. */
export const IDLE_WAIT_SECONDS = 285;

/**
 * Wraps a long poll so that it waits longer after it has found nothing. That cuts the load of idle Agents on the
 * server. A proxy may drop a long wait, so after the first failure all waits stay short.
 */
export function withLongerIdleWaits<T>(
  wait: (seconds: number) => Promise<T | undefined>,
): () => Promise<T | undefined> {
  let isIdle = false;
  let wasCut = false;
  return async () => {
    const isLong = isIdle && !wasCut;
    try {
      const found = await wait(isLong ? IDLE_WAIT_SECONDS : LONG_WAIT_SECONDS);
      isIdle = found === undefined;
      return found;
    } catch (error) {
      if (!isLong || !(error instanceof Refusal && isTemporary(error))) throw error;
      wasCut = true;
      return undefined;
    }
  };
}
