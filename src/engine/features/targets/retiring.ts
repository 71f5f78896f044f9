import type { TaskRecord } from "../../../protocol/nouns/task.ts";
import { automatic } from "../../../protocol/rules/context.ts";
import { isTarget } from "../../../protocol/rules/targets.ts";
import { setTimer } from "../../core/indexes/records.ts";
import { targetOfQueue } from "../../core/queue/state.ts";
import type { Transaction } from "../../store/transaction.ts";

// A retired target's Changesets are held, and go on if it is declared again. Its tasks need attention until then, so
// that none waits unseen.

const PARKED_AT_ONCE = 100;
const EVERY_TARGET = "all";

export async function noticeRetirements(tx: Transaction): Promise<void> {
  if (!tx.appended.some((entry) => entry.type === "SETTINGS" && entry.policy?.targets)) return;
  for (const queue of await tx.rows("queues").all())
    if (!isTarget(tx, targetOfQueue(queue))) tx.rows("queues").delete(queue.ref);
  tx.topics.add("queue");
  await offerAgain(tx);
  await parkRetiredWork(tx);
}

function whyParked({ id, target }: TaskRecord): string {
  return `Its target, ${target}, has been retired. Cancel it, or give it another: zz ask edit ${id} --target BRANCH`;
}

/** Offers the tasks of a target that has been declared again. */
async function offerAgain(tx: Transaction): Promise<void> {
  const from = tx.context.owner;
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: TaskRecord[] = await tx.tasks.find(
      "page",
      "oldest",
      after,
      { state: "needs_attention" },
      PARKED_AT_ONCE,
    );
    for (const task of page.filter((each) => each.parked === whyParked(each) && isTarget(tx, each.target)))
      await tx.append([automatic({ type: "RETRY", lane: task.lane, from, task: task.id })]);
    after = page[PARKED_AT_ONCE - 1]?.seq;
  }
}

/** Parks some of the tasks of retired targets, and sets a timer if there may be more. */
export async function parkRetiredWork(tx: Transaction): Promise<void> {
  for (let [first] = await tx.tasks.find("oneUnparkedAfter", ""); first; ) {
    const { target } = first;
    [first] = await tx.tasks.find("oneUnparkedAfter", target);
    if (isTarget(tx, target)) continue;
    const tasks = await tx.tasks.find("unparkedFor", target, PARKED_AT_ONCE);
    const from = tx.context.owner;
    for (const task of tasks)
      await tx.append([automatic({ type: "PARK", lane: task.lane, from, task: task.id, reason: whyParked(task) })]);
    if (tasks.length === PARKED_AT_ONCE) return setTimer(tx, "retired_targets", EVERY_TARGET, tx.nowMs);
  }
}
