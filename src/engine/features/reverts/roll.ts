import type { Draft } from "../../../protocol/nouns/entry.ts";
import type { Reverted, RevertRecord } from "../../../protocol/nouns/revert.ts";
import { automatic } from "../../../protocol/rules/context.ts";
import { cancellationEntries, withdraw } from "../../../protocol/rules/editing.ts";
import { headingOf, proposeRevert } from "../../../protocol/rules/incidents.ts";
import { some, titleOf } from "../../../protocol/text.ts";
import { shortCommit } from "../../../protocol/words/plain.ts";
import { revertOf } from "../../core/indexes/records.ts";
import { finishIntent } from "../../core/queue/intents.ts";
import { queueStatus } from "../../core/queue/status.ts";
import { isLanding, openAsksOf } from "../../core/repo/in-flight.ts";
import { taskFacts } from "../../core/repo/lookup.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { type Branch, branchesOf } from "./branch.ts";
import { effectiveReverts } from "./landings.ts";
import { type Plan, type PlannedRevert, planReverts } from "./plan.ts";
import { isInProgress, openTaskOf, progressOf } from "./progress.ts";
import { findRemaining, ownRevertsOfOthers, type Remaining, type RollOrder } from "./targets.ts";

/** Runs `work` in a transaction. If `work` returns undefined, it has written nothing. */
type Write = (work: (tx: Transaction) => Promise<Reverted[] | undefined>) => Promise<Reverted[] | undefined>;

interface RollPlan extends Plan<Remaining> {
  /**
   * The target's landings that are still on the branch, newest first. Any that is missing from `reverts` is covered by
   * an earlier ROLL.
   */
  remaining: Remaining[];
  /** Changes whenever another revert is ordered, revised or landed. */
  version: string;
}

async function revertsVersion(state: RepoState): Promise<string> {
  return JSON.stringify((await effectiveReverts(state)).map(({ newest, landed_seq }) => [newest, landed_seq]));
}

/**
 * Plans a revert for each of the target's landings that has none, or whose earlier revert has stalled. If a stalled
 * revert has a task and would only conflict again, it is left to that task.
 */
async function planOnBranch(
  engine: Engine,
  repo: RepoRow,
  branch: Branch,
  order: RollOrder,
  idOf: (landing: Remaining) => string,
): Promise<Omit<RollPlan, "version">> {
  const read = <T>(work: (state: RepoState) => Promise<T>): Promise<T> => engine.store.read(repo, work);
  const remaining = await findRemaining(engine, repo, branch, order);
  const idle: Remaining[] = [];
  const hasTask = new Set<Remaining>();
  await read(async (state) => {
    for (const landing of remaining) {
      if (!landing.pending || !(await isInProgress(state, landing.pending))) idle.push(landing);
      if (landing.pending && (await openTaskOf(state, landing.pending))) hasTask.add(landing);
    }
  });
  const restores = await read((state) => ownRevertsOfOthers(state, order, idle));
  // Rolling a Lane means that its tasks were a mistake. Rolling an Agent leaves its tasks still to be done.
  const options = { reason: order.reason, redo: "agent" in order.target, ordered: true, restores, idOf };
  const plan = await planReverts(engine, repo, branch, idle, options);

  const isLeftToTask = ({ landing, conflicts, waitsFor }: PlannedRevert<Remaining>): boolean =>
    hasTask.has(landing) && (conflicts.length > 0 || waitsFor !== undefined);
  const existingIds = new Map(
    plan.reverts.filter(isLeftToTask).map(({ revert, landing }) => [revert.id, landing.pending?.newest]),
  );
  const reverts = plan.reverts.filter((planned) => !isLeftToTask(planned));
  for (const { revert, landing } of reverts) {
    revert.revises = landing.pending?.newest ?? null;
    revert.reverts.after &&= revert.reverts.after.map((id) => existingIds.get(id) ?? id);
  }
  return { ...plan, reverts, remaining };
}

/** Plans a ROLL on every branch that changes can land on. */
export async function planRoll(
  engine: Engine,
  repo: RepoRow,
  order: RollOrder,
  idOf = (_: Remaining) => engine.newId("cs"),
): Promise<RollPlan> {
  const intents = await engine.store.read(repo, (state) => state.rows("intents").all());
  for (const intent of intents) await finishIntent(engine, repo, intent);
  const version = await engine.store.read(repo, revertsVersion);
  const plans = new Map<string, Omit<RollPlan, "version">>();
  for (const branch of await branchesOf(engine, repo))
    plans.set(branch.name, await planOnBranch(engine, repo, branch, order, idOf));
  return {
    version,
    reverts: [...plans.values()].flatMap(({ reverts }) => reverts),
    remaining: [...plans.values()].flatMap(({ remaining }) => remaining),
    async store(chosen) {
      for (const [name, plan] of plans) {
        const own = chosen.filter(({ landing }) => landing.branch === name);
        if (own.length > 0) await plan.store(own);
      }
    },
  };
}

function predictionOf({ conflicts, waitsFor }: PlannedRevert): Pick<Reverted, "why" | "conflicts"> {
  if (waitsFor) return { why: `Its revert would wait for that of the newer commit ${shortCommit(waitsFor)}.` };
  if (conflicts.length === 0) return { why: null, conflicts };
  return { why: `Its revert would conflict in ${some(conflicts)}, and become a task.`, conflicts };
}

/**
 * Lists each of the target's commits that is still on the branch. Unless `ordered` is set, new reverts have no ids, and
 * the list predicts what would happen to them.
 */
async function listCommits(engine: Engine, repo: RepoRow, plan: RollPlan, ordered: boolean): Promise<Reverted[]> {
  const planned = new Map(plan.reverts.map((each) => [each.landing, each]));
  const items: Reverted[] = [];
  for (const landing of plan.remaining) {
    const { changeset, decisions, pending } = landing;
    const own = planned.get(landing);
    const outcome = own
      ? { revert: ordered ? own.revert.id : null, state: null, kept_for: own.revert.reverts.kept?.for }
      : { revert: pending?.newest ?? null, state: null, earlier: true as const };
    const prediction = own && !ordered ? predictionOf(own) : { why: null };
    const part = changeset && decisions.length === 0 && { part: changeset.id };
    for (const { commit } of decisions.length > 0 ? decisions : [landing]) {
      const title = `Revert "${titleOf(changeset?.message ?? (await engine.git(repo).readCommit(commit)).message)}"`;
      items.push({ commit, target: landing.branch, ...part, title, ...outcome, ...prediction });
    }
  }
  return items;
}

/** Returns the items with the current state of each one's revert. */
export function withProgress<Item extends Reverted>(
  engine: Engine,
  repo: RepoRow,
  items: readonly Item[],
): Promise<Item[]> {
  return engine.store.read(repo, async (state) => {
    const { waits_for } = await queueStatus(engine, state);
    const updated: Item[] = [];
    for (const item of items) {
      const changeset = item.revert ? await state.changesets.get(item.revert) : undefined;
      const revert = changeset && (await revertOf(state, changeset));
      updated.push(revert ? { ...item, ...(await progressOf(state, revert, waits_for)) } : item);
    }
    return updated;
  });
}

/** Replaces a dry run's predictions with the reverts that have since been ordered. */
export function withOrders(engine: Engine, repo: RepoRow, predicted: readonly Reverted[]): Promise<Reverted[]> {
  return engine.store.read(repo, async (state) => {
    const items: Reverted[] = [];
    for (const { conflicts: _predicted, ...item } of predicted) {
      const undone = await (item.part ? state.changesets.need(item.part) : state.rows("decisions").need(item.commit));
      const isOfItem = (revert: RevertRecord): boolean =>
        revert.target === item.target &&
        (item.part ? revert.changeset === item.part : revert.decisions.includes(item.commit));
      const ordered =
        undone.target === item.target ? undone.reverted_by : (await effectiveReverts(state)).findLast(isOfItem)?.newest;
      items.push({ ...item, revert: ordered ?? item.revert, why: null });
    }
    return items;
  });
}

function rolledCommits({ landing, revert }: PlannedRevert<Remaining>): Draft<"ROLL">["commits"] {
  const { author, changeset, decisions, pending, target, branch } = landing;
  const inherited = target !== branch && { inherited_by: branch };
  const common = { author, revert: revert.id, ...(pending && { again: true as const }), ...inherited };
  if (changeset && decisions.length === 0)
    return [{ ...common, commit: landing.commit, topics: revert.topics, part: changeset.id }];
  return decisions.map(({ commit }, index) => ({ ...common, commit, topics: index === 0 ? revert.topics : [] }));
}

/** Ends the backports of a rolled landing that are still on their way, since they would bring it to another target. */
async function dropBackports(
  tx: Transaction,
  { commit, changeset }: Remaining,
  { from, reason }: RollOrder,
): Promise<void> {
  for (const id of await tx.linked("backports", commit)) {
    const backport = await tx.changesets.need(id);
    if (backport.backports?.changeset === (changeset?.id ?? null) && !(await isLanding(tx, id)))
      await tx.append(withdraw(from, await openAsksOf(tx, id), "dropped", reason));
  }
}

/**
 * Appends the ROLL and its reverts. Returns false, having written nothing, if another ROLL or a worker has made the
 * plan out of date.
 */
async function recordRoll(tx: Transaction, order: RollOrder, { reverts, version }: RollPlan): Promise<boolean> {
  if ((await revertsVersion(tx)) !== version) return false;
  const pending = await tx.rows("reverts").needAll(reverts.flatMap(({ landing }) => landing.pending?.id ?? []));
  for (const revert of pending) if (await isInProgress(tx, revert)) return false;

  await tx.append([{ type: "ROLL", ...headingOf(order), forfeit: true, commits: reverts.flatMap(rolledCommits) }]);
  const context = { ...tx.context, agent: order.from, role: "owner" as const };
  for (const revert of pending) {
    const task = await openTaskOf(tx, revert);
    const cancellation = { reason: "A new ROLL has queued its revert again.", unblock: true };
    if (task)
      await tx.append(
        cancellationEntries(context, { ...(await taskFacts(tx, task.id)), open: [] }, cancellation).map(automatic),
      );
  }
  for (const { revert, landing } of reverts) {
    await tx.append(proposeRevert(tx.context, revert, order.from));
    await dropBackports(tx, landing, order);
  }
  return true;
}

/** Returns what a ROLL would revert, and predicts which reverts would conflict or wait. */
export async function previewRoll(engine: Engine, repo: RepoRow, order: RollOrder): Promise<Reverted[]> {
  return withProgress(engine, repo, await listCommits(engine, repo, await planRoll(engine, repo, order), false));
}

/** Queues the reverts that the target's work needs, and lists all of that work which is still on the branch. */
export async function roll(engine: Engine, repo: RepoRow, order: RollOrder, write: Write): Promise<Reverted[]> {
  for (;;) {
    const plan = await planRoll(engine, repo, order);
    const items = await listCommits(engine, repo, plan, true);
    if (plan.reverts.length === 0) return items;
    await plan.store(plan.reverts);
    const written = await write(async (tx) => ((await recordRoll(tx, order, plan)) ? items : undefined));
    if (written) return written;
  }
}
