import type { RepoState } from "../../engine/store/repo-state.ts";
import type { Transaction } from "../../engine/store/transaction.ts";
import type { PlaceKind, Places, Remnant } from "../../protocol/operations/purge.ts";
import type { ActorContext } from "../../protocol/rules/context.ts";
import type { Inventory } from "./inventory.ts";

const NAMES_SHOWN = 20;

/** Where something was found, each place once. */
export class Findings {
  readonly #names = new Map<PlaceKind, Set<string>>();

  add(kind: PlaceKind, name: string): void {
    this.#names.set(kind, (this.#names.get(kind) ?? new Set<string>()).add(name));
  }

  addAll(other: Findings): void {
    for (const [kind, names] of other.#names) for (const name of names) this.add(kind, name);
  }

  get isEmpty(): boolean {
    return this.#names.size === 0;
  }

  list(): Places[] {
    return [...this.#names].map(([kind, names]) => ({
      kind,
      count: names.size,
      names: [...names].slice(0, NAMES_SHOWN),
    }));
  }
}

/** What one pass of a purge would do. Making a plan changes nothing, and any refusal happens then. */
export interface Plan {
  found: Findings;
  /** The live Changesets that it would end. */
  ending: string[];
  /** The commits and other objects to remove, together with any objects that only they use. */
  unwanted: string[];
  /** The LFS objects to remove, unless a pointer to one remains. */
  largeFiles: string[];
  /** The first entry whose checkpoint must be written again, or Infinity. */
  since: number;
  /** Stores the commits that replace the removed ones. */
  storeObjects(): Promise<void>;
  /** Rewrites the database. Returns the `seq` of the first changed entry, or null if the plan is out of date. */
  rewriteRows(tx: Transaction): Promise<number | null>;
  /** Ends the affected work, once the indexes are rebuilt. Returns the Changesets that it ended. */
  endWork(tx: Transaction, context: ActorContext): Promise<string[]>;
  moveRefs(): Promise<void>;
}

/** What is purged: a text, or a Changeset. */
export interface Target {
  inventory: Inventory;
  /** The fields of the entries that record the purge. */
  about: { changeset?: string; reason: string };
  plan(read: <T>(work: (state: RepoState) => Promise<T>) => Promise<T>): Promise<Plan>;
  /** Lists the places where the target remains and can't be erased. Some are known only once the purge is done. */
  remains(isDone: boolean): Promise<Remnant[]>;
}
