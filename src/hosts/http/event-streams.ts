import { operations } from "../../protocol/operations/registry.ts";
import { parse } from "../../protocol/parse.ts";
import { missing, quote, type Refusal } from "../../protocol/refusal.ts";

export const EVENTS_PATH = "/api/v1/events";
export const EVENTS_HINT = `Connect a WebSocket to ${EVENTS_PATH}?repo=SLUG&after=SEQ.`;
export const GOING_AWAY = 1001;
/** A stream that ends in a refusal closes with this plus the HTTP status. */
const REFUSED = 4000;

const Subscription = operations.history_list.input.pick({ repo: true, after: true });

export function subscriptionIn(target: string): { repo: string; after: number } {
  const [path = "", query = ""] = target.split(/\?(.*)/s);
  if (path !== EVENTS_PATH) throw missing("no_such_route", `There is no WebSocket at ${quote(path)}.`, EVENTS_HINT);
  // A slug may hold a plus sign, and never a space.
  const fields = new URLSearchParams(query.replaceAll("+", "%2B"));
  const after = fields.get("after") || "0";
  const given = { repo: fields.get("repo") ?? undefined, after: /^\d+$/.test(after) ? Number(after) : after };
  return parse(Subscription, given, "The query", EVENTS_HINT);
}

export function closeCodeOf({ kind, status }: Refusal): number {
  return kind === "unavailable" ? GOING_AWAY : REFUSED + status;
}
