import { ROOT_LANE } from "../../../protocol/names.ts";
import { pathsOf } from "../../../protocol/nouns/changeset.ts";
import { type CheckFailure, checkNamesFor, isSameSuite, suiteOf } from "../../../protocol/nouns/checks.ts";
import type { Policy } from "../../../protocol/nouns/policy.ts";
import { failedChecks } from "../../../protocol/rules/landing.ts";
import {
  afterHeadMoved,
  afterRedTrial,
  afterRetry,
  type RedHead,
  type RetryTiming,
  retryOf,
} from "../../../protocol/rules/red-head.ts";
import { isTarget } from "../../../protocol/rules/targets.ts";
import {
  afterBlame,
  afterLanding,
  cutAt,
  flakyAt,
  type Merged,
  type Move,
  nextMove,
  type Trial,
  trialOf,
} from "../../../protocol/rules/trial.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { Queue } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { setTimer } from "../indexes/records.ts";
import { headOf } from "../repo/git.ts";
import { nextBatch, uncheckedChanges } from "./batches.ts";
import { buildCandidate } from "./candidate.ts";
import { whatDiffered } from "./differences.ts";
import { admitAll, landCandidate, queuedFacts, sendBackUnmerged } from "./land.ts";
import { leaseToOutside, nextOutsideRun } from "./outside-runs.ts";
import { firstWithdrawn, liveLeases, queueOf, saveQueue, targetOfQueue } from "./state.ts";

/** Changes the queue's state, unless another process has changed it since it was read. */
type Update = (change: (tx: Transaction) => Promise<Partial<Queue>>) => Promise<void>;

const NO_TRIAL = { trial: undefined };

/** Whether changes that need no check are waiting behind a trial that no runner has begun. */
async function holdsUpUnchecked(state: RepoState, queue: Queue & { trial: Trial }): Promise<boolean> {
  const { trial, red, attended } = queue;
  if (attended || trial.reports > 0 || liveLeases(queue).length > 0) return false;
  const included = new Set([...trial.merged, ...trial.unmerged].map(({ submit }) => submit));
  return (await uncheckedChanges(state, targetOfQueue(queue), red)).some(({ submit_ask }) => !included.has(submit_ask));
}

function retryTimingOf(engine: Engine, tx: Transaction): RetryTiming {
  return { nowMs: tx.nowMs, pauseSeconds: engine.limits.red_head_pause_seconds };
}

/** Ends the trial. If the head is red, sets a timer for its next retry. */
function endTrial(tx: Transaction, { ref }: Queue, red: RedHead | undefined): Partial<Queue> {
  if (red) setTimer(tx, "red_head", ref, red.retryAtMs);
  return { ...NO_TRIAL, red };
}

async function announceRedHead(tx: Transaction, target: string, commit: string, failure: CheckFailure): Promise<void> {
  const found = { target, commit, check: failure.check, reason: failure.reason };
  await tx.append([{ type: "RED_HEAD", lane: ROOT_LANE, from: tx.context.owner, automatic: true, ...found }]);
}

async function makeMove(
  engine: Engine,
  repo: RepoRow,
  queue: Queue & { trial: Trial },
  move: Move,
  update: Update,
): Promise<void> {
  const { trial, red } = queue;
  const target = targetOfQueue(queue);
  if ("land" in move) {
    const merged = trial.merged.slice(0, move.land);
    const flaky = flakyAt(trial, (merged.at(-1) as Merged).commit);
    const landed = await landCandidate(engine, repo, target, { ...trial, merged, unmerged: [] }, flaky);
    // Runners may have reported meanwhile, so this changes the queue as it is now.
    return engine.store.write(repo, async (tx) => {
      const now = await queueOf(tx, target);
      const last = merged.at(-1) as Merged;
      const isSame = now.trial?.head === trial.head && now.trial.merged[move.land - 1]?.commit === last.commit;
      if (isSame) saveQueue(tx, { ...now, trial: landed ? afterLanding(now.trial as Trial, move.land) : undefined });
    });
  }
  if ("sendBack" in move)
    return update(async (tx) => {
      await sendBackUnmerged(tx, move.sendBack);
      return { trial: { ...trial, unmerged: trial.unmerged.filter((each) => !move.sendBack.includes(each)) } };
    });
  if ("end" in move) {
    if (!trial.retried) return update(async () => NO_TRIAL);
    return update(async (tx) => endTrial(tx, queue, red && afterRetry(red, trial, retryTimingOf(engine, tx))));
  }
  if ("blame" in move) {
    const changeset = await engine.store.read(repo, (state) => state.changesets.need(move.blame.changeset));
    const differences = await whatDiffered(engine.git(repo), changeset, trial.head, move.run);
    return update(async (tx) => {
      const facts = await queuedFacts(tx, move.blame.submit);
      if (facts) await tx.append(failedChecks(tx.context, facts, { ...move.run.failure, differences }));
      return { trial: afterBlame(trial) };
    });
  }
  return update(async (tx) => {
    const { found } = move.redHead;
    if (found) await announceRedHead(tx, target, trial.head as string, found);
    return endTrial(tx, queue, afterRedTrial(trial, found, red, retryTimingOf(engine, tx)));
  });
}

/**
 * Returns the failures that still stand now that the branch has moved to `head`. A check that applies to the changed
 * paths is dropped: it either passed in the queue, or was skipped by a push and will run with the next change.
 */
async function stillRed(
  engine: Engine,
  repo: RepoRow,
  red: RedHead,
  head: string | null,
): Promise<RedHead | undefined> {
  const git = engine.git(repo);
  if (head === null || !(await git.has(red.head))) return undefined;
  const paths = pathsOf(await git.changes(red.head, head));
  return afterHeadMoved(red, head, checkNamesFor(red.suite.checks, paths));
}

/** The trial to begin next, if there is anything to try. */
async function nextTrial(
  engine: Engine,
  repo: RepoRow,
  head: string | null,
  queue: Queue,
  policy: Policy,
): Promise<Trial | undefined> {
  const { red } = queue;
  const isRetryDue = red !== undefined && red.retryAtMs <= engine.clock();
  const batch = await engine.store.read(repo, (state) =>
    (isRetryDue ? uncheckedChanges : nextBatch)(state, targetOfQueue(queue), red),
  );
  if (batch.length === 0) return isRetryDue ? retryOf(red) : undefined;
  return trialOf(await buildCandidate(engine, repo, head, batch, policy));
}

/** Takes the next step of a trial that stands on the head. Returns false if it must wait for a run. */
async function continueTrial(
  engine: Engine,
  repo: RepoRow,
  queue: Queue & { trial: Trial },
  update: Update,
): Promise<boolean> {
  const { trial, red } = queue;
  const move = nextMove(trial, red?.failures);
  if (move) {
    await makeMove(engine, repo, queue, move, update);
    return true;
  }
  const { withdrawn, isInTheWay } = await engine.store.read(repo, async (state) => ({
    withdrawn: await firstWithdrawn(state, queue),
    isInTheWay: await holdsUpUnchecked(state, queue),
  }));
  if (withdrawn < 0 && !isInTheWay) {
    const run = nextOutsideRun(queue);
    if (run) await update(async (tx) => ({ leases: [...queue.leases, leaseToOutside(tx, run)] }));
    return run !== undefined;
  }
  // Nobody should run the checks of a change that has left the queue. Other runners keep what comes before it.
  await update(async () => (withdrawn >= 0 && trial.isShared ? { trial: cutAt(trial, withdrawn) } : NO_TRIAL));
  return true;
}

/** Takes one step of checking and landing. Returns false when the queue is empty or must wait. */
export async function advanceTrial(engine: Engine, repo: RepoRow, queue: Queue, policy: Policy): Promise<boolean> {
  const target = targetOfQueue(queue);
  const update: Update = (change) =>
    engine.store.write(repo, async (tx) => {
      if (isTarget(tx, target) && (await queueOf(tx, target)).version === queue.version)
        saveQueue(tx, { ...queue, ...(await change(tx)) });
    });
  const head = await headOf(engine, repo, target);
  const suite = suiteOf(policy);
  const { trial, red } = queue;
  const tip = trial?.merged.at(-1)?.commit;

  if (red && !isSameSuite(red.suite, suite)) await update(async () => ({ red: undefined }));
  else if (red && red.head !== head) {
    const left = await stillRed(engine, repo, red, head);
    await update(async () => ({ red: left }));
  } else if (!trial) {
    const next = await nextTrial(engine, repo, head, queue, policy);
    if (!next) return false;
    await update(async (tx) => ((await admitAll(tx, next.merged)) ? { trial: next } : {}));
  } else if (!isSameSuite(trial.suite, suite) || (tip && !(await engine.git(repo).has(tip)))) {
    await update(async () => NO_TRIAL);
  } else if (trial.head !== head) {
    // Another process may have landed a part of the trial, and not yet have recorded that.
    const count = trial.merged.findIndex(({ commit }) => commit === head) + 1;
    const move = nextMove(trial, red?.failures);
    const isOurs = count > 0 && move !== undefined && "land" in move && count <= move.land;
    await update(async () => (isOurs ? { trial: afterLanding(trial, count) } : NO_TRIAL));
  } else return continueTrial(engine, repo, { ...queue, trial }, update);
  return true;
}
