import { taskIdOf } from "../../../protocol/nouns/ask.ts";
import { isFinished } from "../../../protocol/nouns/task.ts";
import { dependencyLoop, waitsOnParent } from "../../../protocol/rules/editing.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { nextSlice } from "../../runtime/slices.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { DEPENDENCY_CHANGES } from "../indexes/dependencies.ts";
import { lineageOf } from "../repo/lanes.ts";

/** How many Asks a search may visit in one go. */
const VISITS_IN_A_SLICE = 300;

/** A search for a chain of dependencies from some Asks to one of `targets`. A task depends on its parts too. */
class ChainSearch {
  readonly #targets: readonly string[];
  readonly #reachedFrom = new Map<string, string | undefined>();
  readonly #frontier: { id: string; waiter?: string }[];
  #visited = 0;
  chain: string[] | undefined;

  constructor(dependsOn: readonly string[], targets: readonly string[]) {
    this.#frontier = dependsOn.map((id) => ({ id }));
    this.#targets = targets;
  }

  /** Goes on for at most `visits` Asks. Returns whether the search is over. */
  async advance(state: RepoState, visits: number): Promise<boolean> {
    for (let left = visits; !this.chain; left--) {
      const next = this.#frontier[this.#visited];
      if (!next) break;
      if (left === 0) return false;
      this.#visited++;
      await this.#visit(state, next.id, next.waiter);
    }
    return true;
  }

  async #visit(state: RepoState, id: string, waiter: string | undefined): Promise<void> {
    const ask = await state.asks.need(id);
    const node = taskIdOf(ask) ?? id;
    if (this.#reachedFrom.has(node)) return;
    this.#reachedFrom.set(node, waiter);
    if (this.#targets.includes(node)) {
      const chain: string[] = [];
      for (let step: string | undefined = node; step; step = this.#reachedFrom.get(step)) chain.push(step);
      this.chain = chain.reverse();
      return;
    }
    const task = await state.tasks.get(node);
    for (const dependency of task ? [...task.depends_on, ...(task.parts ?? [])] : ask.depends_on)
      if (!this.#reachedFrom.has(dependency)) this.#frontier.push({ id: dependency, waiter: node });
  }
}

/** Returns a chain of dependencies from one of `dependsOn` to one of `targets`, if there is one. */
export type FindChain = (
  state: RepoState,
  dependsOn: readonly string[],
  targets: readonly string[],
) => Promise<string[] | undefined>;

const findChainAtOnce: FindChain = async (state, dependsOn, targets) => {
  const search = new ChainSearch(dependsOn, targets);
  await search.advance(state, Infinity);
  return search.chain;
};

/** Ends a transaction whose search is too long to do there. `changes` is the tally of changes to dependencies then. */
class LongSearch extends Error {
  readonly key: string;
  readonly search: ChainSearch;
  readonly changes: number;

  constructor(key: string, search: ChainSearch, changes: number) {
    super("A search of dependencies must go on outside the transaction.");
    this.key = key;
    this.search = search;
    this.changes = changes;
  }
}

const TRIES_IN_SLICES = 5;

/**
 * Runs a write that searches dependencies. A long search is done in short reads, and the write is then run again with its
 * result, which holds if no task's dependencies have changed. If they keep changing, the write does the search itself.
 */
export async function withChainsFound<T>(call: RepoCall, write: (findChain: FindChain) => Promise<T>): Promise<T> {
  const finished = new Map<string, LongSearch>();
  const findChain: FindChain = async (state, dependsOn, targets) => {
    const search = new ChainSearch(dependsOn, targets);
    if (await search.advance(state, VISITS_IN_A_SLICE)) return search.chain;
    const key = `${dependsOn} ${targets}`;
    const changes = (await state.tallies())(DEPENDENCY_CHANGES);
    const earlier = finished.get(key);
    if (earlier?.changes === changes) return earlier.search.chain;
    throw new LongSearch(key, new ChainSearch(dependsOn, targets), changes);
  };
  for (let tries = 0; tries < TRIES_IN_SLICES; tries++) {
    try {
      return await write(findChain);
    } catch (error) {
      if (!(error instanceof LongSearch)) throw error;
      do await nextSlice(call.engine);
      while (!(await call.read((state) => error.search.advance(state, VISITS_IN_A_SLICE))));
      finished.set(error.key, error);
    }
  }
  return write(findChainAtOnce);
}

/** Refuses if any of `dependsOn` waits, however indirectly, for the task itself. */
export async function checkNoLoop(
  state: RepoState,
  task: string,
  dependsOn: readonly string[],
  findChain: FindChain,
): Promise<void> {
  const chain = await findChain(state, dependsOn, [task]);
  if (chain) throw dependencyLoop([task, ...chain]);
}

/** Refuses if work in this Lane would wait, however indirectly, for an unfinished task that the Lane is part of. */
export async function checkNotOnParent(
  state: RepoState,
  lane: string,
  dependsOn: readonly string[],
  findChain = findChainAtOnce,
): Promise<void> {
  if (dependsOn.length === 0) return;
  const parents: string[] = [];
  for (const { part_of } of await lineageOf(state, lane))
    if (part_of && !isFinished(await state.tasks.need(part_of))) parents.push(part_of);
  const chain = parents.length > 0 && (await findChain(state, dependsOn, parents));
  if (chain) throw waitsOnParent(chain);
}
