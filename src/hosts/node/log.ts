import type { Writable } from "node:stream";
import pino from "pino";
import { malformed } from "../../protocol/refusal.ts";
import { LEVELS, type Log, masked, plainError } from "../http/log.ts";

/** Past this, lines are dropped: a reader that has stalled must not stall the server, or fill its memory. */
const MAX_UNREAD_BYTES = 4 * 1024 * 1024;

/** Logs one JSON object a line. */
export function createLog({ level = "info", to }: { level?: string; to: Writable }): Required<Log> {
  if (!LEVELS.includes(level))
    throw malformed("bad_log_level", `ZZ_LOG_LEVEL must be one of ${LEVELS.join(", ")}.`, "Correct it, or unset it.");
  let batch = "";
  function flush(): void {
    if (to.writableLength < MAX_UNREAD_BYTES) to.write(masked(batch));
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
