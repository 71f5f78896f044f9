/** Failures on this many different tasks in a row are taken for an outage. */
const STREAK_TASKS = 3;
const MAX_STREAK_RUNS = 1_000;
const MAX_REMEMBERED_TASKS = 10_000;
const LONGEST_PAUSE_SECONDS = 1_800;

/**
 * The most pauses in a row before a worker with `--until-idle` gives up. A reported rate limit gets more, since it may
 * last hours.
 */
const MAX_PAUSES = { streak: 5, limit: 20 };
/** The longest that such a worker waits for a limit's reset time. It is about the total of 20 pauses. */
const LONGEST_BOUNDED_WAIT_SECONDS = 7 * 3_600;
/** No limit lasts longer than a month, so a later reset time is a mistake. */
const LONGEST_WAIT_SECONDS = 32 * 86_400;

/**
 * After this many pauses in a row, a task that still fails is blamed, and no longer the outage. A worker without
 * `--until-idle` waits longer.
 */
const PAUSES_BEFORE_BLAME = { bounded: MAX_PAUSES.streak, unbounded: 8 };

export interface FailedClaim {
  ask: string;
  claim: string;
  task: string;
}

export interface Trip {
  reason: string;
  /** Undefined if the worker should give up. */
  seconds: number | undefined;
  /** The failed runs that are now attributed to the outage, so that their attempts are refunded. */
  excused: FailedClaim[];
}

/** A circuit breaker. It distinguishes a provider's outage from tasks that fail, and decides how long to pause. */
export interface Breaker {
  /** Above zero during a pause. */
  secondsLeft(): number;
  /** Records a finished run, which shows that the provider is up. */
  succeeded(): void;
  failed(run: FailedClaim): Trip | undefined;
  /** Records that the agent reported a limit. Returns undefined if the current pause is already long enough. */
  limited(reason: string, resetsAt?: Date): Trip | undefined;
}

export function createBreaker({ firstSeconds, bounded }: { firstSeconds: number; bounded: boolean }): Breaker {
  let streak: FailedClaim[] = [];
  let pauses = { streak: 0, limit: 0 };
  let untilMs = 0;
  let successes = 0;
  /** For each task whose failure was attributed to an outage, the value of `successes` when that first happened. */
  const excusedAt = new Map<string, number>();
  const secondsLeft = (): number => Math.max(0, untilMs - Date.now()) / 1_000;

  function pause(cause: keyof typeof pauses, atLeastSeconds = 0): number | undefined {
    if (bounded && (pauses[cause] >= MAX_PAUSES[cause] || atLeastSeconds > LONGEST_BOUNDED_WAIT_SECONDS))
      return undefined;
    const longest = Math.max(firstSeconds, LONGEST_PAUSE_SECONDS);
    const doubled = Math.min(firstSeconds * 2 ** (pauses.streak + pauses.limit), longest);
    const seconds = Math.max(doubled, atLeastSeconds);
    pauses[cause]++;
    untilMs = Date.now() + seconds * 1_000;
    return seconds;
  }

  /**
   * Whether a task that was excused before is itself at fault: other tasks have succeeded since, or pausing has not
   * helped.
   */
  function isToBlame(task: string): boolean {
    const since = excusedAt.get(task);
    if (since === undefined) return false;
    return successes > since || pauses.streak >= PAUSES_BEFORE_BLAME[bounded ? "bounded" : "unbounded"];
  }

  function excuse(runs: FailedClaim[]): FailedClaim[] {
    for (const { task } of runs) if (!excusedAt.has(task)) excusedAt.set(task, successes);
    // The oldest are forgotten first.
    for (const task of excusedAt.keys()) {
      if (excusedAt.size <= MAX_REMEMBERED_TASKS) break;
      excusedAt.delete(task);
    }
    return runs;
  }

  return {
    secondsLeft,
    succeeded() {
      successes++;
      streak = [];
      pauses = { streak: 0, limit: 0 };
    },
    failed(run) {
      const left = secondsLeft();
      if (left > 0) return { reason: "Another run failed during the pause.", seconds: left, excused: excuse([run]) };
      if (isToBlame(run.task)) return undefined;
      streak = [...streak, run].slice(-MAX_STREAK_RUNS);
      if (new Set(streak.map(({ task }) => task)).size < STREAK_TASKS) return undefined;
      const reason = `The agent failed on ${STREAK_TASKS} different tasks in a row.`;
      const seconds = pause("streak");
      const runs = streak.splice(0);
      // When the worker gives up, don't refund these attempts. Otherwise a worker that starts each night would retry
      // the same failing tasks for ever.
      return { reason, seconds, excused: seconds === undefined ? [] : excuse(runs) };
    },
    limited(reason, resetsAt) {
      const left = secondsLeft();
      if (!resetsAt) return left > 0 ? undefined : { reason, seconds: pause("limit"), excused: [] };
      if (left > 0 && resetsAt.getTime() <= untilMs) return undefined;
      const wait = Math.min(Math.ceil((resetsAt.getTime() - Date.now()) / 1_000), LONGEST_WAIT_SECONDS);
      const time = resetsAt.toISOString().slice(0, 16).replace("T", " ");
      return { reason: `${reason} The limit resets at ${time} UTC.`, seconds: pause("limit", wait), excused: [] };
    },
  };
}
