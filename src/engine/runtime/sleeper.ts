import { unavailable } from "../../protocol/refusal.ts";
import type { Call } from "./call.ts";
import { perEngine } from "./engine.ts";
import type { TurnQueue } from "./turn-queue.ts";

/**
 * A host aborts a wait with this reason if it will run the call again later. The wait then throws it, and so has no result
 * for the call's idempotency key to keep.
 */
export const SET_ASIDE = new Error("The wait was set aside.");

/** Adding or removing an AbortSignal listener takes linear time, so all of an engine's sleepers share one listener. */
const sleepersOf = perEngine(({ closing }) => {
  const sleepers = new Set<Sleeper>();
  closing.addEventListener("abort", () => {
    for (const sleeper of sleepers) sleeper.handleEvent();
  });
  return sleepers;
});

function timeOut(sleeper: Sleeper): void {
  sleeper.handleEvent();
}

/**
 * Sleeps until it is notified. The wait ends on a timeout, when the caller aborts, or when the engine closes. There may
 * be tens of thousands of these, so one holds no closures of its own.
 */
export class Sleeper<C extends Pick<Call, "engine" | "signal"> = Pick<Call, "engine" | "signal">> {
  readonly call: C;
  readonly #wakeQueue: TurnQueue | undefined;
  readonly #timer: ReturnType<typeof setTimeout>;
  #wake: (() => void) | undefined;
  #isOver: boolean;
  /** Whether a notification has arrived since `sleep` last returned. */
  isNotified = false;

  constructor(call: C, seconds: number, wakeQueue?: TurnQueue) {
    const { engine, signal } = call;
    this.call = call;
    this.#wakeQueue = wakeQueue;
    this.#timer = setTimeout(timeOut, seconds * 1000, this);
    this.#isOver = !!signal?.aborted || engine.closing.aborted;
    sleepersOf(engine).add(this);
    signal?.addEventListener("abort", this);
  }

  notify(): void {
    this.isNotified = true;
    this.wake();
  }

  /** Ends the wait. The name is the one by which a signal calls a listener that is an object. */
  handleEvent(): void {
    this.#isOver = true;
    this.wake();
  }

  /** Releases the timer and the listeners. Call it once the sleeper is no longer needed. */
  end(): void {
    clearTimeout(this.#timer);
    sleepersOf(this.call.engine).delete(this);
    this.call.signal?.removeEventListener("abort", this);
  }

  /** Returns true when notified, and false when the wait has ended. */
  async sleep(): Promise<boolean> {
    for (;;) {
      if (this.call.engine.closing.aborted) throw unavailable("stopping", "zz is stopping.", "Try again in a moment.");
      if (this.call.signal?.reason === SET_ASIDE) throw SET_ASIDE;
      if (this.#isOver) return false;
      const checking = this.check();
      if (checking) await checking;
      else if (this.isNotified) break;
      else await this.#untilWoken();
    }
    this.isNotified = false;
    return true;
  }

  /** Runs before and after each sleep, and may refuse the call. Returns undefined if there is nothing to check. */
  protected check(): Promise<void> | undefined {
    return undefined;
  }

  protected wake(): void {
    const wake = this.#wake;
    this.#wake = undefined;
    if (wake && this.#wakeQueue) this.#wakeQueue.run(wake);
    else wake?.();
  }

  #untilWoken(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }
}
