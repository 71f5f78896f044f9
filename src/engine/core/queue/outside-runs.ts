import { OUTSIDE_CI } from "../../../protocol/nouns/checks.ts";
import type { Check } from "../../../protocol/nouns/policy.ts";
import { isCommand } from "../../../protocol/nouns/policy.ts";
import type { Assignment, Trial } from "../../../protocol/rules/trial.ts";
import { nextRun } from "../../../protocol/rules/trial-runs.ts";
import type { CheckLease, Queue } from "../../schema/working-tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import { commitsRunning, liveLeases } from "./state.ts";

// A check with a `status` is run by outside CI. That holds a lease as a runner does, but is given it: at once if the
// commit needs no command, and otherwise once a runner has passed those. The mirror's sync reports for it.

/** The topic of a commit that gives the mirror's sync something to do on the host. */
export const UPSTREAM_TOPIC = "upstream";

export function checksOf({ suite }: Trial, { checks }: Pick<Assignment, "checks">): Check[] {
  return suite.checks.filter(({ name }) => checks.includes(name));
}

export function outsideLeaseOf(queue: Queue): CheckLease | undefined {
  return liveLeases(queue).find(({ runner }) => runner === OUTSIDE_CI);
}

export function needsNoRunner(trial: Trial, run: Assignment): boolean {
  const checks = checksOf(trial, run);
  return checks.length > 0 && !checks.some(isCommand);
}

export function leaseToOutside(tx: Transaction, { commit, base, checks, began }: Assignment): CheckLease {
  tx.topics.add(UPSTREAM_TOPIC);
  return { commit, base, checks, began, id: tx.context.newId("run"), runner: OUTSIDE_CI };
}

/** The run to give to outside CI now, if the next one needs no runner. */
export function nextOutsideRun(queue: Queue & { trial: Trial }): Assignment | undefined {
  const next = outsideLeaseOf(queue) ? undefined : nextRun(queue.trial, commitsRunning(queue), queue.red?.failures);
  return next && needsNoRunner(queue.trial, next) ? next : undefined;
}
