import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { Database } from "../adapters/sql/database.ts";

// On a small machine, background work takes processor time and the database's lock from requests. So while the serving
// thread is busy, the second thread rests between its steps, unless a request is waiting for its result.

const SAMPLE_MS = 100;
const BUSY_UTILIZATION = 0.5;
/** The second thread still works for a tenth of the time, so that a server which is always busy does not stop it. */
const REST_PER_WORK = 9;
/** More time than this since the last rest was not all work. */
const LONGEST_STEP_MS = 1_000;
const LOOK_EVERY_MS = 25;
/** A write that takes longer than this is waiting for something other than the second thread. */
const LONGEST_GIVING_WAY_MS = 100;

/** The places in the memory that the two threads share. */
const [IS_BUSY, WAITING_REQUESTS, WRITES_BEGUN, WRITES_ENDED] = [0, 1, 2, 3];

/** The serving thread's side. */
export class Load {
  readonly shared: Int32Array = new Int32Array(new SharedArrayBuffer(4 * Int32Array.BYTES_PER_ELEMENT));
  /** With a remote database, a busy server mostly waits for its commits, so their time counts as work. */
  #writingMs = 0;
  #sampler: NodeJS.Timeout | undefined;

  /** The load is sampled only while the second thread has work, so that an idle server sleeps. */
  startSampling(): void {
    if (this.#sampler) return;
    const totals = (): number[] => [performance.now(), performance.eventLoopUtilization().active, this.#writingMs];
    let before = totals();
    let wasBusy = false;
    this.#sampler = setInterval(() => {
      const now = totals();
      const [elapsedMs = 0, ...busyMs] = now.map((total, at) => total - (before[at] as number));
      const utilization = Math.max(...busyMs) / elapsedMs;
      before = now;
      // One quiet sample may be only a wait for git.
      Atomics.store(this.shared, IS_BUSY, Number(wasBusy || utilization > BUSY_UTILIZATION));
      wasBusy = utilization > BUSY_UTILIZATION;
    }, SAMPLE_MS).unref();
  }

  stopSampling(): void {
    clearInterval(this.#sampler);
    this.#sampler = undefined;
    Atomics.store(this.shared, IS_BUSY, 0);
  }

  hurry<T>(result: Promise<T>): Promise<T> {
    Atomics.add(this.shared, WAITING_REQUESTS, 1);
    return result.finally(() => Atomics.sub(this.shared, WAITING_REQUESTS, 1));
  }

  write<T>(transaction: () => Promise<T>): Promise<T> {
    const startMs = performance.now();
    Atomics.add(this.shared, WRITES_BEGUN, 1);
    return transaction().finally(() => {
      Atomics.add(this.shared, WRITES_ENDED, 1);
      this.#writingMs += performance.now() - startMs;
    });
  }
}

/** The second thread's side. */
export class Pacing {
  readonly #shared: Int32Array;
  #restedAtMs = 0;
  #resting: Promise<void> | undefined;

  constructor(shared: Int32Array) {
    this.#shared = shared;
  }

  /** Work awaits this between two of its steps. */
  rest(): Promise<void> {
    this.#resting ??= this.#whileBusy().then(() => {
      this.#restedAtMs = performance.now();
      this.#resting = undefined;
    });
    return this.#resting;
  }

  /**
   * Lets the serving thread's waiting writes go first. SQLite keeps no line for its lock, so a run of transactions here
   * could otherwise keep them out until the last one had ended.
   */
  async write<T>(transaction: () => Promise<T>): Promise<T> {
    const begun = this.#read(WRITES_BEGUN);
    const untilMs = performance.now() + LONGEST_GIVING_WAY_MS;
    // The counts wrap around, and `| 0` makes their difference do the same.
    while (((begun - this.#read(WRITES_ENDED)) | 0) > 0 && performance.now() < untilMs) await sleep(1);
    return transaction();
  }

  async #whileBusy(): Promise<void> {
    const workedMs = Math.min(performance.now() - this.#restedAtMs, LONGEST_STEP_MS);
    const untilMs = performance.now() + workedMs * REST_PER_WORK;
    while (this.#read(IS_BUSY) && !this.#read(WAITING_REQUESTS) && performance.now() < untilMs)
      await sleep(LOOK_EVERY_MS);
  }

  #read(place: number): number {
    return Atomics.load(this.#shared, place);
  }
}

/** The same database, with each write transaction known to one side of the pacing. */
export function writingThrough(side: Load | Pacing, database: Database): Database {
  return { ...database, write: (work, options) => side.write(() => database.write(work, options)) };
}
