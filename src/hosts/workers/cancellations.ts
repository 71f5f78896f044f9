import { unavailable } from "../../protocol/refusal.ts";

/** The calls that wait in an object, by the ids that their callers gave them. */
export class Cancellations {
  readonly #running = new Map<string, AbortController>();

  async run<T>(id: string | undefined, work: (signal: AbortSignal | undefined) => Promise<T>): Promise<T> {
    if (id === undefined) return work(undefined);
    const controller = new AbortController();
    this.#running.set(id, controller);
    return work(controller.signal).finally(() => this.#running.delete(id));
  }

  async cancel(id: string): Promise<void> {
    this.#running.get(id)?.abort(unavailable("disconnected", "The caller has gone.", "Send the request again."));
  }
}

/** The caller's side: makes a call under a new id, and cancels it if `signal` aborts. */
export async function cancelling<T>(
  object: { cancel(id: string): Promise<void> },
  signal: AbortSignal,
  call: (id: string) => Promise<T>,
): Promise<T> {
  const id = crypto.randomUUID();
  // If this is lost, the wait ends when its time is up.
  const cancel = (): void => void object.cancel(id).catch(() => {});
  signal.addEventListener("abort", cancel);
  return call(id).finally(() => signal.removeEventListener("abort", cancel));
}
