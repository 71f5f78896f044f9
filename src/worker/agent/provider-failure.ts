import { quote } from "../../protocol/refusal.ts";
import { resetTimeIn } from "./reset-time.ts";
import type { RunStatus } from "./runner.ts";

/**
 * `limit` and `down` are temporary. `login` and `model` need a person to fix them, and no task can succeed until then.
 * `other` is anything else, which may be the task's fault.
 */
export type FailureCause = "limit" | "down" | "login" | "model" | "other";

/** Why an agent's tool gave up. */
export interface Failure {
  cause: FailureCause;
  /** The tool's own words. */
  message: string;
  resetsAt?: Date;
}

/** Providers send these with HTTP 400 or 403, which they also use for a request that is merely wrong. */
const ACCOUNT_LIMIT =
  /usage.?limit|spend(?:ing)?.limit|credit.balance|insufficient.quota|quota.exceeded|out of credits/i;
export const BAD_KEY = /API.key.(?:not valid|invalid|expired)/i;
/** OpenRouter answers 403 to a prompt that its moderation flags, too. */
export const FLAGGED = /moderation|flagged/i;

/** The last resort, for an error that comes with no HTTP status. The first match counts. */
const CAUSES_BY_WORDING: [FailureCause, RegExp][] = [
  ["limit", /rate.?limit|too many requests|quota|RESOURCE_EXHAUSTED|hit your [\w' -]{0,30}limit/i],
  [
    "down",
    /overloaded|at capacity|high demand|unavailable|internal server error|stream disconnected|connection (?:error|failed|dropped|refused|reset|closed)|(?:cannot|unable to) connect|fetch failed|error sending request|network error|socket hang up|other side closed|^terminated|request timed out|\bE(?:CONN[A-Z]+|TIMEDOUT|NOTFOUND|AI_AGAIN)\b/i,
  ],
  [
    "login",
    /no API key|API key is missing|(?:invalid|incorrect) (?:x-)?API.key|missing environment variable|not logged in|(?:log|sign) ?in again|refresh token|token refresh failed|unauthori[sz]ed|authentication failed/i,
  ],
  ["model", /model.not.found|no models? (?:available|found)/i],
];

/** An HTTP status at the start of a message, as in "429 {…}", or named as one, as in "unexpected status 401". */
function statusIn(message: string): number | undefined {
  const found = /(?:^|\b(?:status|HTTP|error|code|rejected)\W{1,3})([45]\d\d)\b/i.exec(message);
  return found ? Number(found[1]) : undefined;
}

function causeOf(message: string, status: number | undefined): FailureCause {
  if (status === 402 || status === 429 || ACCOUNT_LIMIT.test(message)) return "limit";
  if (status === 401 || (status === 403 && !FLAGGED.test(message)) || BAD_KEY.test(message)) return "login";
  if (status === undefined) return CAUSES_BY_WORDING.find(([, wording]) => wording.test(message))?.[0] ?? "other";
  if (status === 404) return "model";
  return status === 408 || status >= 500 ? "down" : "other";
}

/**
 * Classifies an error that an agent has passed on from its provider. Pass only the agent's own error report, since a
 * task's output may mention limits and connections too.
 */
export function failureOf(message: string, status: number | undefined = statusIn(message)): Failure {
  const cause = causeOf(message, status);
  return { cause, message, resetsAt: cause === "limit" ? resetTimeIn(message) : undefined };
}

/** What a failure means for the run. `agent` starts a sentence. */
export function statusOfFailure(agent: string, { cause, message, resetsAt }: Failure, isConfined: boolean): RunStatus {
  const inSandbox = isConfined
    ? " The sandbox passes on only the tool's own keys and hosts: add others with `--env NAME` and `--allow-host HOST`."
    : "";
  switch (cause) {
    case "limit":
      return { status: "outage", reason: `${agent} says that its provider is limiting it.`, resetsAt };
    case "down":
      return { status: "outage", reason: `${agent} says that its provider is down, or can't be reached.` };
    case "login":
      return {
        status: "unusable",
        reason: `${agent} needs a login: ${quote(message)}.`,
        hint: `Run it by hand and log in, or set its API key.${inSandbox}`,
      };
    case "model":
      return {
        status: "unusable",
        reason: `${agent} can't use its model: ${quote(message)}.`,
        hint: `Run it by hand, and check its login and the model's name.${inSandbox}`,
      };
    case "other":
      return { status: "failed", reason: "The agent reported an error." };
  }
}
