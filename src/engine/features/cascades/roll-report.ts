import type { Incident } from "../../../protocol/operations/governance.ts";
import { mayRead } from "../../core/repo/view.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { previewRoll, withOrders, withProgress } from "../reverts/roll.ts";
import type { RollOrder } from "../reverts/targets.ts";
import { followCascades } from "./advance.ts";
import { CASCADE_TOPIC } from "./indexer.ts";
import { ordersBelow, proposalId } from "./roll.ts";

type Listed = Incident["downstream"];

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
    for (const item of await previewRoll(engine, repo, there)) planned.push({ repo, item });
  }
  if (act) {
    await act();
    for (const repo of new Set(planned.map(({ repo }) => repo))) await engine.scheduler.catchUp(repo);
    await followCascades(engine, topics);
  }
  const listed: Listed = [];
  for (const { repo, item } of planned) {
    const [ordered = item] = act ? await withOrders(engine, repo, [item]) : [];
    const proposed = await engine.store.read(repo, (state) => state.changesets.get(proposalId(repo, item)));
    const known = { ...ordered, repo: repo.slug, revert: ordered.revert ?? proposed?.id ?? null };
    listed.push(...(await withProgress(engine, repo, [known])));
  }
  return listed;
}
