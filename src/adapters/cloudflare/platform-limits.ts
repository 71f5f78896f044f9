import { Refusal, tooLarge, unavailable } from "../../protocol/refusal.ts";

const LESS = "Ask for less at a time.";
const LATER = "Try again in a moment.";

/** Cloudflare's words for each of its limits, and zz's. docs/cloudflare.md lists them. */
const LIMITS: [pattern: RegExp, refuse: typeof tooLarge, message: string, hint: string][] = [
  [
    /SQLITE_FULL/,
    unavailable,
    "The repo has reached the 10 GB that a Durable Object may store.",
    "Move it to a server, by `git clone --mirror` and `zz repo restore`.",
  ],
  [
    /Exceeded maximum DB size|maximum account storage/,
    unavailable,
    "The directory has reached the 10 GB that a D1 database may store, or the account its limit.",
    "Delete repos that are no longer needed.",
  ],
  [/SQLITE_TOOBIG/, tooLarge, "A row would be over the 2 MB that Cloudflare's SQLite allows.", LESS],
  [
    /too many SQL variables|Expression tree is too large/,
    tooLarge,
    "A query would have over the 100 values that Cloudflare's SQLite allows.",
    "Use fewer words or filters.",
  ],
  [
    /Too many (?:API requests|subrequests)/,
    tooLarge,
    "This takes more subrequests than Cloudflare allows one request.",
    "Name one repo, or have the operator raise `limits.subrequests`.",
  ],
  [/exceeded (?:its )?memory/i, unavailable, "This ran over the 128 MB of memory that a Worker has.", LESS],
  [/exceeded (?:its )?CPU/i, unavailable, "This ran over the processor time that Cloudflare allows one request.", LESS],
  [
    /blockConcurrencyWhile.*too long/,
    unavailable,
    "A transaction ran over the 30 seconds that a Durable Object allows.",
    LESS,
  ],
  [
    /is overloaded/,
    unavailable,
    "Cloudflare has more requests waiting for this repo, or for D1, than it allows.",
    LATER,
  ],
];

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Returns a refusal that names the limit, if the error is Cloudflare's for going over one. */
export function overPlatformLimit(error: unknown): Refusal | undefined {
  if (error instanceof Refusal) return undefined;
  const [, refuse, message = "", hint = ""] = LIMITS.find(([pattern]) => pattern.test(messageOf(error))) ?? [];
  return refuse?.("platform_limit", message, hint);
}
