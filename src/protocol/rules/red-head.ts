import { type CheckFailure, concernsAny, type Suite } from "../nouns/checks.ts";
import { checksAt, type Trial, trialOf } from "./trial.ts";

const LONGEST_PAUSE_SECONDS = 900;

/**
 * The state kept while the head itself fails the checks. No change is blamed for that. The queue looks for a change
 * that makes the head pass. It also retries the head from time to time, since the cause may be outside the repo.
 */
export interface RedHead {
  head: string;
  suite: Suite;
  /** One for each check that is known to fail. Never empty. */
  failures: CheckFailure[];
  /** The checks to run when the head is tried again: those that fail, and those that ran before them. */
  checks: string[];
  /** The `submit_changeset` Asks that have failed on it in a batch, and by themselves. */
  together: string[];
  alone: string[];
  /** How many times the head has been tried again, and when it next is. */
  retries: number;
  retryAtMs: number;
}

/** The current time, and the length of the first pause between retries. */
export interface RetryTiming {
  nowMs: number;
  pauseSeconds: number;
}

function nextTry(retries: number, { nowMs, pauseSeconds }: RetryTiming): Pick<RedHead, "retries" | "retryAtMs"> {
  const seconds = Math.min(pauseSeconds * 2 ** retries, Math.max(LONGEST_PAUSE_SECONDS, pauseSeconds));
  return { retries, retryAtMs: nowMs + seconds * 1_000 };
}

function withFailure(failures: readonly CheckFailure[], failure: CheckFailure): CheckFailure[] {
  return [...failures.filter(({ check }) => check !== failure.check), failure];
}

/** The red head after a trial that has just found it red, or whose changes did not make it pass. */
export function afterRedTrial(
  trial: Trial,
  found: CheckFailure | undefined,
  before: RedHead | undefined,
  pacing: RetryTiming,
): RedHead {
  const head = trial.head as string;
  // Several runners may find the head red before any of them has run all the changes together.
  const steps = found && trial.isShared ? trial.merged.slice(0, 1) : [...trial.merged, ...trial.unmerged];
  const tried = steps.map(({ submit }) => submit);
  const { together = [], alone = [], failures = [], checks = [] } = before ?? {};
  // A trial that finds the head red has already tested its first change alone.
  const testedAlone = found || tried.length === 1 ? tried.slice(0, 1) : [];
  return {
    // The pause is counted from the end of the last run, so that slow checks don't run back to back for ever.
    ...nextTry(before?.retries ?? 0, pacing),
    head,
    suite: trial.suite,
    failures: found ? withFailure(failures, found) : failures,
    checks: found ? [...new Set([...checks, ...checksAt(trial, head).map(({ name }) => name)])] : checks,
    together: [...new Set([...together, ...tried])],
    alone: [...new Set([...alone, ...testedAlone])],
  };
}

/** A trial of no changes, which only runs the head's failing checks again. */
export function retryOf({ head, suite, checks }: RedHead): Trial {
  return { ...trialOf({ head, suite, merged: [], unmerged: [] }), retried: checks };
}

/** The red head after it was tried again. Undefined if it passed. */
export function afterRetry(red: RedHead, { runs }: Trial, pacing: RetryTiming): RedHead | undefined {
  const { failure, passed = [] } = runs.at(-1) ?? {};
  if (!failure) return undefined;
  return {
    ...red,
    ...nextTry(red.retries + 1, pacing),
    failures: withFailure(
      red.failures.filter(({ check }) => !passed.includes(check)),
      failure,
    ),
    // A real fix may have failed only because of an outage. So let the batch run again, and also one change by itself.
    together: [],
    alone: red.alone.slice(1),
  };
}

/**
 * Returns the red head after a change has landed and passed the checks in `applied`. Other failing checks are assumed
 * to fail still.
 */
export function afterHeadMoved(red: RedHead, head: string, applied: readonly string[]): RedHead | undefined {
  const failures = red.failures.filter((failure) => !concernsAny(failure, red.suite, applied));
  if (failures.length === 0) return undefined;
  // The changes that waited for a check which now passes must be tried again.
  const forgotten = failures.length < red.failures.length && { together: [], alone: [] };
  return { ...red, head, failures, ...forgotten };
}

/**
 * Chooses what to test next on a red head. If anything new is queued, it tests the whole batch, since a fix may need
 * several changes. Otherwise it tests each change alone, since a bad change may hide a fix. The newest goes first, as
 * the likeliest fix.
 */
export function nextOnRedHead(red: RedHead, queued: readonly string[], most: number): string[] {
  const batch = queued.slice(0, most);
  const [together, alone] = [new Set(red.together), new Set(red.alone)];
  if (batch.some((submit) => !together.has(submit))) return batch;
  const untried = queued.findLast((submit) => !alone.has(submit));
  return untried ? [untried] : [];
}
