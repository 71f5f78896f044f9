import type { Incident } from "../../../protocol/operations/governance.ts";
import { coalescedJob } from "../../runtime/coalesced-job.ts";
import type { Transaction } from "../../store/transaction.ts";
import { rollDownstream } from "../cascades/roll.ts";
import { roll } from "../reverts/roll.ts";
import type { RollOrder } from "../reverts/targets.ts";
import { planDrop, planStop } from "./drop.ts";

/**
 * Appends the STOP and the DROP. The ROLL needs git and can't run in a transaction, so it is saved for
 * `finishRunbooks`, which any process may run.
 */
export async function startRunbook(tx: Transaction, order: RollOrder, id: string): Promise<Partial<Incident>> {
  const { drafts: stopping, ...stopped } = await planStop(tx, order);
  await tx.append(stopping);
  const { drafts: dropping, ...dropped } = await planDrop(tx, tx.context, order);
  await tx.append(dropping);
  tx.rows("runbooks").put({ id, ...order });
  tx.topics.add("runbook");
  return { ...stopped, ...dropped };
}

export const finishRunbooks = coalescedJob(async (engine, repo) => {
  const write = <T>(work: (tx: Transaction) => Promise<T>): Promise<T> => engine.store.write(repo, work);
  for (const order of await engine.store.read(repo, (state) => state.rows("runbooks").all())) {
    await roll(engine, repo, order, write);
    await rollDownstream(engine, repo, order);
    await write(async (tx) => tx.rows("runbooks").delete(order.id));
  }
});
