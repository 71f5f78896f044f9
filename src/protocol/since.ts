import * as z from "zod";
import { Time } from "./names.ts";
import { malformed, quote } from "./refusal.ts";

const MS_IN: Record<string, number> = { s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };
const AGE = /^(\d{1,9}(?:\.\d{1,9})?)([smhdw])$/;

export const SINCE_FORMS = "an age such as 90m, 12h, 3d or 1w, or a time such as 2026-12-01T09:00:00Z";

/** The start of a period that ends now. */
export const Since = z
  .string()
  .refine((text) => AGE.test(text) || Time.safeParse(text).success, `must be ${SINCE_FORMS}`)
  .describe("An age such as 12h or 3d, or an RFC 3339 time");

/** When that period starts. An age is counted on the server's clock, which is the one that dates the entries. */
export function sinceMs(since: string, nowMs: number): number {
  const [, amount, unit = ""] = AGE.exec(since) ?? [];
  return Math.max(0, amount ? Math.round(nowMs - Number(amount) * (MS_IN[unit] as number)) : Date.parse(since));
}

/**
 * Reads the start of an incident as a person types it: an age, a date, or a time with no zone, both of which are local.
 * A commit or an exact time is left as it is. Four or more digits before a `d` are a commit.
 */
export function incidentStart(typed: string, nowMs: number): string {
  if (AGE.test(typed) && !/^\d{4,}d$/.test(typed)) return new Date(sinceMs(typed, nowMs)).toISOString();
  const [, date, time = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?))?$/.exec(typed) ?? [];
  if (
    !date &&
    (typed === "" || /^[\da-f]{4,40}$/i.test(typed) || z.iso.datetime({ offset: true }).safeParse(typed).success)
  )
    return typed;
  if (!date) {
    const message = `since must be an age such as 2h or 1w, a date such as 2026-12-29, or a commit's id, but is ${quote(typed)}.`;
    throw malformed("invalid_input", message, "Leave it out for all time.");
  }
  const start = new Date(`${date}T${time}`);
  if (z.iso.date().safeParse(date).success && !Number.isNaN(start.getTime())) return start.toISOString();
  throw malformed(
    "invalid_input",
    `since is ${quote(typed)}, and there is no such day or time.`,
    "Write it as 2026-12-29 14:00.",
  );
}
