import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import { checkNamesFor, concernsAny, type Suite, suiteOf } from "../../../protocol/nouns/checks.ts";
import { nextOnRedHead, type RedHead } from "../../../protocol/rules/red-head.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { revertsAheadOf } from "../indexes/records.ts";
import { BATCH_CHANGESETS, changesetsOf, queuedAsks } from "./state.ts";

/** How far into the queue to look for the change that fixes a red head. */
const RED_HEAD_SEARCH_LIMIT = 10_000;

/** Whether some check has no `paths`, and so applies to every change. */
function checksEverything({ checks }: Suite): boolean {
  return checks.some(({ paths }) => !paths);
}

/** Leaves out each revert that would overtake one which has to land first. */
async function withoutEarlyReverts(state: RepoState, changesets: readonly Changeset[]): Promise<Changeset[]> {
  const kept = new Map<string, Changeset>();
  for (const changeset of changesets) {
    const ahead = await revertsAheadOf(state, changeset);
    if (ahead.every(({ newest }) => kept.has(newest))) kept.set(changeset.id, changeset);
  }
  return [...kept.values()];
}

/** The `submit_changeset` Asks that are worth trying next on a red head. */
export async function untriedOn(state: RepoState, target: string, red: RedHead): Promise<string[]> {
  const queued = (await queuedAsks(state, target, RED_HEAD_SEARCH_LIMIT)).map(({ id }) => id);
  for (let { alone } = red; ; ) {
    const next = nextOnRedHead({ ...red, alone }, queued, BATCH_CHANGESETS);
    const only =
      next.length === 1 && queued.length > 1 ? await changesetsOf(state, await state.asks.needAll(next)) : [];
    if ((await withoutEarlyReverts(state, only)).length === only.length) return next;
    alone = [...alone, ...next];
  }
}

/** Leaves out Changesets that already failed on the red head. Their merges may touch more paths than they proposed. */
function notYetFailed(changesets: Changeset[], red: RedHead | undefined): Changeset[] {
  const failed = new Set(red?.together);
  return changesets.filter(({ submit_ask }) => !failed.has(submit_ask));
}

/** The queued changes to which no check applies. They need no runner, so they go ahead of the rest. */
export async function uncheckedChanges(
  state: RepoState,
  target: string,
  red: RedHead | undefined,
): Promise<Changeset[]> {
  const suite = suiteOf(policyOn(state, target));
  if (checksEverything(suite)) return [];
  const queued = await changesetsOf(state, await queuedAsks(state, target, BATCH_CHANGESETS));
  const unchecked = queued.filter(({ write_set }) => checkNamesFor(suite.checks, write_set).length === 0);
  return withoutEarlyReverts(state, notYetFailed(unchecked, red));
}

/** The changes to merge and check together next. A pull request is merged by itself, so its change is checked alone. */
export async function nextBatch(state: RepoState, target: string, red: RedHead | undefined): Promise<Changeset[]> {
  const batch = await largestBatch(state, target, red);
  return state.upstream ? batch.slice(0, 1) : batch;
}

async function largestBatch(state: RepoState, target: string, red: RedHead | undefined): Promise<Changeset[]> {
  const unchecked = await uncheckedChanges(state, target, red);
  if (unchecked.length > 0) return unchecked;
  if (!red) return changesetsOf(state, await queuedAsks(state, target, BATCH_CHANGESETS));
  const untried = await changesetsOf(state, await state.asks.needAll(await untriedOn(state, target, red)));
  // A check that fails on the head holds up only the changes that it applies to.
  const unaffected = notYetFailed(untried, red).filter(({ write_set }) => {
    const applying = checkNamesFor(red.suite.checks, write_set);
    return !red.failures.some((failure) => concernsAny(failure, red.suite, applying));
  });
  const free = await withoutEarlyReverts(state, unaffected);
  return free.length > 0 ? free : untried;
}
