// Finds when a limit ends, for the tools and providers that give that time only in a message.

const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1_000, ms: 1 };

/** Anthropic's API: "You will regain access on 2027-01-01 at 00:00 UTC." */
function fromUtcDate(message: string): number | undefined {
  const [, day, time] = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/.exec(message) ?? [];
  return day ? Date.parse(`${day}T${time}Z`) : undefined;
}

/** Codex, in local time: "try again at 11:11 PM" for today, and "try again at Jan 2nd, 2027 11:11 PM" for a later day. */
function fromLocalTime(message: string): number | undefined {
  const [, day, year, time] = /try again at (?:(\w{3} \d\d?)\w\w, (\d{4}) )?(\d\d?:\d\d [AP]M)/i.exec(message) ?? [];
  if (!time) return undefined;
  // The seconds are left out, so the limit may last to the end of that minute.
  return Date.parse(`${day ? `${day} ${year}` : new Date().toDateString()} ${time}`) + 60_000;
}

/** Gemini CLI and pi: "Suggested retry after 7200s", "reset after 2h3m4s" and "Try again in ~120 min". */
function fromDuration(message: string): number | undefined {
  const [, duration] =
    /(?:retry|resets?|try again) (?:after|in) ~?((?:[\d.]{1,20} ?[a-z]{1,7} ?){1,4})/i.exec(message) ?? [];
  if (!duration) return undefined;
  const parts = [...duration.matchAll(/([\d.]+) ?(ms|[dhms])/g)];
  return Date.now() + parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0);
}

/** Undefined unless `ms` is a time that is still to come. */
export function futureTime(ms: number | undefined): Date | undefined {
  const time = new Date(ms ?? Number.NaN);
  return time.getTime() > Date.now() ? time : undefined;
}

export function resetTimeIn(message: string): Date | undefined {
  return futureTime(fromUtcDate(message) ?? fromLocalTime(message) ?? fromDuration(message));
}
