import type { Writable } from "node:stream";
import pino from "pino";
import { malformed } from "../../protocol/refusal.ts";

const LEVELS = ["debug", "info", "warn", "error", "silent"];
/** Past this, lines are dropped: a reader that has stalled must not stall the server, or fill its memory. */
const MAX_UNREAD_BYTES = 4 * 1024 * 1024;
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
function plainError(error: unknown): object {
  if (!(error instanceof Error)) return { message: String(error) };
  return { type: error.name, code: (error as { code?: unknown }).code, message: error.message, stack: error.stack };
}

/**
 * Logs one JSON object a line. Callers never pass headers, queries, bodies or results, and tokens and URL credentials
 * are masked in case one slips through.
 */
export function createLog({ level = "info", to }: { level?: string; to: Writable }): Required<Log> {
  if (!LEVELS.includes(level))
    throw malformed("bad_log_level", `ZZ_LOG_LEVEL must be one of ${LEVELS.join(", ")}.`, "Correct it, or unset it.");
  let batch = "";
  function flush(): void {
    if (to.writableLength < MAX_UNREAD_BYTES)
      to.write(batch.replace(TOKEN, "zz_***").replace(URL_CREDENTIALS, "://***@"));
    batch = "";
  }
  function write(line: string): void {
    // Batch the lines of one turn of the event loop into one write.
    if (batch === "") setImmediate(flush);
    batch += line;
  }
  const formatters = { level: (label: string): object => ({ level: label }) };
  return pino({ level, base: undefined, formatters, serializers: { err: plainError } }, { write });
}
