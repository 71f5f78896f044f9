import { setTimeout as sleep } from "node:timers/promises";
import { type Client, LONG_WAIT_SECONDS } from "../client/client.ts";
import { isTemporary, Refusal } from "../protocol/refusal.ts";

/** A pause between reads, so that a burst of entries causes only one. */
const GAP_MS = 250;
const RETRY_MS = 2_000;
/** A connection that is silent for this long is assumed to be dead. */
const SILENCE_MS = (LONG_WAIT_SECONDS + 15) * 1_000;

interface FollowOptions {
  client: Client;
  repo: string;
  signal: AbortSignal;
  /** Reads the data to show, and returns the `seq` of the newest entry that it reflects. */
  read(signal: AbortSignal): Promise<number>;
  /** Called with the reason when zz can't be reached. The next successful `read` means that the connection is back. */
  onConnectionError(reason: string): void;
}

/**
 * Calls `read` now and whenever the history grows, until `signal` is aborted. It retries for as long as the connection
 * is down.
 */
export async function follow({ client, repo, signal, read, onConnectionError }: FollowOptions): Promise<void> {
  let seq: number | undefined;
  while (!signal.aborted) {
    const round = new AbortController();
    const end = (): void => round.abort();
    const timer = setTimeout(end, SILENCE_MS);
    signal.addEventListener("abort", end);
    try {
      if (seq === undefined) seq = await read(round.signal);
      else {
        const news = { repo, after: seq, limit: 1, wait_seconds: LONG_WAIT_SECONDS };
        if ((await client.call("history_list", news, { signal: round.signal })).items.length > 0) seq = undefined;
        await sleep(GAP_MS, undefined, { signal });
      }
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refusal && (isTemporary(error) || error.kind === "broken")) onConnectionError(error.message);
      else if (round.signal.aborted) onConnectionError("The server does not answer.");
      else throw error;
      seq = undefined;
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
    }
  }
}
