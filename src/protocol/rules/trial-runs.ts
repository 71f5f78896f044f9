import type { CheckFailure } from "../nouns/checks.ts";
import {
  type Assignment,
  afterFirstChangeFailed,
  chainsOf,
  checksAt,
  firstFailedIn,
  needsFix,
  type Step,
  type Trial,
  withSetAside,
} from "./trial.ts";

// Shares a trial's commits among runners. Throughout, `running` has the commits that are being checked, and `red` the
// checks that the head is known to fail.

/** Until a trial shows otherwise, it expects few bad changes: as if it had seen this many, among this many. */
const PRIOR = { bad: 0.2, all: 40 };
/** Bounds the runs that an outage can waste, since it makes every change look bad. */
const MAX_SET_ASIDE = 8;

/** A run that would narrow down where a chain's first bad change is. */
interface Split {
  commit: string;
  /** The information that its result is expected to give, beyond that of the runs under way. */
  gain: number;
}

/** The one commit that a chain needs checked, if it is past searching. Null if it needs none. */
function onlyCommitFor(chain: Trial, red: readonly CheckFailure[]): string | null | undefined {
  const tip = chain.merged.at(-1)?.commit;
  if (!tip) return chain.retried && chain.runs.length === 0 ? chain.head : null;
  const failed = firstFailedIn(chain);
  // A fix for a red head may need all the changes, so there is nothing to learn from a prefix.
  if (failed < 0) return needsFix(chain, tip, red) ? tip : undefined;
  if (failed > 0) return undefined;
  const move = afterFirstChangeFailed(chain);
  return "test" in move ? move.test : null;
}

/** The estimated chance that a change is bad. */
function badShareOf(trial: Trial, chain: Trial): number {
  const suspected = trial.merged.filter(({ isSetAside }) => isSetAside).length + Number(firstFailedIn(chain) >= 0);
  const judged = trial.settled.good + trial.settled.bad + trial.merged.length - chain.merged.length;
  return (trial.settled.bad + suspected + PRIOR.bad) / (judged + PRIOR.all);
}

/** For each step of a chain, the chance that its commit passes, before any run. */
function chancesOf(trial: Trial, chain: Trial): number[] {
  const good = 1 - badShareOf(trial, chain);
  let chance = 1;
  return chain.merged.map(({ commit }, index) => {
    if (commit !== chain.merged[index - 1]?.commit) chance *= good;
    return chance;
  });
}

/** The entropy of a choice between two outcomes of these chances, weighted by their sum. */
function gainOf(one: number, other: number): number {
  const both = one + other;
  return one > 0 && other > 0 ? one * Math.log2(both / one) + other * Math.log2(both / other) : 0;
}

/**
 * The runs under way divide a chain into parts, and will tell which part has the first bad change. This finds the commit
 * that best divides one of the parts again. Where bad changes are rare, that is the tip and then the middle. Where they
 * are common, it is nearer the head, since a longer prefix is almost sure to fail.
 */
function bestSplit(trial: Trial, chain: Trial, running: readonly string[]): Split | undefined {
  const chances = chancesOf(trial, chain);
  const failed = firstFailedIn(chain);
  const steps = failed < 0 ? chain.merged : chain.merged.slice(0, failed);
  const checked = steps.flatMap(({ commit }, index) => (running.includes(commit) ? (chances[index] as number) : []));
  const bounds = [1, ...checked, chances[failed] ?? 0];
  let best: Split | undefined;
  for (const [index, { commit }] of steps.entries()) {
    const chance = chances[index] as number;
    const part = bounds.findLastIndex((bound) => bound >= chance);
    const gain = gainOf((bounds[part] as number) - chance, chance - (bounds[part + 1] ?? 0));
    if (gain > (best?.gain ?? 0)) best = { commit, gain };
  }
  return best;
}

/**
 * A runner that works alone tests the whole chain, and bisects after a failure. That needs no estimate to be right: one
 * bad change in 64 costs at most 10 runs.
 */
function bisect(chain: Trial): string {
  const failed = firstFailedIn(chain);
  return (chain.merged.at(failed < 0 ? -1 : (failed - 1) >> 1) as Step).commit;
}

/**
 * Returns the most useful commit for a free runner, if there is one. Runs that confirm a blame go first, since nothing
 * can land before they end. No commit is checked twice at once.
 */
export function nextRun(
  trial: Trial,
  running: readonly string[],
  red: readonly CheckFailure[] = [],
): Assignment | undefined {
  const isAlone = running.length === 0 && !trial.isShared;
  for (const chain of chainsOf(trial)) {
    let commit = onlyCommitFor(chain, red);
    if (commit === undefined) commit = isAlone ? bisect(chain) : bestSplit(trial, chain, running)?.commit;
    if (!commit || running.includes(commit)) continue;
    return { commit, base: chain.head, checks: checksAt(chain, commit).map(({ name }) => name), began: trial.reports };
  }
  return undefined;
}

/**
 * The commits whose runs are worth finishing. That leaves out those before a commit that has passed, those that stand on
 * one that has failed, and those that are no longer in the trial.
 */
export function commitsWorthChecking(trial: Trial, red: readonly CheckFailure[] = []): Set<string> {
  const commits = chainsOf(trial).flatMap((chain) => {
    const only = onlyCommitFor(chain, red);
    if (only !== undefined) return only ?? [];
    const failed = firstFailedIn(chain);
    return chain.merged.slice(0, failed < 0 ? undefined : failed).map(({ commit }) => commit);
  });
  return new Set(commits);
}

/** Where more changes can be added to a trial. */
export interface Opening {
  /** The trial, without the steps that have to be merged again. */
  kept: Trial;
  /** The commit to merge them onto. */
  onto: string | null;
}

/** More changes can go on top of the tip, or beside a change that has failed on a good parent. */
export function openingIn(trial: Trial): Opening | undefined {
  const chains = chainsOf(trial);
  const chain = chains.at(-1) as Trial;
  const shared: Trial = { ...trial, isShared: true };
  const failed = firstFailedIn(chain);
  if (failed < 0) return { kept: shared, onto: chain.merged.at(-1)?.commit ?? chain.head };
  if (failed > 0 || chains.length > MAX_SET_ASIDE) return undefined;
  return { kept: withSetAside(shared, trial.merged.length - chain.merged.length, true), onto: chain.head };
}

/**
 * Whether a free runner is best used on changes that the trial does not have yet. It never is for a runner that works
 * alone, which finishes one batch before the next is merged.
 */
export function wantsMoreChanges(trial: Trial, running: readonly string[]): boolean {
  const chains = chainsOf(trial);
  const isWaiting = (chain: Trial): boolean => {
    const only = onlyCommitFor(chain, []);
    return typeof only === "string" && !running.includes(only);
  };
  if (running.length === 0 || chains.some(isWaiting)) return false;
  const chain = chains.at(-1) as Trial;
  const tip = chain.merged.at(-1)?.commit;
  const failed = firstFailedIn(chain);
  if (!tip || failed >= 0) return failed <= 0;
  // A run on top of the tip tells something only if the tip passes, and then at most one bit.
  const gain = chancesOf(trial, chain).at(-1) as number;
  return running.includes(tip) && gain >= (bestSplit(trial, chain, running)?.gain ?? 0);
}
