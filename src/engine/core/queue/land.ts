import { branchRef } from "../../../protocol/names.ts";
import type { AskRecord } from "../../../protocol/nouns/ask.ts";
import type { MergedVia } from "../../../protocol/nouns/changeset.ts";
import { type CheckFailure, concernsAny, isSameSuite, suiteOf } from "../../../protocol/nouns/checks.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import type { RuleContext } from "../../../protocol/rules/context.ts";
import { mayLand } from "../../../protocol/rules/gate.ts";
import {
  backToReview,
  conflicted,
  isQueued,
  landed,
  lost,
  passOn,
  type QueuedFacts,
} from "../../../protocol/rules/landing.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import type { Candidate, Merged, Unmerged } from "../../../protocol/rules/trial.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { changesetFacts } from "../changesets/facts.ts";
import { inspectChangeset } from "../changesets/hooks.ts";
import { partsOf } from "../indexes/records.ts";
import { isLanding } from "../repo/in-flight.ts";
import { moveRef } from "./intents.ts";
import { readAhead } from "./state.ts";

/** Reads the facts that decide a landing. With `step`, they describe the merged commit rather than the proposal. */
export async function landingFacts(state: RepoState, submit: AskRecord, step?: Merged): Promise<QueuedFacts> {
  const known = await changesetFacts(state, submit);
  const fastPath = known.fastPath && { ...known.fastPath, ...step?.clearance };
  const facts = { ...known, submit, fastPath, paths: step?.paths ?? known.paths };
  const { changeset: undone, redo, stays_undone, ordered } = facts.changeset.reverts ?? {};
  const changeset = undone ? await state.changesets.need(undone) : undefined;
  // A revert on a branch that only inherited the change leaves it landed where it was made.
  if (changeset?.state !== "merged" || changeset.target !== facts.changeset.target) return facts;
  const works = [changeset, ...(await partsOf(state, changeset)).filter((part) => part.state === "merged")];
  // A backport's task would only bring the rolled change back, so that needs a person's word.
  const ownWorks = works.filter(({ backports }) => !(ordered && backports));
  const tasks = await state.tasks.needAll(
    redo || stays_undone ? [...new Set(ownWorks.flatMap(({ task }) => task ?? []))] : [],
  );
  return { ...facts, undoes: { changeset, tasks } };
}

/** Returns undefined if the Changeset has left the queue, because it was denied or another process landed it. */
export async function queuedFacts(state: RepoState, submitId: string, step?: Merged): Promise<QueuedFacts | undefined> {
  const submit = await state.asks.need(submitId);
  return isQueued(state, submit) ? landingFacts(state, submit, step) : undefined;
}

interface Admitted extends Merged {
  facts: QueuedFacts;
  via: MergedVia;
}

/** Reads the rules again for each commit. If any may not land, none does, since the later ones are built on it. */
export async function admitAll(tx: Transaction, merged: Merged[]): Promise<Admitted[] | undefined> {
  const admitted: Admitted[] = [];
  await readAhead(
    tx,
    merged.map(({ changeset }) => changeset),
  );
  // Inspect all of them first, since a tripwire that fires on one may hold or drop the others.
  for (const { changeset, paths } of merged) {
    const record = await tx.changesets.need(changeset);
    if (record.state === "approved") await inspectChangeset(tx, record, paths);
  }
  for (const step of merged) {
    const facts = await queuedFacts(tx, step.submit, step);
    if (!facts) continue;
    const verdict = mayLand(policyOn(tx, facts.changeset.target), facts);
    if ("via" in verdict) admitted.push({ ...step, facts, via: verdict.via });
    else await tx.append(backToReview(tx.context, facts, verdict.lacks));
  }
  return admitted.length === merged.length ? admitted : undefined;
}

export async function sendBackUnmerged(tx: Transaction, unmerged: Unmerged[]): Promise<void> {
  for (const { submit, conflicts, waits } of unmerged) {
    const facts = !waits && (await queuedFacts(tx, submit));
    if (facts && !(await isLanding(tx, facts.changeset.id)))
      await tx.append(conflicts ? conflicted(tx.context, facts, conflicts) : lost(tx.context, facts));
  }
}

/** Where changes land upstream, the queue passes them on to their pull requests, and the branch stays where it is. */
function passOnAll(context: RuleContext, admitted: readonly Admitted[], head: string | null): Draft[] {
  return admitted.flatMap((step) => {
    if (step.paths.length > 0) return passOn(context, step.facts, step.checks);
    // A change that adds nothing to an earlier one of this candidate is tried again without that.
    return step.commit === head ? landed(context, step.facts, step) : [];
  });
}

/**
 * Moves a target to a candidate that has passed its checks. Returns false if the branch did not move: it or the rules have
 * changed meanwhile, or the changes have gone on to pull requests.
 */
export async function landCandidate(
  engine: Engine,
  repo: RepoRow,
  target: string,
  { head, merged, unmerged, suite }: Candidate,
  /** A check that failed on this same commit before it passed. */
  flaky?: CheckFailure,
): Promise<boolean> {
  const write = <T>(work: (tx: Transaction) => Promise<T>): Promise<T> => engine.store.write(repo, work);
  const tip = merged.at(-1)?.commit;
  if (tip) {
    const flakyFor = ({ checks }: Merged): string | undefined =>
      flaky && concernsAny(flaky, suite, checks) ? flaky.check : undefined;
    const moved = await moveRef(engine, repo, branchRef(target), write, async (tx) => {
      const admitted = isSameSuite(suite, suiteOf(policyOn(tx, target))) ? await admitAll(tx, merged) : undefined;
      if (admitted && tx.upstream) return void (await tx.append(passOnAll(tx.context, admitted, head)));
      const entries = admitted?.flatMap((step) => landed(tx.context, step.facts, { ...step, flaky: flakyFor(step) }));
      const parts = admitted?.flatMap(({ facts }) => facts.changeset.parts ?? []) ?? [];
      return (
        entries && { from: head, to: tip, changesets: [...merged.map(({ changeset }) => changeset), ...parts], entries }
      );
    });
    if (!moved) return false;
  }
  // A conflict may be with another commit of this candidate, so it is reported only once the candidate has landed.
  if (unmerged.length > 0) await write((tx) => sendBackUnmerged(tx, unmerged));
  return true;
}
