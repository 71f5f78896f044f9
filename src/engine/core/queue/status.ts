import type { CheckFailure, QueueStatus } from "../../../protocol/nouns/checks.ts";
import { changesetsAt, nextMove, type Trial } from "../../../protocol/rules/trial.ts";
import { timeOf } from "../../../protocol/text.ts";
import { type Engine, perEngine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { Queue } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { untriedOn } from "./batches.ts";
import { nextOutsideRun, outsideLeaseOf } from "./outside-runs.ts";
import { activeQueues, liveLeases, queuedAsks, targetOfQueue } from "./state.ts";

const listenersOf = perEngine(() => new Map<string, number>());

/** Counts the caller as a runner of the repo's checks while it waits for a commit. */
export async function whileListening<T>(engine: Engine, { id }: RepoRow, wait: () => Promise<T>): Promise<T> {
  const listeners = listenersOf(engine);
  listeners.set(id, (listeners.get(id) ?? 0) + 1);
  try {
    return await wait();
  } finally {
    const left = (listeners.get(id) as number) - 1;
    if (left > 0) listeners.set(id, left);
    else listeners.delete(id);
  }
}

/** How many approved Changesets a HOLD, a STOP or a report is keeping back. */
export async function heldChanges(state: RepoState): Promise<number> {
  return (await state.tallies())("held:submit_changeset");
}

/** Whether a runner is at work, or about to be. */
function hasRunner({ leases, attended }: Queue): boolean {
  // A runner that names its machine gives a dropped run back as soon as it has stopped it. Others may just leave.
  return !!attended || leases.some(({ isDropped, machine }) => !isDropped || machine !== undefined);
}

/** What one target's queue is doing. It is `going` if it can take its next step by itself. */
async function activityOf(
  engine: Engine,
  state: RepoState,
  queue: Queue,
  waiting: number,
): Promise<"empty" | "green_head" | "checking" | "outside_ci" | "going"> {
  const { trial, red } = queue;
  const target = targetOfQueue(queue);
  if (!isRetrying(engine, queue)) {
    if (waiting === 0 || (await queuedAsks(state, target, 1)).length === 0) return "empty";
    if (red && !trial) return (await untriedOn(state, target, red)).length > 0 ? "going" : "green_head";
  }
  if (!trial || nextMove(trial, red?.failures) || nextOutsideRun({ ...queue, trial })) return "going";
  return outsideLeaseOf(queue) ? "outside_ci" : "checking";
}

async function whatQueuesWaitFor(
  engine: Engine,
  state: RepoState,
  queues: readonly Queue[],
  waiting: number,
): Promise<QueueStatus["waits_for"]> {
  const activities = new Set<string>();
  for (const queue of queues) activities.add(await activityOf(engine, state, queue, waiting));
  if (activities.has("going")) return null;
  if (activities.has("checking")) {
    if (queues.some(hasRunner) || listenersOf(engine).has(state.repo.id)) return null;
    const { checks } = engine;
    return checks.runsUnasked(state.repo.id) && (await checks.mayRun(state.db, state.repo)) ? null : "runner";
  }
  if (activities.has("outside_ci")) return "outside_ci";
  if (activities.has("green_head")) return "green_head";
  if (waiting === 0) return null;
  return (await heldChanges(state)) >= waiting ? "resume" : "coordinator";
}

/** Whether the next try of a red head is due or under way. */
function isRetrying(engine: Engine, { red, trial }: Queue): boolean {
  return red !== undefined && (trial?.retried !== undefined || red.retryAtMs <= engine.clock());
}

export function redHeadOf(engine: Engine, queue: Queue): QueueStatus["red_head"] {
  const { red } = queue;
  if (!red) return null;
  const retry_at = isRetrying(engine, queue) ? null : timeOf(red.retryAtMs);
  const failure = red.failures[0] as CheckFailure;
  return { target: targetOfQueue(queue), commit: red.head, ...failure, retries: red.retries, retry_at };
}

/** The state of all the targets' queues together. */
export async function queueStatus(engine: Engine, state: RepoState): Promise<QueueStatus> {
  const waiting = (await state.tallies())("waiting");
  const queues = await activeQueues(state);
  const runs = queues.flatMap((queue) =>
    liveLeases(queue).map(({ commit, runner }) => ({
      target: targetOfQueue(queue),
      commit,
      changesets: changesetsAt(queue.trial as Trial, commit),
      runner,
    })),
  );
  const reds = queues.flatMap((queue) => redHeadOf(engine, queue) ?? []);
  return {
    waiting,
    waits_for: await whatQueuesWaitFor(engine, state, queues, waiting),
    checking: runs[0] ?? null,
    runs,
    // A head that is due for another try comes first, since that tells a runner that it has work.
    red_head: reds.find(({ retry_at }) => retry_at === null) ?? reds[0] ?? null,
  };
}
