import type { Client } from "../client/client.ts";
import type { Claim } from "../protocol/nouns/ask.ts";
import { Refusal, type RefusalKind } from "../protocol/refusal.ts";

const RENEWALS_PER_LEASE = 3;
const SHORTEST_GAP_MS = 100;
const RELEASE_TIMEOUT_MS = 5_000;
/** Errors of these kinds don't mean that the claim is lost, so renewals continue. */
const TEMPORARY: readonly RefusalKind[] = ["unavailable", "too_fast", "broken"];

interface Lease {
  client: Client;
  ref: { repo: string; ask: string; claim: string };
  /** Unset once the claim is lost. */
  timer?: NodeJS.Timeout;
}

/** The claims of one MCP session. */
export interface Leases {
  /** Renews a claim from now on. */
  keep(client: Client, repo: string, ask: string, claim: Claim, ttlSeconds: number): void;
  /**
   * Returns the session's claim on the Ask with this id or id prefix. A lost claim is returned too, so that a call made
   * with it is refused.
   */
  claimOn(repo: unknown, ask: unknown): string | undefined;
  forget(claim: string): void;
  isEmpty(): boolean;
  /** Returns a message for each claim that was lost since the last call. */
  takeLostClaimNotices(): string[];
  /** Stops renewing, and leaves the claims to lapse. */
  abandon(): void;
  releaseAll(): Promise<void>;
}

/** `wasAliveSince` returns whether the client has been active since the given `performance.now()` time. */
export function createLeases(wasAliveSince: (ms: number) => boolean = () => true): Leases {
  const leases = new Set<Lease>();
  const notices: string[] = [];

  function drop(matches: (lease: Lease) => boolean): Lease[] {
    const dropped = [...leases].filter(matches);
    for (const lease of dropped) {
      clearInterval(lease.timer);
      leases.delete(lease);
    }
    return dropped;
  }

  async function renew(lease: Lease, ttl_seconds: number, timeoutMs: number): Promise<void> {
    try {
      await lease.client.call("ask_renew", { ...lease.ref, ttl_seconds }, { signal: AbortSignal.timeout(timeoutMs) });
    } catch (error) {
      if (!(error instanceof Refusal) || TEMPORARY.includes(error.kind) || !lease.timer || !leases.has(lease)) return;
      clearInterval(lease.timer);
      lease.timer = undefined;
      if (error.code !== "already_answered") notices.push(`Stop work on ${lease.ref.ask}. ${error.message}`);
    }
  }

  return {
    keep(client, repo, ask, claim, ttlSeconds) {
      drop(({ ref }) => ref.repo === repo && ref.ask === ask);
      const gapMs = Math.ceil(Math.max((ttlSeconds * 1_000) / RENEWALS_PER_LEASE, SHORTEST_GAP_MS));
      const lease: Lease = { client, ref: { repo, ask, claim: claim.id } };
      let lookedMs = performance.now();
      lease.timer = setInterval(() => {
        if (wasAliveSince(lookedMs)) void renew(lease, ttlSeconds, gapMs * RENEWALS_PER_LEASE);
        lookedMs = performance.now();
      }, gapMs).unref();
      leases.add(lease);
    },
    claimOn(repo, ask) {
      if (typeof ask !== "string" || ask === "") return undefined;
      const matches = [...leases].filter(
        ({ ref }) => ref.repo === repo && [ref.ask, ref.ask.replace(/^\w+-/, "")].some((id) => id.startsWith(ask)),
      );
      return matches.length === 1 ? matches[0]?.ref.claim : undefined;
    },
    forget: (claim) => void drop(({ ref }) => ref.claim === claim),
    isEmpty: () => leases.size === 0,
    takeLostClaimNotices: () => notices.splice(0),
    abandon: () => void drop(() => true),
    async releaseAll() {
      const options = { signal: AbortSignal.timeout(RELEASE_TIMEOUT_MS) };
      // A claim that can't be released expires instead.
      await Promise.allSettled(
        drop(() => true).map(({ client, ref }) =>
          client.call("ask_release", { ...ref, reason: "The MCP session ended." }, options),
        ),
      );
    },
  };
}
