import type { Client } from "../client/client.ts";
import type { ClaimRef } from "./lease.ts";

const LOG_FLUSH_MS = 250;
const MAX_UNSENT_CHARS = 200_000;

export interface RunLog {
  write(text: string): void;
  /** Writes a line of zz's own, in brackets. */
  logNote(text: string): void;
  /** Sends what is left. */
  flush(): Promise<void>;
}

/** Sends an agent's output in order, a few times a second at most. A log that can't be sent never fails the run. */
export function openRunLog(client: Client, ref: ClaimRef, folder: string): RunLog {
  let unsent = "";
  let skipped = 0;
  let isMidLine = false;
  let timer: NodeJS.Timeout | undefined;
  const append = (text: string): Promise<unknown> =>
    client.call("ask_log_append", { ...ref, text, folder }).catch(() => {});
  // Send an empty chunk first, so that the run's folder is recorded even if it prints nothing.
  let sending = append("");

  async function send(): Promise<void> {
    const text = (skipped > 0 ? `\n[${skipped} characters skipped]\n` : "") + unsent;
    unsent = "";
    skipped = 0;
    timer = undefined;
    if (text !== "") await append(text);
  }

  async function flush(): Promise<void> {
    clearTimeout(timer);
    sending = sending.then(send);
    await sending;
  }

  function write(text: string): void {
    if (text !== "") isMidLine = !text.endsWith("\n");
    skipped += Math.max(0, unsent.length + text.length - MAX_UNSENT_CHARS);
    unsent = (unsent + text).slice(-MAX_UNSENT_CHARS);
    timer ??= setTimeout(flush, LOG_FLUSH_MS);
  }

  return { write, logNote: (text) => write(`${isMidLine ? "\n" : ""}[${text}]\n`), flush };
}
