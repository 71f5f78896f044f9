import type { Conflict } from "../nouns/changeset.ts";
import { type CheckConditions, type CheckFailure, concernsAny, SETUP, type Suite } from "../nouns/checks.ts";
import type { Check } from "../nouns/policy.ts";
import type { FastPathAnalysis } from "./fast-path.ts";

/** The head counts as red once it has failed this many times in a row. */
const FAILURES_UNTIL_RED = 2;
/** Once a trial has settled this many changes, the older ones count for half in its share of bad changes. */
const CHANGES_REMEMBERED = 400;

/** A Changeset merged onto those before it. With no paths, its change was already there, and `commit` is not its own. */
export interface Merged {
  submit: string;
  changeset: string;
  commit: string;
  paths: string[];
  /** The names of the checks that apply to those paths. */
  checks: string[];
  /** The files in which both sides' additions were kept. */
  structural?: string[];
  /** For a change on the fast path: what analysing it against all that comes before it has found. */
  clearance?: FastPathAnalysis;
}

/**
 * A Changeset that could not be merged. If it has neither `conflicts` nor `waits`, its commit is missing from the repo.
 */
export interface Unmerged {
  submit: string;
  conflicts?: Conflict[];
  /** It is a revert, and one that has to land before it was left out. */
  waits?: true;
}

/** A chain of merged commits on top of `head`. They are stored in git, but are on no branch yet. */
export interface Candidate {
  head: string | null;
  merged: Merged[];
  unmerged: Unmerged[];
  /** What it must pass in order to land. */
  suite: Suite;
}

/** A commit to check, as it is handed to a runner. */
export interface Assignment {
  commit: string;
  /** The newest commit before this one that needs no more checking, or the commit itself if it needs none. */
  base: string | null;
  /** The names of the checks to run. */
  checks: string[];
  /** How many runs of the trial had been reported when this one began. */
  began: number;
}

/** What a runner reported of one commit. */
export interface Run extends Pick<Assignment, "commit" | "began"> {
  /** How many runs of the trial had been reported once this one was. */
  ended: number;
  /** The steps that passed, with `setup` among them. */
  passed: string[];
  failure?: CheckFailure;
  conditions?: CheckConditions;
}

export type FailedRun = Run & { failure: CheckFailure };

export interface Step extends Merged {
  /** It failed on a parent that passed, and the steps after it were merged onto that parent, without it. */
  isSetAside?: true;
}

/** The changes that are being checked, in the order in which they would land, and what runners have found of them. */
export interface Trial extends Candidate {
  merged: Step[];
  /** A conflict may be with a change that has yet to land, so it is reported only once the step `after` has. */
  unmerged: (Unmerged & { after?: string })[];
  /** In the order of their reports. Only those of commits that are still in the trial are kept. */
  runs: Run[];
  /** How many runs have been reported. */
  reports: number;
  /** How many changes have landed or been blamed. They tell how likely the next is to be bad. */
  settled: { good: number; bad: number };
  /** Set once more than one runner has worked on it at the same time. */
  isShared?: true;
  /** For a trial that only tries a red head again: the checks to run. */
  retried?: string[];
}

/** What the queue can do without a runner. */
export type Move =
  | { land: number }
  | { sendBack: Unmerged[] }
  | { blame: Merged; run: FailedRun }
  /** `found` is absent if the head was already known to be red, and the changes did not fix it. */
  | { redHead: { found?: CheckFailure } }
  /** Nothing of the trial is left to land. */
  | { end: true };

export function trialOf({ head, suite, ...changes }: Candidate): Trial {
  const empty = { head, suite, merged: [], unmerged: [], runs: [], reports: 0, settled: { good: 0, bad: 0 } };
  return withChanges(empty, changes);
}

/** Adds changes at the end of a trial. */
export function withChanges(trial: Trial, added: Pick<Candidate, "merged" | "unmerged">): Trial {
  const merged = [...trial.merged, ...added.merged];
  const after = merged.at(-1)?.submit;
  return { ...trial, merged, unmerged: [...trial.unmerged, ...added.unmerged.map((each) => ({ ...each, after }))] };
}

/** The trial with only these steps. It forgets what it knew of the others. */
function withOnly(trial: Trial, merged: Step[]): Trial {
  const commits = new Set([trial.head, ...merged.map(({ commit }) => commit)]);
  const submits = new Set(merged.map(({ submit }) => submit));
  return {
    ...trial,
    merged,
    unmerged: trial.unmerged.filter(({ after }) => after === undefined || submits.has(after)),
    runs: trial.runs.filter(({ commit }) => commits.has(commit)),
  };
}

/** Throws away the step at `index`, and all that come after it. */
export function cutAt(trial: Trial, index: number): Trial {
  return withOnly(trial, trial.merged.slice(0, index));
}

/** Says whether later steps are to stand on the step at `index`, and throws away those that were merged the other way. */
export function withSetAside(trial: Trial, index: number, isSetAside: true | undefined): Trial {
  const before = cutAt(trial, index);
  const merged = [...before.merged, { ...(trial.merged[index] as Step), isSetAside }];
  return withOnly({ ...trial, unmerged: before.unmerged }, merged);
}

/** The steps that stand on the head in one chain: those up to the first that is set aside. */
function firstChain(trial: Trial): Trial {
  const last = trial.merged.findIndex(({ isSetAside }) => isSetAside);
  return last < 0 ? trial : { ...trial, merged: trial.merged.slice(0, last + 1) };
}

/** How many steps of a chain can land now. */
function countLandable({ head, merged, runs }: Trial): number {
  // Changes ahead of the first one that needs a check can land untested.
  const checked = merged.findIndex(({ commit, checks }) => commit !== head && checks.length > 0);
  const passed = new Set(runs.filter(({ failure }) => !failure).map(({ commit }) => commit));
  const lastPassed = merged.findLastIndex(({ commit }) => commit !== head && passed.has(commit));
  return Math.max(checked < 0 ? merged.length : checked, lastPassed + 1);
}

/**
 * Splits a trial into its chains, each as it will be once all that is good before it has landed. So each chain but the
 * last has only a step that is set aside, and its `head` is that step's parent.
 */
export function chainsOf(trial: Trial): Trial[] {
  const chains: Trial[] = [];
  for (let rest = trial; ; ) {
    const chain = firstChain(rest);
    const count = countLandable(chain);
    if (count > 0) {
      rest = { ...rest, head: (chain.merged[count - 1] as Step).commit, merged: rest.merged.slice(count) };
      continue;
    }
    chains.push(chain);
    if (!chain.merged.at(-1)?.isSetAside) return chains;
    rest = { ...rest, merged: rest.merged.slice(chain.merged.length) };
  }
}

/** The names of the checks that apply to a commit: those of its own change, and of each before it in the chain. */
function namesAt({ merged }: Trial, commit: string): string[] {
  const steps = merged.slice(0, merged.findLastIndex((step) => step.commit === commit) + 1);
  return [...new Set(steps.flatMap(({ checks }) => checks))];
}

/** Returns a commit's failed runs. It ignores failures of checks that applied only to changes before the chain. */
function failuresOf(chain: Trial, commit: string): FailedRun[] {
  const failed = chain.runs.filter((run): run is FailedRun => run.commit === commit && run.failure !== undefined);
  return failed.filter(({ failure }) => concernsAny(failure, chain.suite, namesAt(chain, commit)));
}

/** The index of the first step whose commit has failed, or -1. */
export function firstFailedIn(chain: Trial): number {
  return chain.merged.findIndex(({ commit }) => failuresOf(chain, commit).length > 0);
}

/** Whether the head fails a check that applies to a commit. A failure there says nothing about where the fault is. */
export function needsFix(chain: Trial, commit: string, red: readonly CheckFailure[]): boolean {
  return red.some((failure) => concernsAny(failure, chain.suite, namesAt(chain, commit)));
}

/**
 * Returns the checks to run on a commit. For the head, those are the first change's checks, up to the one that failed.
 */
export function checksAt(chain: Trial, commit: string): Check[] {
  const named = (names: string[]): Check[] => chain.suite.checks.filter(({ name }) => names.includes(name));
  const [first] = chain.merged;
  if (!first) return named(chain.retried ?? []);
  if (commit !== chain.head) return named(namesAt(chain, commit));
  const checks = named(first.checks);
  const failed = failuresOf(chain, first.commit).at(-1)?.failure.check;
  const last = checks.findIndex(({ name }) => name === failed);
  return last < 0 ? checks : checks.slice(0, last + 1);
}

export function withRun(
  trial: Trial,
  { commit, checks, began }: Assignment,
  failure?: CheckFailure,
  conditions?: CheckConditions,
): Trial {
  const steps = [SETUP, ...checks];
  const passed = failure ? steps.slice(0, Math.max(steps.indexOf(failure.check), 0)) : steps;
  const ended = trial.reports + 1;
  const next = {
    ...trial,
    reports: ended,
    runs: [...trial.runs, { commit, began, ended, passed, failure, conditions }],
  };
  // A step that was set aside and now passes will land after all, so what was merged without it can't.
  const cleared = failure ? -1 : trial.merged.findIndex((step) => step.isSetAside && step.commit === commit);
  return cleared < 0 ? next : withSetAside(next, cleared, undefined);
}

/** Runs that overlap may have met an outage in either order, so only this says that one came after another. */
function follows(later: Run, earlier: Run): boolean {
  return later.began >= earlier.ended;
}

/**
 * Decides what to do after the commit of a chain's first change has failed. The change is blamed only if the same check
 * fails on it, then passes on the head, and then fails on it again. A single outage can't produce that sequence,
 * whenever it begins or ends.
 */
export function afterFirstChangeFailed(chain: Trial): Move | { test: string } {
  const { head, runs, suite } = chain;
  const first = chain.merged[0] as Step;
  const failures = failuresOf(chain, first.commit);
  const latest = failures.at(-1) as FailedRun;
  // An empty repo has no head to compare with.
  if (head === null) return failures.length < 2 ? { test: first.commit } : { blame: first, run: latest };

  const { check } = latest.failure;
  const earliest = failures.find(({ failure }) => failure.check === check) as FailedRun;
  const onHead = runs.filter((run) => run.commit === head && follows(run, earliest));
  // A custom runner may report a failure under a name that is not in the Policy. Then any passing run on the head
  // counts.
  const isNamed = first.checks.includes(check);
  const pass = onHead.find(({ passed, failure }) => passed.includes(check) || (!isNamed && !failure));
  if (pass) return follows(latest, pass) ? { blame: first, run: latest } : { test: first.commit };
  // The head may also have been given the checks of another change that failed on it.
  const failed = onHead.flatMap(({ failure }) => (failure && concernsAny(failure, suite, first.checks) ? failure : []));
  return failed.length < FAILURES_UNTIL_RED ? { test: head } : { redHead: { found: failed.at(-1) } };
}

/**
 * Returns the queue's next step, or undefined if it has to wait for a run. It lands each prefix as soon as it passes.
 * Nothing passes a step that is set aside, so changes meet their fates in order, however many runners there are. `red`
 * lists the checks that the head is known to fail.
 */
export function nextMove(trial: Trial, red: readonly CheckFailure[] = []): Move | undefined {
  const conflicting = trial.unmerged.filter(({ after }) => after === undefined);
  if (conflicting.length > 0) return { sendBack: conflicting };
  if (trial.merged.length === 0) return trial.retried && trial.runs.length === 0 ? undefined : { end: true };

  const chain = firstChain(trial);
  const count = countLandable(chain);
  if (count > 0) return { land: count };
  const failed = firstFailedIn(chain);
  if (failed < 0) return undefined;
  if (needsFix(chain, (chain.merged[failed] as Step).commit, red)) return { redHead: {} };
  const move = failed === 0 ? afterFirstChangeFailed(chain) : undefined;
  return move && "test" in move ? undefined : move;
}

/** The check that failed on a commit before it passed, if one did. */
export function flakyAt(trial: Trial, commit: string): CheckFailure | undefined {
  const pass = trial.runs.find((run) => run.commit === commit && !run.failure);
  return failuresOf(firstChain(trial), commit).findLast((run) => pass && follows(pass, run))?.failure;
}

function withSettled(trial: Trial, good: number, bad: number): Trial {
  const { settled } = trial;
  const weight = settled.good + settled.bad < CHANGES_REMEMBERED ? 1 : 0.5;
  return { ...trial, settled: { good: settled.good * weight + good, bad: settled.bad * weight + bad } };
}

/** What is left of a trial once its first `count` commits have landed. */
export function afterLanding(trial: Trial, count: number): Trial {
  const head = (trial.merged[count - 1] as Step).commit;
  const landed = new Set(trial.merged.slice(0, count).map(({ submit }) => submit));
  const unmerged = trial.unmerged.map((each) => (landed.has(each.after ?? "") ? { ...each, after: undefined } : each));
  return withSettled(withOnly({ ...trial, head, unmerged }, trial.merged.slice(count)), count, 0);
}

/** What is left of a trial once its first change has been blamed: the steps that were merged without it. */
export function afterBlame(trial: Trial): Trial {
  const [blamed, ...rest] = trial.merged;
  return withSettled(withOnly(trial, blamed?.isSetAside ? rest : []), 0, 1);
}

/** How many queued changes a commit of the trial has. */
export function changesetsAt(trial: Trial, commit: string): number {
  if (commit === trial.head) return 0;
  const last = trial.merged.findLastIndex((step) => step.commit === commit);
  return trial.merged.slice(0, last).filter(({ isSetAside }) => !isSetAside).length + 1;
}
