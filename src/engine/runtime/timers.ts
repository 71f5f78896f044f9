import type { Limits } from "../../protocol/limits.ts";
import { Hook } from "../hooks.ts";
import type { TimerKind } from "../schema/working-tables.ts";
import { timerKey } from "../schema/working-tables.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Job } from "./job.ts";

export type TimerHandlers = Partial<
  Record<TimerKind, (tx: Transaction, subject: string, limits: Limits) => Promise<void>>
>;

export const TIMER_HANDLERS = new Hook<TimerHandlers>();

/** How many timers one group of writes fires, so that thousands that fall due together keep no request waiting. */
const TIMERS_IN_A_GROUP = 100;

/**
 * Runs the handlers of the timers that are due, earliest first. Every group of writes does this first. It may leave some
 * to the next group, but never one that is due at time 0: those take rights away, and must come before any write.
 */
export async function fireTimers(tx: Transaction, limits: Limits): Promise<void> {
  const timers = tx.rows("timers");
  const first = await timers.find("dueBy", tx.nowMs, TIMERS_IN_A_GROUP);
  const due = first[TIMERS_IN_A_GROUP - 1]?.due_ms === 0 ? await timers.find("dueBy", 0) : first;
  for (const { kind, subject } of due) {
    // An earlier timer's handler may have cleared this one, for example by answering its Ask.
    if (!(await timers.get(timerKey(kind, subject)))) continue;
    timers.delete(timerKey(kind, subject));
    for (const handlers of tx.hooks.of(TIMER_HANDLERS)) await handlers[kind]?.(tx, subject, limits);
    // One of these updates hundreds of Asks.
    if (kind === "dependents") return;
  }
}

export const timersJob: Job = {
  name: "timers",
  urgency: "first",
  topics: ["timers"],
  undone: "timers",
  // Every claim sets a timer, and few are due within a second, so this job can wait for several commits.
  gather: { quietMs: 100, longestMs: 100 },
  async run(engine, repo) {
    const earliest = async (): Promise<number | undefined> =>
      (await engine.store.read(repo, (state) => state.rows("timers").find("earliest")))[0]?.due_ms;
    const nowMs = engine.clock();
    for (;;) {
      const dueMs = await earliest();
      if (dueMs === undefined || dueMs > nowMs || engine.closing.aborted) return dueMs;
      await engine.store.write(repo, async () => {});
    }
  },
};
