import type { DurableObjectStorage } from "@cloudflare/workers-types";
import type { Database } from "../../adapters/sql/database.ts";
import type { Alarm } from "../../engine/ports.ts";

/** A timer is quicker than the object's alarm, and is not billed. But the object can't hibernate while one is set. */
const LONGEST_TIMER_MS = 5_000;
/** If the object dies with a timer set or a job running, its alarm starts it again after this long. */
const RESTART_MS = 10_000;
/** Further off than any time that matters, and one that an alarm can be set for. */
const LONGEST_SLEEP_MS = 365 * 86_400_000;

/** The scheduler's alarm, in a Durable Object. */
export class ObjectAlarm implements Alarm {
  readonly #storage: DurableObjectStorage;
  readonly #database: Database;
  readonly #ring: () => void;
  #timer: { atMs: number; id: ReturnType<typeof setTimeout> } | undefined;
  #storedMs = Infinity;

  /** `ring` is for the timer. The object's own `alarm` handler must call `began` and `ended`. */
  constructor(storage: DurableObjectStorage, database: Database, ring: () => void) {
    this.#storage = storage;
    this.#database = database;
    this.#ring = ring;
  }

  set(atMs: number): void {
    const nowMs = Date.now();
    const isSoon = atMs <= nowMs + LONGEST_TIMER_MS;
    if (isSoon) this.#setTimer(Math.max(atMs, nowMs), nowMs);
    const wakeMs = isSoon ? nowMs + RESTART_MS : atMs;
    if (wakeMs < this.#storedMs) void this.#store(wakeMs);
  }

  began(): void {
    this.#storedMs = Infinity;
  }

  /** Replaces whatever was stored meanwhile. Otherwise an object that the alarm has woken would set it again, for ever. */
  ended(nextMs: number): Promise<void> {
    const wakeMs = this.#timer ? Math.min(nextMs, Date.now() + RESTART_MS) : nextMs;
    return this.#store(wakeMs);
  }

  #setTimer(atMs: number, nowMs: number): void {
    if (this.#timer && this.#timer.atMs <= atMs) return;
    clearTimeout(this.#timer?.id);
    const goOff = (): void => {
      this.#timer = undefined;
      this.#ring();
    };
    this.#timer = { atMs, id: setTimeout(goOff, atMs - nowMs) };
  }

  #store(atMs: number): Promise<void> {
    this.#storedMs = atMs;
    // Inside another's transaction, it would be undone along with that.
    return this.#database.readLatest(() =>
      atMs === Infinity
        ? this.#storage.deleteAlarm()
        : this.#storage.setAlarm(Math.min(atMs, Date.now() + LONGEST_SLEEP_MS)),
    );
  }
}
