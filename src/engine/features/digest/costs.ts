import type { Cost, Share, Shortlist, Spend } from "../../../protocol/nouns/digest.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { titleOf } from "../../../protocol/text.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { firstBy } from "./shortlists.ts";

/** Sums are kept in whole millionths of a dollar, so that floating-point errors don't build up. */
const MICRO = 1e6;

interface Sum {
  name: string | null;
  all: number;
  retries: number;
  conflicts: number;
  runs: number;
  unknown: number;
}

type Waste = "retries" | "conflicts";
type Sums = Map<string | null, Sum>;

function emptySum(name: string | null): Sum {
  return { name, all: 0, retries: 0, conflicts: 0, runs: 0, unknown: 0 };
}

function sumIn(sums: Sums, name: string | null): Sum {
  const sum = sums.get(name) ?? emptySum(name);
  sums.set(name, sum);
  return sum;
}

function spendOf({ all, retries, conflicts, runs, unknown }: Sum): Spend {
  return {
    usd: all / MICRO,
    runs,
    unknown_runs: unknown,
    retries_usd: retries / MICRO,
    conflicts_usd: conflicts / MICRO,
  };
}

function costliest(sums: Sums, limit: number): Shortlist<Share> {
  const { total, items } = firstBy(sums.values(), limit, (one, other) => other.all - one.all || other.runs - one.runs);
  return { total, items: items.map((sum) => ({ name: sum.name, ...spendOf(sum) })) };
}

/** What a period cost. It must be given the period's entries in order. */
export class Costs {
  readonly #fromMs: number;
  readonly #total = emptySum(null);
  readonly #agents: Sums = new Map();
  readonly #models: Sums = new Map();
  readonly #tasks: Sums = new Map();
  readonly #lanes: Sums = new Map();
  /** The tasks that have been sent back so far in the period. */
  readonly #sentBack = new Set<string>();

  constructor(fromMs: number) {
    this.#fromMs = fromMs;
  }

  async add(state: RepoState, entries: readonly Entry[]): Promise<void> {
    const paid = entries.filter((entry): entry is Entry<"COST"> => entry.type === "COST" && Boolean(entry.usd));
    await state.asks.prefetch(paid.flatMap(({ ask }) => ask ?? []));
    await state.tasks.prefetch(paid.flatMap(({ task }) => task ?? []));
    for (const entry of entries) {
      if (entry.type === "SETBACK") this.#sentBack.add(entry.task);
      if (entry.type === "COST") this.#count(entry, await this.#wasteOf(state, entry));
    }
  }

  /** A worker reports a run's cost before its outcome, so a task's first run is never taken for a retry. */
  async #wasteOf(state: RepoState, { ask: id, task, usd }: Entry<"COST">): Promise<Waste | undefined> {
    if (!usd || !id || !task) return undefined;
    const { kind } = await state.asks.need(id);
    if (kind === "resolve_conflict") return "conflicts";
    if (kind !== "work") return undefined;
    if (id !== task || this.#sentBack.has(task)) return "retries";
    const { feedback } = await state.tasks.need(task);
    return feedback.some(({ kind, at }) => kind !== "note" && Date.parse(at) < this.#fromMs) ? "retries" : undefined;
  }

  #count({ from, model, task, lane, usd }: Entry<"COST">, waste: Waste | undefined): void {
    const amount = Math.round((usd ?? 0) * MICRO);
    const sums = [
      this.#total,
      sumIn(this.#agents, from),
      sumIn(this.#models, model ?? null),
      sumIn(this.#tasks, task ?? null),
      sumIn(this.#lanes, lane),
    ];
    for (const sum of sums) {
      sum.all += amount;
      sum.runs++;
      if (usd === null) sum.unknown++;
      if (waste) sum[waste] += amount;
    }
  }

  async summary(state: RepoState, limit: number): Promise<Cost> {
    const by_task = costliest(this.#tasks, limit);
    for (const share of by_task.items)
      if (share.name) share.title = titleOf((await state.tasks.need(share.name)).description);
    return {
      ...spendOf(this.#total),
      by_agent: costliest(this.#agents, limit),
      by_model: costliest(this.#models, limit),
      by_task,
      by_lane: costliest(this.#lanes, limit),
    };
  }
}
