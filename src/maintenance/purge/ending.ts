import { openAsksOf } from "../../engine/core/repo/in-flight.ts";
import type { Transaction } from "../../engine/store/transaction.ts";
import { changesetOf } from "../../protocol/nouns/ask.ts";
import { isLive } from "../../protocol/nouns/changeset.ts";
import type { ActorContext } from "../../protocol/rules/context.ts";
import { endFollowUp, endPurged } from "../../protocol/rules/purge.ts";

/** Takes the live Changesets among these out of review and the queue, and returns their ids. */
export async function endChangesets(tx: Transaction, context: ActorContext, ids: readonly string[]): Promise<string[]> {
  const ended: string[] = [];
  for (const id of ids) {
    const changeset = await tx.changesets.need(id);
    if (!isLive(changeset)) continue;
    const task = changeset.task ? await tx.tasks.need(changeset.task) : undefined;
    await tx.append(endPurged(context, changeset, await openAsksOf(tx, id), task));
    ended.push(id);
  }
  return ended;
}

/** Makes each task that would start from this Changeset start afresh instead. */
export async function endFollowUps(tx: Transaction, context: ActorContext, id: string): Promise<void> {
  for (const ask of await tx.asks.find("unansweredTasks")) {
    if (ask.task && changesetOf(ask) === id) await tx.append(endFollowUp(context, ask, await tx.tasks.need(ask.task)));
  }
}
