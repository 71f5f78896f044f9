import { type AskRecord, isOnboarding } from "../../../protocol/nouns/ask.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { clearTimer, gatherTogether, putAsk, setTimer } from "./records.ts";
import { mayBuildOn } from "./stack-records.ts";

/** A replay must divide dependents as the history's entries did, so this number is part of the stored format. */
const DEPENDENTS_IN_AN_ENTRY = 100;

/** The tally of entries that changed what an existing task waits for: an edit, or its being split into parts. */
export const DEPENDENCY_CHANGES = "dependency_changes";

export type DependencyState = "met" | "pending" | "stuck";

/** Whether a dependency's result is available (`met`), is still to come (`pending`), or will not come (`stuck`). */
export async function dependencyStateOf(state: RepoState, id: string): Promise<DependencyState> {
  const ask = await state.asks.need(id);
  if (ask.task) {
    const task = await state.tasks.need(ask.task);
    return task.delivered ? "met" : task.state === "closed" || task.lacks ? "stuck" : "pending";
  }
  // A denied onboarding Ask counts as met, since a summary can be written without one of its parts.
  return ask.answer ? (ask.answer.action === "deny" && !isOnboarding(ask.kind) ? "stuck" : "met") : "pending";
}

/**
 * Whether a task's work is on the branch that this Lane uses. Such work satisfies a dependency for now, but it may
 * still be taken out, so the dependent Ask stays linked to it.
 */
async function isGatheredFor(state: RepoState, source: string, lane: string): Promise<boolean> {
  const task = (await state.asks.need(source)).task && (await state.tasks.get(source));
  return !!task && task.gathered === true && gatherTogether(state, task.lane, lane);
}

/** Whether an Ask may start before its dependency has landed, because its working folder will have that work. */
async function mayStartEarly(state: RepoState, source: string, ask: Pick<AskRecord, "lane" | "on">): Promise<boolean> {
  if (await isGatheredFor(state, source, ask.lane)) return true;
  if (ask.on !== source || (await state.lanes.need(ask.lane)).review_gate === "end_of_lane") return false;
  const { changeset } = await state.tasks.need(source);
  return !!changeset && mayBuildOn(state, await state.changesets.need(changeset));
}

/** Registers what an Ask waits for. */
export async function awaitDependencies(
  state: RepoState,
  waiter: Pick<AskRecord, "id" | "lane" | "on">,
  dependsOn: readonly string[],
): Promise<Pick<AskRecord, "unmet" | "stuck">> {
  const unmet = new Set<string>();
  const stuck = new Set<string>();
  for (const id of dependsOn) {
    const source = (await state.asks.need(id)).task ?? id;
    const dependency = await dependencyStateOf(state, source);
    if (dependency === "met") continue;
    if (!(await mayStartEarly(state, source, waiter))) unmet.add(source);
    if (dependency === "stuck") stuck.add(source);
    await state.link("waits", source, waiter.id);
    if (waiter.on !== source) continue;
    state.tasks.put({ ...(await state.tasks.need(source)), is_built_on: true });
    await state.link("built_on", source, waiter.id);
  }
  return { unmet: [...unmet], stuck: [...stuck] };
}

/** Applies a source's state to some of its dependents. Returns the ids of the tasks whose own state may change. */
async function applyTo(state: RepoState, source: string, waiters: readonly AskRecord[]): Promise<string[]> {
  const dependency = await dependencyStateOf(state, source);
  const without = (ids: string[]): string[] => ids.filter((id) => id !== source);
  const tasks: string[] = [];
  for (const ask of waiters) {
    const stuck = dependency === "stuck" ? [...without(ask.stuck), source] : without(ask.stuck);
    const isMet = dependency === "met" || (await mayStartEarly(state, source, ask));
    const missing = ask.answer || ask.unmet.includes(source) ? ask.unmet : [...ask.unmet, source];
    await putAsk(state, { ...ask, stuck, unmet: isMet ? without(ask.unmet) : missing });
    if (dependency === "met") await state.unlink("waits", source, ask.id);
    if (ask.task && stuck.length + ask.stuck.length > 0) tasks.push(ask.task);
  }
  await state.tasks.prefetch(tasks);
  return tasks;
}

/** Records the last dependent that is up to date, if any are left. A timer then appends the entry that carries on. */
async function noteProgress(state: RepoState, source: string, last: string | undefined): Promise<void> {
  const ask = await state.asks.need(source);
  if (last === undefined && ask.dependents_after === undefined) return;
  state.asks.put({ ...ask, dependents_after: last });
  if (last === undefined) clearTimer(state, "dependents", source);
  else setTimer(state, "dependents", source, Date.parse(ask.at));
}

/**
 * Updates the Asks that depend on `source` after its state has changed. Returns the tasks to update. One entry updates
 * only so many, unless `atOnce` is set, and leaves the rest to `updateMoreDependents`.
 */
export async function updateDependents(state: RepoState, source: string, atOnce = false): Promise<string[]> {
  const waiters = await state.linked("waits", source);
  const first = atOnce ? waiters : waiters.slice(0, DEPENDENTS_IN_AN_ENTRY);
  await noteProgress(state, source, first.length < waiters.length ? first.at(-1) : undefined);
  return first.length === 0 ? [] : applyTo(state, source, await state.asks.needAll(first));
}

export async function updateMoreDependents(state: RepoState, source: string): Promise<string[]> {
  const after = (await state.asks.need(source)).dependents_after;
  if (after === undefined) return [];
  const waiters = await state.asks.find("waitingFor", source, after, DEPENDENTS_IN_AN_ENTRY);
  await noteProgress(state, source, waiters[DEPENDENTS_IN_AN_ENTRY - 1]?.id);
  return applyTo(state, source, waiters);
}

/** Offers the Asks that are built on a task, or blocks them again, as its newest Changeset now stands. */
export async function updateBuiltOn(state: RepoState, source: string): Promise<void> {
  const waiting: AskRecord[] = [];
  for (const ask of await state.asks.needAll(await state.linked("built_on", source))) {
    if (ask.answer || ask.on !== source) await state.unlink("built_on", source, ask.id);
    else waiting.push(ask);
  }
  // Whether the source is stuck is left to `updateDependents`, which also updates the waiting tasks.
  if ((await dependencyStateOf(state, source)) === "pending")
    await applyTo(
      state,
      source,
      waiting.filter(({ stuck }) => !stuck.includes(source)),
    );
}
