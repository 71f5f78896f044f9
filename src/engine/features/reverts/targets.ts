import { mayActAs } from "../../../protocol/names.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { Target } from "../../../protocol/nouns/entry.ts";
import type { RevertRecord } from "../../../protocol/nouns/revert.ts";
import type { Order } from "../../../protocol/rules/incidents.ts";
import { partsOf, revertOf } from "../../core/indexes/records.ts";
import { familyOf } from "../../core/repo/lanes.ts";
import { findDecision } from "../../core/repo/lookup.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { DecisionRecord } from "../../schema/tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { type Branch, revertsOn } from "./branch.ts";
import {
  collectLanded,
  effectiveReverts,
  indexByUndoneId,
  type Landing,
  landingOfChangeset,
  landingOfSteps,
} from "./landings.ts";
import { pushesIn, type Step, stepsOf } from "./pushes.ts";

export interface RollOrder extends Order {
  /** A time, or a commit. */
  since?: string;
}

/**
 * One of the target's landings. `pending` is the revert that an earlier ROLL ordered for it, if that has not landed.
 */
export interface Remaining extends Landing {
  /** The branch that still has it. */
  branch: string;
  pending?: RevertRecord;
}

type SinceFilter = (when: { seq: number; at: string }) => boolean;

/** Returns a filter for the landings after `since`, which is a time or a commit. Refuses an unknown commit. */
export async function boundOf(state: RepoState, since: string | undefined): Promise<SinceFilter> {
  if (since === undefined) return () => true;
  if (since.includes(":")) return ({ at }) => Date.parse(at) >= Date.parse(since);
  const bound = await findDecision(state, since);
  return ({ seq }) => seq > bound.seq;
}

interface Search {
  engine: Engine;
  repo: RepoRow;
  order: RollOrder;
  branch: Branch;
  isTarget(agent: string, lane: string): boolean;
  isRecent: SinceFilter;
  undone: Map<string, RevertRecord>;
}

/**
 * Whether to revert this Changeset as a unit. A Lane Changeset is reverted either whole or part by part, never both. It
 * is reverted whole if the target is a Lane, or if the target revised it, since a revision can't be separated from the
 * parts.
 */
async function isRevertedAsUnit(
  { order, isTarget, undone }: Search,
  state: RepoState,
  changeset: Changeset,
): Promise<boolean> {
  const isRevertedWhole = (whole: Changeset): boolean =>
    isTarget(whole.author, whole.lane) && ("lane" in order.target || whole.revises !== null);
  if (changeset.parts) return isRevertedWhole(changeset);
  const decision = await state.rows("decisions").get(changeset.commit as string);
  if (!decision?.parts?.includes(changeset.id) || undone.has(changeset.id)) return true;
  const whole = await state.changesets.need(decision.changeset as string);
  return !isRevertedWhole(whole) && !undone.has(whole.id);
}

function remainingChangesets(search: Search): Promise<Remaining[]> {
  const { engine, repo, branch, isTarget, isRecent, undone } = search;
  return collectLanded(engine, repo, async (changeset, state) => {
    const pending = undone.get(changeset.id);
    // A backport is also the work of whoever made the original.
    const maker = [changeset, changeset.backports].find((work) => work && isTarget(work.author, work.lane));
    if (changeset.reverts?.ordered || pending?.landed_seq || !maker || !(await branch.has(changeset))) return undefined;
    if (!(await isRevertedAsUnit(search, state, changeset))) return undefined;
    const landing = await landingOfChangeset(state, engine.git(repo), changeset);
    if (landing.target !== branch.name && landing.before === landing.after) return undefined;
    const at = (await state.asks.need(changeset.submit_ask)).answer?.at ?? changeset.at;
    return isRecent({ seq: landing.position, at })
      ? { ...landing, author: maker.author, branch: branch.name, pending }
      : undefined;
  });
}

/**
 * Returns the target's pushes. A push belongs to no Lane. The repo's first push is skipped because it is the existing
 * history, and commits from a mirror because they are upstream's work.
 */
async function remainingPushes(search: Search): Promise<Remaining[]> {
  const { engine, repo, order, branch, isTarget, isRecent, undone } = search;
  if ("lane" in order.target) return [];
  const decisions = await engine.store.read(repo, (state) => state.rows("decisions").find("oldestFirst"));
  const landings: Remaining[] = [];
  for (const push of pushesIn(decisions)) {
    const { merged_via, author, lane } = push.decisions[0] as DecisionRecord;
    if (merged_via !== "direct_push" || !isTarget(author, lane)) continue;
    const runs: { steps: Step[]; pending: RevertRecord | undefined }[] = [];
    for (const step of await stepsOf(engine.git(repo), push)) {
      const pending = undone.get(step.after);
      const decision = step.decisions.at(-1) as DecisionRecord;
      if (!step.before || pending?.landed_seq || !isRecent(decision) || !(await branch.has(decision))) continue;
      const run = runs.at(-1);
      if (run && run.pending === pending && run.steps.at(-1)?.after === step.before) run.steps.push(step);
      else runs.push({ steps: [step], pending });
    }
    landings.push(...runs.map(({ steps, pending }) => ({ ...landingOfSteps(steps), branch: branch.name, pending })));
  }
  return landings;
}

/** Returns the target's landings that are still on the branch, newest first. */
export async function findRemaining(
  engine: Engine,
  repo: RepoRow,
  branch: Branch,
  order: RollOrder,
): Promise<Remaining[]> {
  const search = await engine.store.read(repo, async (state) => ({
    engine,
    repo,
    order,
    branch,
    isTarget: await matcherOf(state, order.target),
    isRecent: await boundOf(state, order.since),
    undone: indexByUndoneId(await revertsOn(state, branch, await effectiveReverts(state))),
  }));
  return [...(await remainingChangesets(search)), ...(await remainingPushes(search))].sort(
    (a, b) => b.position - a.position,
  );
}

/** Returns a function that says whether work by an Agent in a Lane belongs to the target. */
export async function matcherOf(state: RepoState, target: Target): Promise<(agent: string, lane: string) => boolean> {
  if ("agent" in target) return (agent) => mayActAs(target.agent, agent);
  const lanes = new Set(await familyOf(state, target.lane));
  return (_agent, lane) => lanes.has(lane);
}

/**
 * The landings in which the target used `zz revert` on someone else's work. Rolling those brings that work back. A revert
 * that the target only resolved was someone else's decision, and one of its own work must not bring that back either.
 */
export async function ownRevertsOfOthers(
  state: RepoState,
  order: RollOrder,
  landings: readonly Landing[],
): Promise<Set<string>> {
  const isTargets = await matcherOf(state, order.target);
  const ids = new Set<string>();
  for (const { changeset } of landings) {
    const revert = changeset?.reverts && (await revertOf(state, changeset));
    if (!revert || revert.order) continue;
    const proposed = await state.changesets.need(revert.id);
    const undone = revert.changeset ? await state.changesets.need(revert.changeset) : undefined;
    const decision = undone ? undefined : await state.rows("decisions").get(revert.commit);
    const works = undone ? [undone, ...(await partsOf(state, undone))] : decision ? [decision] : [];
    if (isTargets(proposed.author, proposed.lane) && !works.some(({ author, lane }) => isTargets(author, lane)))
      ids.add(changeset.id);
  }
  return ids;
}
