import type { Changeset, Proposal } from "../../../protocol/nouns/changeset.ts";
import type { Footprint } from "../../../protocol/nouns/footprint.ts";
import { unanalysedFootprint } from "../../../protocol/nouns/footprint.ts";
import type { Firing } from "../../../protocol/nouns/tripwire.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { Hook } from "../../hooks.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";

/** Lets a feature block a Changeset from landing. Guards only supply facts, and `mayLand` makes the decision. */
export interface LandingGuard {
  /** Called with the changed paths on submission, and again on landing. It may append entries, such as a HOLD. */
  inspect(tx: Transaction, changeset: Changeset, paths: readonly string[]): Promise<void>;
  /** Returns the fired tripwires that apply to the Changeset. */
  firingsOn(state: RepoState, changeset: Changeset): Promise<Firing[]>;
}

export const LANDING_GUARDS = new Hook<LandingGuard>();

export async function inspectChangeset(tx: Transaction, changeset: Changeset, paths: readonly string[]): Promise<void> {
  for (const guard of tx.hooks.of(LANDING_GUARDS)) await guard.inspect(tx, changeset, paths);
}

/** Checks on the paths that an Agent submits. They refuse by throwing. */
export const PATH_GUARDS = new Hook<
  (state: RepoState, context: ActorContext, paths: string[], seat?: string) => Promise<void>
>();

export async function checkPathGuards(
  state: RepoState,
  context: ActorContext,
  paths: string[],
  seat?: string,
): Promise<void> {
  for (const guard of state.hooks.of(PATH_GUARDS)) await guard(state, context, paths, seat);
}

/** A feature's part in one submission. */
export interface SubmissionStep {
  /** Returns the proposal to record in place of this one. */
  amend?(proposal: Proposal): Proposal;
  /** Runs in the transaction that records the Changeset. */
  record?(tx: Transaction, id: string): Promise<void>;
  /** Runs once that transaction is durable. If it fails, the submission still succeeds. */
  afterwards?(id: string): Promise<void>;
}

export interface StoredChange
  extends Pick<Changeset, "target" | "base" | "head" | "write_set" | "topics" | "revises" | "reverts"> {
  /** The Changeset whose head is its base. */
  parent: Changeset | undefined;
}

/** Callbacks that run once a submission's commit is stored. They run outside any transaction, so they may be slow. */
export const SUBMISSION_STEPS = new Hook<(call: RepoCall, change: StoredChange) => Promise<SubmissionStep>>();

/** Works out what a Changeset reads and writes, for display. The callback must be quick, and must not throw. */
export const FOOTPRINTS = new Hook<(engine: Engine, repo: RepoRow, changeset: Changeset) => Promise<Footprint>>();

export async function footprintToShow(engine: Engine, repo: RepoRow, changeset: Changeset): Promise<Footprint> {
  const [analyse] = engine.hooks.of(FOOTPRINTS);
  return analyse
    ? analyse(engine, repo, changeset)
    : unanalysedFootprint(changeset.write_set, "This host analyses no code.");
}
