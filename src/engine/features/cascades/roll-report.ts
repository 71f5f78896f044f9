import type { Reverted } from "../../../protocol/nouns/revert.ts";
import type { Incident } from "../../../protocol/operations/governance.ts";
import { mayRead } from "../../core/repo/view.ts";
import type { Engine } from "../../runtime/engine.ts";
import { catchUpMessage, type Message, send } from "../../runtime/messages.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { previewRoll, withOrders, withProgress } from "../reverts/roll.ts";
import type { RollOrder } from "../reverts/targets.ts";
import { followCascades } from "./advance.ts";
import { CASCADE_TOPIC } from "./indexer.ts";
import { ordersBelow, proposalId } from "./roll.ts";

type Listed = Incident["downstream"];

export const previewMessage: Message<RollOrder, Reverted[]> = { name: "cascade_roll_preview", run: previewRoll };

/** Says what has become of the revert of one item of a preview. */
export const outcomeMessage: Message<{ item: Reverted; wasOrdered: boolean }, Listed> = {
  name: "cascade_roll_outcome",
  async run(engine, repo, { item, wasOrdered }) {
    const [ordered = item] = wasOrdered ? await withOrders(engine, repo, [item]) : [];
    const proposed = await engine.store.read(repo, (state) => state.changesets.get(proposalId(repo, item)));
    return withProgress(engine, repo, [
      { ...ordered, repo: repo.slug, revert: ordered.revert ?? proposed?.id ?? null },
    ]);
  },
};

/**
 * Lists what a ROLL would revert in the downstream repos that the caller can read. If `act` is given, also runs it,
 * lands what can land, and reports the outcome of each revert.
 */
export async function reportDownstream(
  engine: Engine,
  source: RepoRow,
  order: RollOrder,
  act?: () => Promise<void>,
): Promise<Listed> {
  const planned = [];
  const topics = new Set<string>();
  for await (const { source: from, cascade, repo, order: there } of ordersBelow(engine, source, order)) {
    topics.add(`${CASCADE_TOPIC}${from}:${cascade}`);
    if (!(await engine.store.storage.read((db) => mayRead(db, repo, { username: order.from })))) continue;
    for (const item of (await send(engine, repo.id, previewMessage, there)) ?? []) planned.push({ repo, item });
  }
  if (act) {
    await act();
    for (const id of new Set(planned.map(({ repo }) => repo.id))) await send(engine, id, catchUpMessage, undefined);
    await followCascades(engine, topics);
  }
  const listed: Listed = [];
  for (const { repo, item } of planned)
    listed.push(...((await send(engine, repo.id, outcomeMessage, { item, wasOrdered: Boolean(act) })) ?? []));
  return listed;
}
