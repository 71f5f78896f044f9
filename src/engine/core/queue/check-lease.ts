import {
  type CheckConditions,
  type CheckFailure,
  type CheckMachine,
  type CheckRun,
  capped,
  OUTSIDE_CI,
} from "../../../protocol/nouns/checks.ts";
import { isCommand } from "../../../protocol/nouns/policy.ts";
import { conflict, type Refusal } from "../../../protocol/refusal.ts";
import { changesetsAt, withRun } from "../../../protocol/rules/trial.ts";
import { nextRun } from "../../../protocol/rules/trial-runs.ts";
import { timeOf } from "../../../protocol/text.ts";
import type { CheckLease, Queue } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { clearTimer, setTimer } from "../indexes/records.ts";
import { checksOf, leaseToOutside, needsNoRunner, outsideLeaseOf } from "./outside-runs.ts";
import { activeQueues, commitsRunning, firstWithdrawn, liveLeases, saveQueue, targetOfQueue } from "./state.ts";

const LEASE_SECONDS = 30;
/** A runner that has just reported is expected back, and meanwhile the queue does not say that it lacks one. */
const RETURN_SECONDS = 5;

/** Sets the timer of a lease, by its id, or the one for a runner's return, by the queue's ref. */
function expireIn(tx: Transaction, subject: string, seconds: number): number {
  const dueMs = tx.nowMs + seconds * 1_000;
  setTimer(tx, "runner", subject, dueMs);
  return dueMs;
}

/** Whether a machine may start another run. Runs on one machine may share ports and files, so it sets its own limit. */
export function hasRoom(queues: readonly Queue[], machine: CheckMachine | undefined): boolean {
  const leases = queues.flatMap((queue) => queue.leases);
  return !machine || leases.filter((lease) => lease.machine === machine.name).length < machine.parallel;
}

/** Leases the most useful commit that nobody is checking. The target with the fewest runs goes first. */
export async function leaseRun(tx: Transaction, runner: string, machine?: CheckMachine): Promise<CheckRun | undefined> {
  const queues = await activeQueues(tx);
  if (!hasRoom(queues, machine)) return undefined;
  const turn = Math.max(...queues.map((queue) => queue.turn ?? 0)) + 1;
  queues.sort((a, b) => liveLeases(a).length - liveLeases(b).length || (a.turn ?? 0) - (b.turn ?? 0));
  for (const queue of queues) {
    const run = leaseIn(tx, { ...queue, turn }, runner, machine);
    if (run) return run;
  }
  return undefined;
}

function leaseIn(tx: Transaction, queue: Queue, runner: string, machine?: CheckMachine): CheckRun | undefined {
  const { trial, red, leases } = queue;
  const running = commitsRunning(queue);
  const next = trial && nextRun(trial, running, red?.failures);
  if (!next || needsNoRunner(trial, next) || outsideLeaseOf(queue)) return undefined;
  const id = tx.context.newId("run");
  saveQueue(tx, {
    ...queue,
    trial: running.length > 0 ? { ...trial, isShared: true } : trial,
    leases: [...leases, { ...next, id, runner, machine: machine?.name }],
  });
  expireIn(tx, id, LEASE_SECONDS);
  return {
    id,
    target: targetOfQueue(queue),
    commit: next.commit,
    base: next.base,
    changesets: changesetsAt(trial, next.commit),
    ttl_seconds: LEASE_SECONDS,
    ...trial.suite,
    checks: checksOf(trial, next).filter(isCommand),
  };
}

function runLost(runner: string, run: string): Refusal {
  return conflict(
    "run_lost",
    `${runner} does not hold the check run ${run}: its lease ended, or the queue has moved on.`,
    "Take the next one with check_claim.",
  );
}

async function heldRun(state: RepoState, runner: string, run: string): Promise<{ queue: Queue; lease: CheckLease }> {
  for (const queue of await activeQueues(state)) {
    const lease = queue.leases.find((each) => each.id === run && each.runner === runner);
    if (lease) return { queue, lease };
  }
  throw runLost(runner, run);
}

/** Refuses unless the runner holds the run, and its queue still needs the result. Returns that queue. */
export async function requireNeeded(state: RepoState, runner: string, run: string): Promise<Queue> {
  const { queue, lease } = await heldRun(state, runner, run);
  if (lease.isDropped) throw runLost(runner, run);
  return queue;
}

export async function renewRun(tx: Transaction, runner: string, run: string): Promise<{ expires_at: string }> {
  const queue = await requireNeeded(tx, runner, run);
  // A denial does not wake the queue, and a long run should not go on for a change that has left.
  if ((await firstWithdrawn(tx, queue)) >= 0) tx.topics.add("queue");
  return { expires_at: timeOf(expireIn(tx, run, LEASE_SECONDS)) };
}

function endLease(tx: Transaction, queue: Queue, run: string, isExpectedBack: boolean): void {
  const leases = queue.leases.filter(({ id }) => id !== run);
  saveQueue(tx, { ...queue, leases, attended: isExpectedBack || undefined });
  clearTimer(tx, "runner", run);
  if (isExpectedBack) expireIn(tx, queue.ref, RETURN_SECONDS);
  else clearTimer(tx, "runner", queue.ref);
}

/**
 * Forgets a runner that has let a lease expire, has lost its rights, or has not come back for another run. `subject` is
 * the lease's id, or in the last case the queue's ref.
 */
export async function dismissRunner(tx: Transaction, subject: string): Promise<void> {
  for (const queue of await activeQueues(tx))
    if (queue.ref === subject || queue.leases.some(({ id }) => id === subject)) endLease(tx, queue, subject, false);
}

export async function releaseRun(tx: Transaction, runner: string, run: string): Promise<void> {
  const { queue, lease } = await heldRun(tx, runner, run);
  // A runner gives up a run that is still needed only if it is stopping or broken.
  endLease(tx, queue, run, lease.isDropped === true);
}

/** Records a result. That of a dropped run is ignored, since its runner may have finished before it could hear. */
export async function reportRun(
  tx: Transaction,
  runner: string,
  run: string,
  failure: CheckFailure | null,
  conditions?: CheckConditions,
): Promise<void> {
  const { queue, lease } = await heldRun(tx, runner, run);
  let { trial } = queue;
  if (trial && !lease.isDropped) {
    if (!failure && runner !== OUTSIDE_CI && !checksOf(trial, lease).every(isCommand))
      return endLease(tx, { ...queue, leases: [...queue.leases, leaseToOutside(tx, lease)] }, run, false);
    trial = withRun(trial, lease, failure ? capped(failure) : undefined, conditions);
  }
  endLease(tx, { ...queue, trial }, run, runner !== OUTSIDE_CI);
}

/** Records that a runner found nothing to do, so it is no longer expected back. */
export async function noteIdleRunner(tx: Transaction): Promise<void> {
  for (const queue of await activeQueues(tx))
    if (queue.attended && queue.leases.length === 0) endLease(tx, queue, queue.ref, false);
}
