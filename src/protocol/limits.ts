import { malformed, type Refusal, tooLarge } from "./refusal.ts";

const MIB = 1024 * 1024;

/** The most items in one `batch`. An operator can't change it, so that clients can rely on it. */
export const BATCH_ITEMS = 100;

export const DEFAULT_LIMITS = {
  body_bytes: 32 * MIB,
  body_nesting: 64,
  batch_reply_bytes: 8 * MIB,
  text_bytes: MIB,
  depends_on: 1_000,
  files: 10_000,
  push_bytes: 2048 * MIB,
  lfs_object_bytes: 5120 * MIB,
  wait_seconds: 300,
  nesting: 16,
  log_bytes: MIB,
  page_bytes: 2 * MIB,
  cache_bytes: 10_240 * MIB,
  shard_keep_seconds: 86_400,
  red_head_pause_seconds: 5,
};

export type Limits = typeof DEFAULT_LIMITS;

/** A Worker has 128 MB of memory, its requests at most 100 MB on the smaller plans, and a container a small disk. */
export const CLOUDFLARE_LIMITS: Limits = {
  ...DEFAULT_LIMITS,
  body_bytes: 8 * MIB,
  push_bytes: 100_000_000,
  lfs_object_bytes: 100_000_000,
  cache_bytes: 4_096 * MIB,
};

function variableOf(limit: keyof Limits): string {
  return `ZZ_LIMIT_${limit.toUpperCase()}`;
}

/** The defaults, with what the operator set in `ZZ_LIMIT_*`. */
export function limitsFrom(environment: Record<string, string | undefined>, defaults = DEFAULT_LIMITS): Limits {
  const limits = { ...defaults };
  for (const limit of Object.keys(limits) as (keyof Limits)[]) {
    const value = environment[variableOf(limit)];
    if (value === undefined) continue;
    if (!/^[1-9]\d{0,14}$/.test(value)) {
      throw malformed(
        "bad_limit",
        `${variableOf(limit)} must be a whole number above zero.`,
        `Correct it, or unset it to get ${limits[limit]}.`,
      );
    }
    limits[limit] = Number(value);
  }
  return limits;
}

export function overLimit(limits: Limits, limit: keyof Limits, what: string): Refusal {
  const refuse = limit.endsWith("_bytes") ? tooLarge : malformed;
  return refuse(
    "over_limit",
    `${what} is over the limit ${limit}, which is ${limits[limit]}.`,
    `Send less at a time, or have the operator raise ${variableOf(limit)}.`,
  );
}

export function checkLimit(limits: Limits, limit: keyof Limits, amount: number, what: string): void {
  if (amount > limits[limit]) throw overLimit(limits, limit, what);
}

/** The most runs of one repo's checks that a machine may have at once. */
export const MAX_PARALLEL_CHECKS = 64;

/** The longest name of a model that a cost may be reported for. */
export const MAX_MODEL_CHARACTERS = 200;
