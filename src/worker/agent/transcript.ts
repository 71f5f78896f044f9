import type { Reader, Reading } from "./events/reader.ts";
import type { Failure } from "./provider-failure.ts";

/** A longer line is dropped. It would be a tool's output, which the log leaves out anyway. */
const MAX_LINE_CHARACTERS = 16 * 1024 * 1024;
const STDERR_TAIL_CHARACTERS = 4_000;
const MAX_DENIED = 1_000;

/** A summary of an agent's output. */
export interface Findings {
  /** Undefined unless it is above zero: tools give zero for a model whose price they don't know. */
  usd: number | undefined;
  /** The last model that it named. */
  model: string | undefined;
  failure: Failure | undefined;
  /** The calls that the tool refused to make, each once. */
  denied: string[];
  /** Whether it was still trying to get an answer from its provider. */
  wasRetrying: boolean;
}

export interface Transcript {
  write(text: string, stream: "stdout" | "stderr"): void;
  end(exitCode: number | null): Findings;
}

interface Listeners {
  log(text: string): void;
  /** Called when the tool starts to retry, and when it stops. */
  onRetrying(isRetrying: boolean): void;
}

/** Returns a function that takes text in pieces, and calls `onLine` for each line that is complete. */
function splitLines(onLine: (line: string) => void): (text: string) => void {
  let partial = "";
  return (text) => {
    const [first = "", ...rest] = text.split("\n");
    if (partial.length < MAX_LINE_CHARACTERS) partial += first;
    for (const next of rest) {
      if (partial !== "" && partial.length < MAX_LINE_CHARACTERS) onLine(partial);
      partial = next;
    }
  };
}

/** Turns a preset's output into a readable log, and collects its cost, failure and denied calls. */
export function openTranscript(reader: Reader, { log, onRetrying }: Listeners): Transcript {
  const denied = new Set<string>();
  let usd = 0;
  let model: string | undefined;
  let failure: Failure | undefined;
  let isRetrying = false;
  let isMidLine = false;
  let stderr = "";

  function logLine(line: string): void {
    if (line === "") return;
    log(`${isMidLine ? "\n" : ""}${line}\n`);
    isMidLine = false;
  }

  function take(reading: Reading): void {
    usd = Math.max(usd + (reading.usd ?? 0), reading.totalUsd ?? 0);
    model = reading.model || model;
    if (reading.piece) {
      log(reading.piece);
      isMidLine = !reading.piece.endsWith("\n");
    }
    for (const line of reading.lines ?? []) logLine(line);
    for (const call of reading.denied ?? []) {
      if (denied.has(call) || denied.size >= MAX_DENIED) continue;
      denied.add(call);
      logLine(`Denied: ${call}`);
    }
    if (reading.retrying) logLine(`Trying again after: ${reading.retrying}`);
    if (reading.failure) logLine(`Error: ${reading.failure.message}`);
    if (reading.failure !== undefined) failure = reading.failure ?? undefined;

    const retries = reading.retrying !== undefined || (isRetrying && reading.failure === undefined);
    if (retries !== isRetrying) onRetrying(retries);
    isRetrying = retries;
  }

  const streams = {
    stdout: splitLines((line) => {
      let event: unknown;
      try {
        event = JSON.parse(line);
      } catch {
        return logLine(line);
      }
      take(reader.event(event));
    }),
    stderr: splitLines((line) => {
      stderr = `${stderr}${line}\n`.slice(-STDERR_TAIL_CHARACTERS);
      take({ lines: [line], ...reader.diagnostic?.(line) });
    }),
  };

  return {
    write: (text, stream) => streams[stream](text),
    end(exitCode) {
      streams.stdout("\n");
      streams.stderr("\n");
      if (isMidLine) log("\n");
      return {
        usd: usd > 0 ? usd : undefined,
        model,
        failure: exitCode && reader.exit ? reader.exit(exitCode, failure, stderr.trim()) : failure,
        denied: [...denied],
        wasRetrying: isRetrying,
      };
    },
  };
}
