import { branchOfRef, branchRef } from "../../../protocol/names.ts";
import { type AskRecord, changesetOf } from "../../../protocol/nouns/ask.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { CheckFailure } from "../../../protocol/nouns/checks.ts";
import { OUTSIDE_CI } from "../../../protocol/nouns/checks.ts";
import { isQueued } from "../../../protocol/rules/landing.ts";
import type { RedHead } from "../../../protocol/rules/red-head.ts";
import { isTarget, policyOn } from "../../../protocol/rules/targets.ts";
import { commitsWorthChecking } from "../../../protocol/rules/trial-runs.ts";
import { trustEventKey } from "../../schema/tables.ts";
import type { CheckLease, Queue } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";

export const BATCH_CHANGESETS = 200;

/** The commits after which the queue may have something new to do. */
export const QUEUE_TOPICS = ["ready:submit_changeset", "rules", "landed", "queue", "gathering", "stacks"];

/** The `submit_changeset` Asks that the queue may act on: by priority, then oldest first. */
export function queuedAsks(state: RepoState, target: string, limit: number): Promise<AskRecord[]> {
  return state.asks.find("queued", target, !policyOn(state, target).auto_merge.on_approval, limit);
}

export function changesetsOf(state: RepoState, submits: readonly AskRecord[]): Promise<Changeset[]> {
  return state.changesets.needAll(submits.map((submit) => changesetOf(submit) as string));
}

/** Reads at once the rows that landing these Changesets would read one by one. */
export async function readAhead(state: RepoState, ids: readonly string[]): Promise<void> {
  const changesets = await state.changesets.needAll(ids);
  const tasks = await state.tasks.needAll(changesets.flatMap(({ task }) => task ?? []));
  const landings = changesets.map(({ id, author }) => trustEventKey({ agent: author, kind: "landed", about: id }));
  await state.rows("trustEvents").prefetch(landings);
  const submits = changesets.map(({ submit_ask }) => submit_ask);
  await state.asks.needAll([...submits, ...tasks.map(({ ask }) => ask)]);
  await state.linkedFromEach("waits", [...submits, ...tasks.map(({ id }) => id)]);
}

export function targetOfQueue({ ref }: Queue): string {
  return branchOfRef(ref) as string;
}

/** The queue of the default branch, and then that of each other target which has changes or runs. */
export async function activeQueues(state: RepoState): Promise<Queue[]> {
  const targets = new Set([state.defaultBranch]);
  if (state.policy.targets.length > 0) {
    for (const queue of await state.rows("queues").all())
      if (queue.trial || queue.red || queue.attended || queue.leases?.length > 0) targets.add(targetOfQueue(queue));
    for (let [ask] = await state.asks.find("oneQueuedAfter", ""); ask?.target; ) {
      targets.add(ask.target);
      [ask] = await state.asks.find("oneQueuedAfter", ask.target);
    }
  }
  const queues: Queue[] = [];
  for (const target of targets) if (isTarget(state, target)) queues.push(await queueOf(state, target));
  return queues;
}

export async function queueOf(state: RepoState, target: string): Promise<Queue> {
  const ref = branchRef(target);
  const queue = await state.rows("queues").get(ref);
  if (queue?.leases) return queue;
  // An older zz stored a trial of another form. It is dropped, and starts again.
  const { version = 0, red } = queue ?? {};
  return { ref, version, leases: [], red: red && !red.failures ? upgraded(red) : red };
}

/** Converts a red head from an older zz, which stored one failure and no time for the next try. */
function upgraded({ failure, ...red }: RedHead & { failure?: CheckFailure }): RedHead {
  const checks = red.suite.checks.map(({ name }) => name);
  const suite = { setup: red.suite.setup, keep: [], checks: red.suite.checks };
  return { ...red, suite, failures: [failure as CheckFailure], checks, retries: 0, retryAtMs: 0 };
}

/** Stores the queue, and drops the runs whose results it no longer needs. */
export function saveQueue(state: RepoState, queue: Queue): void {
  const needed = queue.trial && commitsWorthChecking(queue.trial, queue.red?.failures);
  const leases = queue.leases.flatMap((lease): CheckLease | [] => {
    if (needed?.has(lease.commit)) return lease;
    // Outside CI has no runner that would give the lease back.
    return lease.runner === OUTSIDE_CI ? [] : { ...lease, isDropped: true };
  });
  state.rows("queues").put({ ...queue, leases, version: queue.version + 1 });
  state.topics.add("queue");
}

/** The runs under way whose results are still needed. */
export function liveLeases({ leases }: Queue): CheckLease[] {
  return leases.filter(({ isDropped }) => !isDropped);
}

export function commitsRunning(queue: Queue): string[] {
  return liveLeases(queue).map(({ commit }) => commit);
}

/** The index of the trial's first change that is no longer queued, as after a denial or a HOLD, or -1. */
export async function firstWithdrawn(state: RepoState, { trial }: Queue): Promise<number> {
  const submits = await state.asks.needAll(trial?.merged.map(({ submit }) => submit) ?? []);
  return submits.findIndex((submit) => !isQueued(state, submit));
}
