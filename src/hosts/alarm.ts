import type { Alarm } from "../engine/ports.ts";

/** An alarm on Node's timers. It never keeps the process alive. */
export function timerAlarm(clock: () => number, closing: AbortSignal, ring: () => void): Alarm {
  let pending: { atMs: number; cancel(): void } | undefined;
  closing.addEventListener("abort", () => pending?.cancel());

  function goOff(): void {
    pending = undefined;
    ring();
  }

  return {
    set(atMs) {
      // Times are kept as the timers count them, so that a clock which is set forward brings the alarm forward too.
      const delayMs = Math.max(atMs - clock(), 0);
      const at = performance.now() + delayMs;
      if (pending && pending.atMs <= at + 1) return;
      pending?.cancel();
      const timer = setTimeout(goOff, Math.ceil(delayMs)).unref();
      pending = { atMs: at, cancel: () => clearTimeout(timer) };
    },
  };
}
