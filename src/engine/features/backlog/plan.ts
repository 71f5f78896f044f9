import { addToGroup, slicesOf } from "../../../protocol/groups.ts";
import { checkLimit, type Limits } from "../../../protocol/limits.ts";
import type { TaskRecord } from "../../../protocol/nouns/task.ts";
import type { BacklogTask, Imported } from "../../../protocol/operations/backlog.ts";
import { quote } from "../../../protocol/refusal.ts";
import {
  addKeys,
  type ImportedTask,
  ImportMatcher,
  inOrder,
  originOf,
  type Source,
} from "../../../protocol/rules/backlog.ts";
import { checkOpen } from "../../../protocol/rules/lanes.ts";
import { findLane } from "../../core/repo/lookup.ts";
import { checkNotOnParent } from "../../core/tasks/loops.ts";
import type { RepoState } from "../../store/repo-state.ts";

/** How many plain tasks one commit posts. */
const TASKS_IN_A_SLICE = 80;
/** A task counts once more for each this many characters of its text, and for each this many paths. */
const CHARACTERS_AS_A_TASK = 2_000;
const PATHS_AS_A_TASK = 20;

function weightOf({ description, after, formerly = [], paths = [] }: BacklogTask): number {
  const lookUps = (after.length + formerly.length) / 2;
  return 1 + lookUps + Math.floor(description.length / CHARACTERS_AS_A_TASK + paths.length / PATHS_AS_A_TASK);
}

/** Splits tasks into runs that each take a few milliseconds to check or to post. */
export function taskSlices(tasks: Iterable<BacklogTask>): Generator<BacklogTask[]> {
  return slicesOf(tasks, TASKS_IN_A_SLICE, weightOf);
}

export interface ImportRequest extends Source {
  lane: string;
  target?: string;
  /** Set if the import takes several commits, whose entries have different times. */
  began?: string;
}

/** What an import would do. */
export interface Plan extends Pick<Imported, "known" | "missing"> {
  /** The tasks to post, each after those that it waits for. */
  fresh: BacklogTask[];
  /** The task that each key stands for, of those that the repo has so far. */
  ids: Map<string, string>;
  /** The end of the history when planning began. */
  seq: number;
}

/** Runs one slice of the planning on a view of the repo. */
export type Look = <T>(work: (state: RepoState) => Promise<T>) => Promise<T>;

/** Returns the tasks that were imported under these keys, after the entry `afterSeq`. */
export async function importedUnder(
  state: RepoState,
  keys: readonly string[],
  afterSeq = 0,
): Promise<Map<string, ImportedTask[]>> {
  const imported = new Map<string, ImportedTask[]>();
  const ids = await state.linkedFromEach("imported", keys);
  const asks = (await state.asks.needAll(ids.flat())).filter(({ seq }) => seq > afterSeq);
  await state.tasks.prefetch(asks.map(({ id }) => id));
  for (const { id, payload, at } of asks) {
    const { description } = await state.tasks.need(id);
    const origin = originOf(payload);
    if (origin) addToGroup(imported, origin.key, { ...origin, id, description, at: origin.began ?? at });
  }
  return imported;
}

/** An exported checklist has the tasks' ids as its keys. */
async function taskWithId(state: RepoState, key: string): Promise<TaskRecord | undefined> {
  return key.startsWith("ask-") ? state.tasks.get(key) : undefined;
}

/** Checks a whole import and works out what it would do, a slice at a time. It writes nothing. */
export async function planImport(
  look: Look,
  limits: Limits,
  request: ImportRequest,
  tasks: readonly BacklogTask[],
): Promise<Plan> {
  const seq = await look(async (state) => {
    checkOpen(await findLane(state, request.lane));
    return state.repo.seq;
  });
  const plan: Plan = { known: [], missing: [], fresh: [], ids: new Map(), seq };
  const keys = new Set<string>();
  const imported = new Map<string, ImportedTask[]>();
  const matcher = new ImportMatcher(request, imported);

  for (const slice of taskSlices(tasks)) {
    addKeys(keys, slice);
    for (const { key, after } of slice)
      if (after.length > limits.depends_on)
        checkLimit(limits, "depends_on", after.length, `The number of tasks that ${quote(key)} waits for`);
    const named = slice.flatMap(({ key, after, formerly = [] }) => [
      key,
      ...after,
      ...formerly.map((each) => each.key),
    ]);
    const unseen = [...new Set(named)].filter((key) => !imported.has(key));
    for (const [key, earlier] of await look((state) => importedUnder(state, unseen))) imported.set(key, earlier);
    matcher.consider(slice);
  }

  const unknown = new Map<string, BacklogTask>();
  for (const slice of taskSlices(tasks)) {
    const matches = await look(async (state) => {
      const found = [];
      for (const task of slice) found.push((await taskWithId(state, task.key)) ?? matcher.sameAs(task));
      return found;
    });
    for (const [index, { formerly: _formerly, ...task }] of slice.entries()) {
      const match = matches[index];
      if (match) noteKnown(plan, task, match);
      else unknown.set(task.key, task);
    }
  }

  for (const slice of taskSlices(inOrder(unknown))) {
    await look(async (state) => {
      const awaited = slice.flatMap(({ after }) => after);
      for (const key of awaited.filter((each) => !keys.has(each))) {
        const earlier = (await taskWithId(state, key)) ?? matcher.awaited(key);
        if (earlier) plan.ids.set(key, earlier.id);
      }
      await checkNotOnParent(state, request.lane, [...new Set(awaited.flatMap((key) => plan.ids.get(key) ?? []))]);
    });
    for (const task of slice) {
      const after: string[] = [];
      for (const key of new Set(task.after)) {
        if (keys.has(key) || plan.ids.has(key)) after.push(key);
        else plan.missing.push({ key: task.key, after: key });
      }
      plan.fresh.push({ ...task, after });
    }
  }
  return plan;
}

export function noteKnown(
  { known, ids }: Pick<Plan, "known" | "ids">,
  { key, description }: BacklogTask,
  match: { id: string; description: string },
): void {
  known.push({ key, id: match.id, changed: match.description.trim() !== description.trim() });
  ids.set(key, match.id);
}
