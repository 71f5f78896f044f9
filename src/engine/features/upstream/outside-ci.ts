import { branchRef } from "../../../protocol/names.ts";
import type { CheckFailure } from "../../../protocol/nouns/checks.ts";
import { OUTSIDE_CI } from "../../../protocol/nouns/checks.ts";
import type { Check } from "../../../protocol/nouns/policy.ts";
import { isCommand } from "../../../protocol/nouns/policy.ts";
import { quote } from "../../../protocol/refusal.ts";
import { judgeStatuses } from "../../../protocol/rules/commit-statuses.ts";
import { branchRefused } from "../../../protocol/rules/mirror.ts";
import { shortCommit } from "../../../protocol/words/plain.ts";
import { reportRun } from "../../core/queue/check-lease.ts";
import { checksOf, outsideLeaseOf } from "../../core/queue/outside-runs.ts";
import { activeQueues, saveQueue } from "../../core/queue/state.ts";
import type { CheckLease } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { sendLargeFiles } from "./branches/large-files.ts";
import type { Sync } from "./branches/state.ts";
import { failureOf } from "./host/failures.ts";
import type { HostSession } from "./host/session.ts";
import { withSpent } from "./host/spent-branches.ts";

/** CI has its own queue, so it gets longer than a command does. */
const USUAL_SECONDS = 3_600;

function candidateBranch(commit: string): string {
  return `zz/queue/${shortCommit(commit)}`;
}

interface OutsideRun {
  lease: CheckLease;
  checks: Check[];
}

export async function outsideRuns(state: RepoState): Promise<OutsideRun[]> {
  return (await activeQueues(state)).flatMap((queue) => {
    const lease = outsideLeaseOf(queue);
    return lease && queue.trial
      ? { lease, checks: checksOf(queue.trial, lease).filter((check) => !isCommand(check)) }
      : [];
  });
}

/** Returns null if the commit has passed, and undefined if CI has yet to say. */
async function resultOf(session: HostSession, { lease, checks }: OutsideRun): Promise<CheckFailure | null | undefined> {
  const statuses = await session.api.statuses(lease.commit);
  const waitedMs = session.engine.clock() - (lease.offered_ms ?? Number.POSITIVE_INFINITY);
  let isPending = false;
  for (const { name, status = "", timeout_seconds = USUAL_SECONDS } of checks) {
    const verdict = judgeStatuses(statuses, [status]);
    if (verdict.state === "failed") return failureOf(session, name, verdict.failures);
    if (verdict.state === "passed") continue;
    if (waitedMs > timeout_seconds * 1_000) {
      const output = `CI did not finish ${quote(status)} on the branch ${candidateBranch(lease.commit)}.`;
      return { check: name, reason: `timed out after ${timeout_seconds} s`, output };
    }
    isPending = true;
  }
  return isPending ? undefined : null;
}

async function offer(session: HostSession, sync: Sync, { id, commit, base }: CheckLease): Promise<void> {
  const branch = candidateBranch(commit);
  await session.write(async (_tx, host) => withSpent(host, branch, commit));
  await sendLargeFiles({ ...sync, mirror: { ...sync.mirror, branch } }, commit, [sync.mirror.seen ?? base]);
  const outcome = await sync.link.push(commit, branchRef(branch));
  if (outcome !== "pushed") throw branchRefused(sync.mirror.remote.url, branch, outcome);
  await session.write(async (tx) => {
    for (const queue of await activeQueues(tx)) {
      const leases = queue.leases.map((lease) => (lease.id === id ? { ...lease, offered_ms: tx.nowMs } : lease));
      if (outsideLeaseOf(queue)?.id === id) saveQueue(tx, { ...queue, leases });
    }
    return undefined;
  });
}

/** Publishes each commit that waits for outside CI, and reports the results that are in. Returns the branches in use. */
export async function serveOutsideRuns(session: HostSession, sync: Sync): Promise<string[]> {
  const waiting: string[] = [];
  for (const run of await session.read(outsideRuns)) {
    const { id, commit, offered_ms } = run.lease;
    waiting.push(candidateBranch(commit));
    await session.attempt(async () => {
      // A host knows nothing of a commit that it has not been sent.
      const isKnown = offered_ms !== undefined || commit === sync.mirror.seen;
      const result = isKnown ? await resultOf(session, run) : undefined;
      if (result === undefined) return offered_ms === undefined ? offer(session, sync, run.lease) : undefined;
      await session.write(async (tx) => {
        const isNeeded = (await outsideRuns(tx)).some(({ lease }) => lease.id === id);
        if (isNeeded) await reportRun(tx, OUTSIDE_CI, id, result);
        return undefined;
      });
    });
  }
  return waiting;
}
