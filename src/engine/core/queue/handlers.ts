import { type ActorContext, coordinates, requireRole } from "../../../protocol/rules/context.ts";
import { clearToLand } from "../../../protocol/rules/landing.ts";
import { everyPolicy, policyOn } from "../../../protocol/rules/targets.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { Transaction } from "../../store/transaction.ts";
import { headOf } from "../repo/git.ts";
import { activeQueues, saveQueue } from "./state.ts";
import { waitForQueue } from "./wait.ts";

async function clearAll(tx: Transaction, context: ActorContext): Promise<void> {
  if (everyPolicy(tx.policy).every(({ auto_merge }) => auto_merge.on_approval)) return;
  for (const submit of await tx.asks.find("readyOfKind", "submit_changeset")) {
    if (
      !policyOn(tx, submit.target as string).auto_merge.on_approval &&
      coordinates(context, await tx.lanes.need(submit.lane))
    )
      await tx.append(clearToLand(context, submit));
  }
}

/**
 * Schedules each red head to be checked again now. It may have failed for an outside reason, such as a registry being
 * down.
 */
async function retryRedHead(tx: Transaction, context: ActorContext): Promise<void> {
  requireRole(context, "maintainer", "Checking a red head again");
  for (const queue of await activeQueues(tx)) {
    // Every queued change gets another run too, and the backoff starts again.
    const red = queue.red && { ...queue.red, together: [], alone: [], retries: 0, retryAtMs: tx.nowMs };
    if (red) saveQueue(tx, { ...queue, red });
  }
}

export const queueHandlers = {
  async queue_drain(
    call,
    { as_coordinator, recheck, unless_attended, wait_seconds = call.engine.limits.wait_seconds },
  ) {
    if (recheck) await call.write(retryRedHead);
    if (as_coordinator) await call.write(clearAll);
    const status = await waitForQueue(call, { seconds: wait_seconds, unlessAttended: unless_attended });
    // The caller will look at what has happened, which includes the changes that a landing sends back.
    await call.engine.scheduler.catchUp(call.repo);
    return { ...status, head: await headOf(call.engine, call.repo) };
  },
} satisfies SomeHandlers;
