import { type Chrono, en } from "chrono-node";
import { Time } from "../protocol/names.ts";
import { quote } from "../protocol/refusal.ts";
import { badLine, type Place } from "./item.ts";

/**
 * A date must have a four-digit year, or a two-digit one after a month's name. Otherwise its meaning would depend on
 * today's date.
 */
const HAS_YEAR = /\d{4}|\d\W[a-z]{3}\W\d\d/i;

function parseWhole(parser: Chrono, text: string): string | undefined {
  const [found] = parser.parse(text, { timezone: 0 });
  if (
    found?.text !== text ||
    found.end ||
    !(["year", "month", "day"] as const).every((part) => found.start.isCertain(part))
  )
    return undefined;
  const time = found.start.date();
  if (!found.start.isCertain("hour")) time.setUTCHours(0, 0, 0, 0);
  return time.toISOString();
}

/** A time with no zone is UTC, so that a file reads the same everywhere. */
export function readTime(given: string, place: Place): string {
  if (Time.safeParse(given).success) return new Date(given).toISOString();
  const text = given.replace(/\s+/g, " ");
  const [monthFirst, dayFirst] = HAS_YEAR.test(text) ? [parseWhole(en.casual, text), parseWhole(en.GB, text)] : [];
  if (monthFirst && monthFirst === dayFirst) return monthFirst;
  const either = monthFirst && dayFirst ? `: it could be ${monthFirst.slice(0, 10)} or ${dayFirst.slice(0, 10)}` : "";
  throw badLine(place, `${quote(given)} is not a clear date${either}.`, "Write it as 2026-12-01 or 1 Dec 2026.");
}
