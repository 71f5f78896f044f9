import { LONG_WAIT_SECONDS } from "../client/client.ts";
import { isPassing, Refusal } from "../protocol/refusal.ts";

/** Inside the five minutes after which `fetch` gives up on a reply. */
export const IDLE_WAIT_SECONDS = 4 * LONG_WAIT_SECONDS;

/**
 * Makes `wait` last longer once it has found nothing, since asking again is all that an idle Agent costs its server.
 * A proxy may cut such a wait short, so after one is lost they all stay short.
 */
export function lengthening<T>(wait: (seconds: number) => Promise<T | undefined>): () => Promise<T | undefined> {
  let isIdle = false;
  let wasCut = false;
  return async () => {
    const isLong = isIdle && !wasCut;
    try {
      const found = await wait(isLong ? IDLE_WAIT_SECONDS : LONG_WAIT_SECONDS);
      isIdle = found === undefined;
      return found;
    } catch (error) {
      if (!isLong || !(error instanceof Refusal && isPassing(error))) throw error;
      wasCut = true;
      return undefined;
    }
  };
}
