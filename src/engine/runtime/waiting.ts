import type { Refusal } from "../../protocol/refusal.ts";
import { laneStopped } from "../../protocol/rules/holds.ts";
import type { Change } from "../ports/storage.ts";
import type { Waiter, WaitingCall } from "./access-changes.ts";
import type { Call } from "./call.ts";
import { RepoWaiters } from "./repo-waiters.ts";
import { Sleeper } from "./sleeper.ts";

export interface Awaited {
  /** The topics of the commits that notify the sleeper. */
  topics: readonly string[];
  /** The wait is refused if this Lane is stopped, or becomes so. */
  lane?: string;
}

/** A sleeper in a repo. Its sleep is refused as soon as its caller is stopped, or loses its Role or its token. */
export class RepoSleeper extends Sleeper<WaitingCall> implements Waiter {
  readonly waiters: RepoWaiters;
  readonly lane: string | undefined;
  readonly #topics: readonly string[];
  #refusal: { why: (subject: string) => Refusal; subject: string } | undefined;
  #mustBeAdmitted: boolean;

  constructor(call: WaitingCall, seconds: number, { topics, lane }: Awaited) {
    const waiters = RepoWaiters.of(call.engine, call.repo);
    super(call, seconds, waiters.wakeQueue);
    this.waiters = waiters;
    this.lane = lane;
    this.#topics = topics;
    // The Lane may have been stopped before this sleeper could hear of it.
    this.#mustBeAdmitted = lane !== undefined;
    waiters.add(this);
    waiters.listen(topics, this);
  }

  refuse(why: (subject: string) => Refusal, subject: string): void {
    this.#refusal ??= { why, subject };
    this.wake();
  }

  admitAgain(): void {
    this.#mustBeAdmitted = true;
    this.wake();
  }

  override end(): void {
    super.end();
    this.waiters.stopListening(this.#topics, this);
    this.waiters.remove(this);
  }

  protected override check(): Promise<void> | undefined {
    if (this.#refusal) throw this.#refusal.why(this.#refusal.subject);
    if (!this.#mustBeAdmitted) return undefined;
    this.#mustBeAdmitted = false;
    // Every read admits its caller first.
    return this.call.read(async (state) => {
      const frozen = this.lane === undefined ? undefined : (await state.lanes.get(this.lane))?.frozen;
      if (frozen?.status === "stopped") throw laneStopped(frozen.by);
    });
  }
}

/** Whether a commit may matter to someone who follows these topics. A change of rules, or the repo's deletion, does. */
export function concerns(change: Change | undefined, topics: readonly string[]): boolean {
  return !change || [...topics, "rules", "deleted"].some((topic) => change.topics.has(topic));
}

async function lookUntilFound<T>(
  sleeper: Sleeper,
  look: () => Promise<T>,
  isFound: (result: T) => boolean,
): Promise<T> {
  try {
    for (;;) {
      const result = await look();
      if (isFound(result) || !(await sleeper.sleep())) return result;
    }
  } finally {
    sleeper.end();
  }
}

/**
 * Retries `look` after each commit that is awaited, until `isFound` accepts its result or the time is up. A lone topic
 * stands for itself and any change of the rules.
 */
export async function waitFor<T>(
  call: WaitingCall,
  awaited: string | Awaited,
  seconds: number,
  look: () => Promise<T>,
  isFound: (result: T) => boolean,
): Promise<T> {
  if (seconds === 0) return look();
  await call.engine.scheduler.start();
  const sleeper = new RepoSleeper(
    call,
    seconds,
    typeof awaited === "string" ? { topics: [awaited, "rules"] } : awaited,
  );
  return lookUntilFound(sleeper, look, isFound);
}

/** Retries `look` on each notification. `listen` returns an unsubscribe function. */
export async function waitUntil<T>(
  call: Pick<Call, "engine" | "signal">,
  listen: (notify: () => void) => () => void,
  seconds: number,
  look: () => Promise<T>,
  isFound: (result: T) => boolean,
): Promise<T> {
  await call.engine.scheduler.start();
  const sleeper = new Sleeper(call, seconds);
  const unsubscribe = listen(() => sleeper.notify());
  return lookUntilFound(sleeper, look, isFound).finally(unsubscribe);
}
