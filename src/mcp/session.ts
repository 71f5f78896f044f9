import { unavailable } from "../protocol/refusal.ts";
import { createLeases, type Leases } from "./leases.ts";

/**
 * The longest lease that a call may ask for. It bounds how long a client that has vanished keeps an Ask from others.
 */
export const LONGEST_LEASE_SECONDS = 3_600;

/** What lasts from one call of an MCP client to the next. */
export interface Session {
  readonly leases: Leases;
  /** The default length of a lease. */
  readonly leaseSeconds: number;
  /** False if it lasts for only one request, so that the client must renew its own claims. */
  readonly renews: boolean;
  /** Aborted when the session ends. */
  readonly ending: AbortSignal;
  /** Makes `end` wait for a call, which may yet win a claim. */
  track<T>(call: Promise<T>): Promise<T>;
  /** Ends the waits, lets other calls finish, and gives up every claim. */
  end(): Promise<void>;
}

export function createSession(leaseSeconds: number, wasAliveSince?: (ms: number) => boolean): Session {
  const leases = createLeases(wasAliveSince);
  const ending = new AbortController();
  const running = new Set<Promise<unknown>>();
  return {
    leases,
    leaseSeconds,
    renews: true,
    ending: ending.signal,
    track(call) {
      running.add(call);
      return call.finally(() => running.delete(call));
    },
    async end() {
      ending.abort(unavailable("session_ended", "The MCP session has ended.", "Connect again."));
      await Promise.allSettled(running);
      await leases.releaseAll();
    },
  };
}

/** Stands in for a session where a client can have none. Nothing renews its leases, so they are as long as can be. */
export function createOneRequestSession(): Session {
  return { ...createSession(LONGEST_LEASE_SECONDS), renews: false };
}
