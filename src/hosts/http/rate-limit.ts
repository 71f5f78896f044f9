import { LRUCache } from "lru-cache";
import { TooFast } from "../../protocol/refusal.ts";

export const DEFAULT_RATE_PER_SECOND = 200;
const BURST_SECONDS = 10;
/** Past this, the caller that has been quiet longest is forgotten, and starts again with a full burst. */
const MAX_CALLERS = 50_000;

function tooFast(perSecond: number, retryAfterSeconds: number): TooFast {
  return new TooFast(
    `This caller is over the rate limit, which is ${perSecond} requests a second in bursts of ${perSecond * BURST_SECONDS}.`,
    `Try again in ${retryAfterSeconds} s, or have the operator raise \`zz serve --rate-limit\`.`,
    retryAfterSeconds,
  );
}

/** Counts one request against a caller, or throws `TooFast`. */
export type RateLimiter = (caller: string) => void;

export interface RateLimiterOptions {
  /** 0 turns the limit off. */
  perSecond: number;
  nowMs?: () => number;
  mostCallers?: number;
}

/** A token bucket for each caller. */
export function createRateLimiter(options: RateLimiterOptions): RateLimiter {
  const { perSecond, nowMs = () => performance.now(), mostCallers = MAX_CALLERS } = options;
  if (perSecond === 0) return () => {};
  const burst = Math.max(1, perSecond * BURST_SECONDS);
  const buckets = new LRUCache<string, { left: number; atMs: number }>({ max: mostCallers });
  return (caller) => {
    const now = nowMs();
    let bucket = buckets.get(caller);
    if (!bucket) {
      bucket = { left: burst, atMs: now };
      buckets.set(caller, bucket);
    }
    bucket.left = Math.min(burst, bucket.left + ((now - bucket.atMs) * perSecond) / 1000);
    bucket.atMs = now;
    if (bucket.left < 1) throw tooFast(perSecond, Math.ceil((1 - bucket.left) / perSecond));
    bucket.left--;
  };
}
