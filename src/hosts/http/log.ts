export const LEVELS = ["debug", "info", "warn", "error", "silent"];

const TOKEN = /zz_[0-9a-f]{16,}/gi;
const URL_CREDENTIALS = /:\/\/[^\s/"\\]+@/g;

type Write = (fields: object, message: string) => void;

/** The part of pino that the server uses. */
export interface Log {
  error: Write;
  warn?: Write;
  info?: Write;
  debug?: Write;
}

/** An error's other fields can hold a statement's values, or a connection's settings. */
export function plainError(error: unknown): object {
  if (!(error instanceof Error)) return { message: String(error) };
  return { type: error.name, code: (error as { code?: unknown }).code, message: error.message, stack: error.stack };
}

/** Callers never pass headers, queries, bodies or results. This masks a token or a URL's password that slips through. */
export function masked(lines: string): string {
  return lines.replace(TOKEN, "zz_***").replace(URL_CREDENTIALS, "://***@");
}
