import { changesetOf } from "../../../protocol/nouns/ask.ts";
import { isSameSuite } from "../../../protocol/nouns/checks.ts";
import { isCommand } from "../../../protocol/nouns/policy.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import { withChanges } from "../../../protocol/rules/trial.ts";
import { type Opening, openingIn, wantsMoreChanges } from "../../../protocol/rules/trial-runs.ts";
import { coalescedJob } from "../../runtime/coalesced-job.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { buildCandidate } from "./candidate.ts";
import { admitAll } from "./land.ts";
import {
  activeQueues,
  BATCH_CHANGESETS,
  changesetsOf,
  commitsRunning,
  queuedAsks,
  queueOf,
  saveQueue,
  targetOfQueue,
} from "./state.ts";

/** Bounds the queue's row, and the changes that one transaction may land. */
const TRIAL_CHANGESETS = 2 * BATCH_CHANGESETS;

/** The queued changes to add at an opening, and the ids of the earlier ones that they will not stand on. */
async function changesFor(state: RepoState, target: string, { kept }: Opening) {
  const included = new Set([...kept.merged, ...kept.unmerged].map(({ submit }) => submit));
  const room = Math.max(Math.min(BATCH_CHANGESETS, TRIAL_CHANGESETS - included.size), 0);
  const queued = await queuedAsks(state, target, included.size + room);
  const absent = [...kept.merged.filter(({ isSetAside }) => isSetAside), ...kept.unmerged];
  const asks = await state.asks.needAll(absent.map(({ submit }) => submit));
  return {
    batch: await changesetsOf(state, queued.filter(({ id }) => !included.has(id)).slice(0, room)),
    passedOver: asks.map((ask) => changesetOf(ask) as string),
  };
}

function isSamePlace(one: Opening, other: Opening): boolean {
  const endOf = ({ kept }: Opening): string => `${kept.merged.at(-1)?.submit} ${kept.unmerged.at(-1)?.submit}`;
  return one.onto === other.onto && endOf(one) === endOf(other) && isSameSuite(one.kept.suite, other.kept.suite);
}

/**
 * Merges more of each queue into its trial, if that is the best use of a runner that is free now. This waits for such a
 * runner, so that the changes are taken as late as possible, in the queue's order of that moment.
 */
export const extendTrials = coalescedJob(async (engine, repo) => {
  for (const queue of await engine.store.read(repo, activeQueues))
    if (queue.leases.length > 0) await extendTrial(engine, repo, targetOfQueue(queue));
});

async function extendTrial(engine: Engine, repo: RepoRow, target: string): Promise<void> {
  for (let isDone = false; !isDone; ) {
    const plan = await engine.store.read(repo, async (state) => {
      const queue = await queueOf(state, target);
      // On a red head, each batch is chosen by how the one before it ended.
      if (!queue.trial || queue.red || !wantsMoreChanges(queue.trial, commitsRunning(queue))) return undefined;
      // Pull requests are checked one by one, and outside CI is given one commit at a time.
      if (state.upstream || !queue.trial.suite.checks.every(isCommand)) return undefined;
      const opening = openingIn(queue.trial);
      return opening && { opening, policy: policyOn(state, target), ...(await changesFor(state, target, opening)) };
    });
    if (!plan?.batch.length) return;
    const added = await buildCandidate(engine, repo, plan.opening.onto, plan.batch, plan.policy, plan.passedOver);
    isDone = await engine.store.write(repo, async (tx) => {
      // Runs may have begun and ended during the merge. That matters only if they changed the end of the trial.
      const queue = await queueOf(tx, target);
      const opening = queue.trial && !queue.red ? openingIn(queue.trial) : undefined;
      if (!opening || !isSamePlace(opening, plan.opening) || !isSameSuite(added.suite, opening.kept.suite)) return true;
      if (!(await admitAll(tx, added.merged))) return false;
      saveQueue(tx, { ...queue, trial: withChanges(opening.kept, added) });
      return true;
    });
  }
}
