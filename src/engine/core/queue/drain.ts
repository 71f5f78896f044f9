import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { Policy } from "../../../protocol/nouns/policy.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import { coalescedJob } from "../../runtime/coalesced-job.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { Queue } from "../../schema/working-tables.ts";
import { sleep } from "../../sleep.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { headOf } from "../repo/git.ts";
import { buildCandidate } from "./candidate.ts";
import { QUEUE_WORK } from "./hooks.ts";
import { landCandidate } from "./land.ts";
import { activeQueues, BATCH_CHANGESETS, changesetsOf, queuedAsks, targetOfQueue } from "./state.ts";
import { advanceTrial } from "./trials.ts";

/**
 * An idle queue lands a change at once. A busy one waits this long for more, since a batch costs little more than one.
 */
const GATHER_MS = 150;

/** What one target's queue has to do, as of one read. */
interface Pending {
  queue: Queue;
  policy: Policy;
  /** The changes that can land with no check. */
  batch: Changeset[];
}

async function pendingIn(state: RepoState, queue: Queue): Promise<Pending> {
  const target = targetOfQueue(queue);
  const policy = policyOn(state, target);
  const unchecked = policy.checks.length === 0 ? await queuedAsks(state, target, BATCH_CHANGESETS) : [];
  return { queue, policy, batch: await changesetsOf(state, unchecked) };
}

/** Takes one step in a target's queue. It is `idle` if it is empty, or must wait for a run of the checks. */
async function advance(
  engine: Engine,
  repo: RepoRow,
  { queue, policy, batch }: Pending,
  justLanded: boolean,
): Promise<"idle" | "busy" | "gathering" | "landed"> {
  if (policy.checks.length > 0 || queue.trial || queue.red)
    return (await advanceTrial(engine, repo, queue, policy)) ? "busy" : "idle";
  if (batch.length === 0) return "idle";
  // The next change of a stack could not have been in the last batch, so it says nothing about how busy the queue is.
  const isWorthWaiting = justLanded && batch.length < BATCH_CHANGESETS / 4 && !batch.every(({ on }) => on);
  if (isWorthWaiting && engine.isServer) return "gathering";
  const target = targetOfQueue(queue);
  const candidate = await buildCandidate(engine, repo, await headOf(engine, repo, target), batch, policy);
  return (await landCandidate(engine, repo, target, candidate)) ? "landed" : "busy";
}

/**
 * Lands every change that can land, stopping at the next commit that needs checking. The targets take turns. Several
 * processes may safely do this at once: only one of them moves a branch.
 */
export const drainQueue = coalescedJob(async (engine, repo) => {
  const lastSteps = new Map<string, Awaited<ReturnType<typeof advance>>>();
  while (!engine.closing.aborted) {
    const { pending, work } = await engine.store.read(repo, async (state) => {
      const work = [];
      const pending: Pending[] = [];
      for (const workOf of state.hooks.of(QUEUE_WORK)) work.push(...(await workOf(state)));
      for (const queue of await activeQueues(state)) pending.push(await pendingIn(state, queue));
      return { pending, work };
    });
    for (const step of work) await step(engine, repo);
    const steps = new Set<string>();
    for (const each of pending) {
      const step = await advance(engine, repo, each, lastSteps.get(each.queue.ref) === "landed");
      lastSteps.set(each.queue.ref, step);
      if (step !== "idle") steps.add(step);
    }
    if (steps.size === 0 && work.length === 0) return;
    if (steps.has("gathering")) await sleep(GATHER_MS);
  }
});
