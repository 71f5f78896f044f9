import type { CascadeRecord, Progress } from "../../../protocol/nouns/cascade.ts";
import { isOverBudget, nextTargets } from "../../../protocol/rules/cascades.ts";
import { isStopped } from "../../../protocol/rules/holds.ts";
import { exactUsdText } from "../../../protocol/words/plain.ts";
import { isExhausted } from "../../core/tasks/budgets.ts";
import { coalescedJob } from "../../runtime/coalesced-job.ts";
import { type Engine, perEngine } from "../../runtime/engine.ts";
import { type Message, send } from "../../runtime/messages.ts";
import { whyReadOnly } from "../../runtime/read-only.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { openLaneMessage, progressMessage } from "./dependent.ts";
import { CASCADE_TOPIC } from "./indexer.ts";
import { asOtherRepo } from "./repos.ts";

type Changes = Record<string, Partial<Progress>>;

/** Returns the reason why a cascade may open no more Lanes for now, if there is one. */
export async function whyPaused(state: RepoState, cascade: CascadeRecord, nowMs: number): Promise<string | undefined> {
  const { policy, repo } = state;
  const { frozen, status } = await state.lanes.need(cascade.id);
  if (cascade.source !== repo.id) return "It was started in the repo that this one was restored from.";
  if (cascade.rolled) return "It was rolled back.";
  if (frozen || status === "closed") return `Its Lane is ${frozen?.status ?? status}.`;
  if (isStopped(repo.settings.stopped, cascade.from)) return `${cascade.from} is stopped.`;
  if (isOverBudget(policy, cascade.targets))
    return `It has spent its cascade.budget_cap_usd of ${exactUsdText(policy.cascade.budget_cap_usd ?? 0)}.`;
  if (policy.budget.on_exhausted === "hold_cascades" && (await isExhausted(state, nowMs)))
    return "This month's budget is spent.";
  return undefined;
}

/** The ids of the targets to open next. */
async function dueIn(state: RepoState, id: string, nowMs: number): Promise<string[]> {
  const cascade = await state.rows("cascades").need(id);
  if (await whyPaused(state, cascade, nowMs)) return [];
  return nextTargets(state.policy, cascade.targets).map((target) => target.id);
}

/**
 * Records progress, and marks the next targets active. That happens under the source's lock, before their Lanes open.
 */
async function record(tx: Transaction, { id, from }: CascadeRecord, changes: Changes): Promise<void> {
  const by = { lane: id, from, automatic: true } as const;
  const update = async (targets: Changes): Promise<unknown> =>
    Object.keys(targets).length > 0 && tx.append([{ type: "CASCADE_UPDATE", ...by, targets }]);
  await update(changes);
  const next = await dueIn(tx, id, tx.nowMs);
  await update(Object.fromEntries(next.map((target) => [target, { state: "active" }])));
}

/** Returns what has changed in the dependents, and the active targets whose Lanes have not been opened. */
async function readProgress(engine: Engine, cascade: CascadeRecord): Promise<{ changes: Changes; unopened: string[] }> {
  const changes: Changes = {};
  const unopened = [];
  for (const { id, ...known } of cascade.targets) {
    if (known.state === "queued" || known.state === "unreachable") continue;
    const answer = await send(engine, id, progressMessage, cascade.id);
    const now: Partial<Progress> | null = answer === undefined ? { state: "unreachable" } : answer;
    if (!now && known.state === "active") unopened.push(id);
    if (now && (now.state !== known.state || (now.spent_usd ?? known.spent_usd) !== known.spent_usd)) changes[id] = now;
  }
  return { changes, unopened };
}

/** Loops until there is nothing to record. That also corrects any stale progress that a slower process has recorded. */
async function advance(engine: Engine, repo: RepoRow, id: string): Promise<void> {
  while (!engine.closing.aborted) {
    const found = await engine.store.read(repo, async (state) => {
      const cascade = await state.rows("cascades").get(id);
      if (cascade?.source !== repo.id) return undefined;
      return { cascade, source: asOtherRepo(state.repo), next: await dueIn(state, id, engine.clock()) };
    });
    if (!found) return;
    const { cascade, source, next } = found;
    const { changes, unopened } = await readProgress(engine, cascade);
    for (const target of unopened) {
      if (cascade.rolled) changes[target] = { state: "closed" };
      else if ((await send(engine, target, openLaneMessage, { source, cascade })) === false)
        changes[target] = { state: "unreachable" };
    }
    if (Object.keys(changes).length + next.length > 0)
      await engine.store.write(repo, (tx) => record(tx, cascade, changes));
    else if (unopened.length === 0) return;
  }
}

async function makeOffers(engine: Engine, repo: RepoRow): Promise<void> {
  for (const offer of await engine.store.read(repo, (state) => state.rows("cascadeOffers").all())) {
    const [source, cascade] = await engine.store.read(
      repo,
      async (state) => [asOtherRepo(state.repo), await state.rows("cascades").need(offer.cascade)] as const,
    );
    if (!cascade.rolled) await send(engine, offer.target, openLaneMessage, { source, cascade });
    await engine.store.write(repo, async (tx) => tx.rows("cascadeOffers").delete(offer.key));
  }
}

/** The cascades with new entries in their Lanes, by source repo. These are checked even if they had ended. */
const dirtyCascades = perEngine(() => new Map<string, Set<string>>());

/** Opens the next Lanes of a repo's cascades, and records their progress. It writes nothing if there is no cascade. */
export const advanceCascades = coalescedJob(async (engine, repo) => {
  const ids = dirtyCascades(engine).get(repo.id) ?? new Set();
  dirtyCascades(engine).delete(repo.id);
  const { open, offers } = await engine.store.read(repo, async (state) => ({
    open: await state.rows("cascades").find("unsettled"),
    offers: await state.rows("cascadeOffers").find("some", 1),
  }));
  for (const { id } of open) ids.add(id);
  if (ids.size + offers.length === 0 || (await whyReadOnly(engine, repo))) return;
  for (const id of ids) await advance(engine, repo, id);
  await makeOffers(engine, repo);
});

/** Tells a cascade's source that there are new entries in one of its Lanes. */
export const advanceMessage: Message<string, void> = {
  name: "cascade_advance",
  run(engine, repo, id) {
    dirtyCascades(engine).set(repo.id, (dirtyCascades(engine).get(repo.id) ?? new Set<string>()).add(id));
    return advanceCascades(engine, repo);
  },
};

/** Advances the cascades that some commits' topics name. Their sources may be other repos. */
export async function followCascades(engine: Engine, topics: Iterable<string>): Promise<void> {
  for (const topic of topics) {
    if (!topic.startsWith(CASCADE_TOPIC)) continue;
    const [source = "", id = ""] = topic.slice(CASCADE_TOPIC.length).split(":");
    await send(engine, source, advanceMessage, id);
  }
}
