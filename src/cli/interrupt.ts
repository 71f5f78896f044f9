import { Refusal } from "../protocol/refusal.ts";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

let interrupted = false;

export function wasInterrupted(): boolean {
  return interrupted;
}

/** Runs `work` with a signal that Ctrl-C aborts, so that it can tidy up. A second Ctrl-C ends the process. */
export async function interruptible<T>(
  work: (signal: AbortSignal) => Promise<T>,
  hint = "Run the command again to finish.",
): Promise<T> {
  const controller = new AbortController();
  const abort = (): void => controller.abort(new Refusal("unavailable", "interrupted", "Interrupted.", hint));
  for (const name of SIGNALS) process.once(name, abort);
  try {
    return await work(controller.signal);
  } catch (error) {
    throw controller.signal.aborted ? controller.signal.reason : error;
  } finally {
    interrupted ||= controller.signal.aborted;
    for (const name of SIGNALS) process.off(name, abort);
  }
}

/** Runs work that is meant to continue until Ctrl-C, so the interruption is not reported as a failure. */
export function untilInterrupted(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  return interruptible((signal) =>
    work(signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    }),
  );
}
