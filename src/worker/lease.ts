import { setTimeout as sleep } from "node:timers/promises";
import { type Client, LONG_WAIT_SECONDS } from "../client/client.ts";
import { isTemporary, Refusal } from "../protocol/refusal.ts";

const RENEWALS_PER_LEASE = 3;
const RENEWAL_GAP_MS = 1_000;

/** Names a claim in every call made under it, so that a former holder is refused. */
export interface ClaimRef {
  repo: string;
  ask: string;
  claim: string;
}

export interface Lease {
  /** Aborted, with the `Refusal` as its reason, once the claim is no longer ours. */
  lost: AbortSignal;
  stop(): void;
}

/** Whether the error says that the task was edited or cancelled. */
export function isRecall(error: unknown): error is Refusal {
  return error instanceof Refusal && (error.code === "task_changed" || error.code === "task_cancelled");
}

/**
 * Renews a lease until it is stopped. Each renewal is a long poll, so the worker learns at once when the claim is lost.
 */
export function keepLease(client: Client, ref: ClaimRef, leaseSeconds: number): Lease {
  const lost = new AbortController();
  const stopped = new AbortController();
  const wait_seconds = Math.min(leaseSeconds / RENEWALS_PER_LEASE, LONG_WAIT_SECONDS);

  async function renew(): Promise<void> {
    // A connection that has gone dead must not use up the whole lease.
    const signal = AbortSignal.any([stopped.signal, AbortSignal.timeout(Math.ceil(2_000 * wait_seconds))]);
    await client.call("ask_renew", { ...ref, ttl_seconds: leaseSeconds, wait_seconds }, { signal }).catch((error) => {
      // Only a definite refusal means that the claim is lost. While the server is down or unreachable, the agent keeps
      // working.
      if (!signal.aborted && error instanceof Refusal && !isTemporary(error) && error.kind !== "broken")
        lost.abort(error);
    });
  }

  async function keep(): Promise<void> {
    const gapMs = Math.min(RENEWAL_GAP_MS, 1_000 * wait_seconds);
    while (!lost.signal.aborted && !stopped.signal.aborted)
      await Promise.all([renew(), sleep(gapMs, undefined, { signal: stopped.signal })]);
  }

  // It throws only when it is stopped.
  keep().catch(() => {});
  return { lost: lost.signal, stop: () => stopped.abort() };
}
