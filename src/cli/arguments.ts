import { InvalidArgumentError } from "commander";
import { Time } from "../protocol/names.ts";
import { SINCE_FORMS, Since } from "../protocol/since.ts";

export function parseInteger(value: string): number {
  if (!/^[+-]?\d{1,15}$/.test(value)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(value);
}

export function parseCount(value: string): number {
  if (!/^[1-9]\d{0,14}$/.test(value)) throw new InvalidArgumentError("It must be a whole number above zero.");
  return Number(value);
}

export function parseAmount(value: string): number {
  if (!/^\d+(?:\.\d+)?$/.test(value)) throw new InvalidArgumentError("It must be a number, such as 12.50.");
  return Number(value);
}

export function parsePositiveAmount(value: string): number {
  const usd = parseAmount(value);
  if (usd > 0) return usd;
  throw new InvalidArgumentError("It must be above zero.");
}

const SECONDS_IN: Record<string, number> = { "": 1, s: 1, m: 60, h: 3_600, d: 86_400 };

/** Parses a duration such as `90`, `90s`, `15m`, `2h` or `30d`, and returns it in seconds. */
export function parseDuration(value: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)([smhd]?)$/.exec(value) ?? [];
  const seconds = Number(amount) * (SECONDS_IN[unit] ?? 1);
  if (!(seconds > 0)) throw new InvalidArgumentError("It must be a time such as 90s, 15m, 2h or 30d.");
  return seconds;
}

/** Parses an RFC 3339 time, or a delay such as `2h`. A bare number could mean either, so it is refused. */
export function parseTime(value: string): string {
  const time = /^[\d.]+[smhd]$/.test(value) ? new Date(Date.now() + parseDuration(value) * 1_000).toJSON() : value;
  if (Time.safeParse(time).success) return time;
  throw new InvalidArgumentError("It must be a time such as 2026-12-01T09:00:00Z, or a delay such as 2h.");
}

export function parseSince(value: string): string {
  if (Since.safeParse(value).success) return value;
  throw new InvalidArgumentError(`It must be ${SINCE_FORMS}.`);
}

export function parseJsonObject(value: string): Record<string, unknown> {
  let parsed: unknown;
  try {
    parsed = JSON.parse(value);
  } catch (error) {
    throw new InvalidArgumentError(`It is not valid JSON: ${(error as Error).message}.`);
  }
  if (typeof parsed !== "object" || parsed === null || Array.isArray(parsed))
    throw new InvalidArgumentError("It must be a JSON object.");
  return parsed as Record<string, unknown>;
}
