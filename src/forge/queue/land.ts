import { branchRef } from "../../protocol/names.ts";
import type { AskRecord } from "../../protocol/nouns/ask.ts";
import type { MergedVia } from "../../protocol/nouns/changeset.ts";
import { isSameSuite, suiteOf } from "../../protocol/nouns/checks.ts";
import { mayLand } from "../../protocol/rules/gate.ts";
import { backToReview, conflicted, isQueued, landed, lost, type QueuedFacts } from "../../protocol/rules/landing.ts";
import type { Candidate, Merged, Trial, Unmerged } from "../../protocol/rules/trial.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { RepoRow } from "../../store/repos.ts";
import type { Transaction } from "../../store/transaction.ts";
import { changesetFacts } from "../changesets/facts.ts";
import type { Core } from "../core.ts";
import { tripOnChangeset } from "../governance/firing.ts";
import { isLanding, moveRef } from "./intents.ts";
import { readAhead } from "./state.ts";

/** With `step`, the facts are those of the merged commit rather than of the proposal. */
export async function landingFacts(state: RepoState, submit: AskRecord, step?: Merged): Promise<QueuedFacts> {
  const known = await changesetFacts(state, submit);
  const fastPath = known.fastPath && { ...known.fastPath, ...step?.clearance };
  const facts = { ...known, submit, fastPath, paths: step?.paths ?? known.paths };
  const { changeset: undone, redo } = facts.changeset.reverts ?? {};
  const changeset = undone ? await state.changesets.need(undone) : undefined;
  if (changeset?.state !== "merged") return facts;
  return {
    ...facts,
    undoes: { changeset, task: redo && changeset.task ? await state.tasks.need(changeset.task) : undefined },
  };
}

/** Undefined once it has left the queue, whether by a denial or at another process's hands. */
export async function queuedFacts(state: RepoState, submitId: string, step?: Merged): Promise<QueuedFacts | undefined> {
  const submit = await state.asks.need(submitId);
  return isQueued(state.policy, submit) ? landingFacts(state, submit, step) : undefined;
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
  // First, since a tripwire that fires on one may hold or drop the others.
  for (const { changeset, paths } of tx.repo.settings.tripwires.length > 0 ? merged : []) {
    const record = await tx.changesets.need(changeset);
    if (record.state === "approved") await tripOnChangeset(tx, record, paths);
  }
  for (const step of merged) {
    const facts = await queuedFacts(tx, step.submit, step);
    if (!facts) continue;
    const verdict = mayLand(tx.policy, facts);
    if ("via" in verdict) admitted.push({ ...step, facts, via: verdict.via });
    else await tx.append(backToReview(tx.setting, facts, verdict.lacks));
  }
  return admitted.length === merged.length ? admitted : undefined;
}

async function sendBackUnmerged(tx: Transaction, unmerged: Unmerged[]): Promise<void> {
  for (const { submit, conflicts } of unmerged) {
    const facts = await queuedFacts(tx, submit);
    if (facts && !(await isLanding(tx, facts.changeset.id)))
      await tx.append(conflicts ? conflicted(tx.setting, facts, conflicts) : lost(tx.setting, facts));
  }
}

/**
 * Moves the default branch to a candidate that has passed its suite. False, with all left in the queue, if the branch or
 * the rules have changed meanwhile.
 */
export async function landCandidate(
  core: Core,
  repo: RepoRow,
  { head, merged, unmerged, suite }: Candidate,
  findings: Trial["findings"] = {},
): Promise<boolean> {
  const write = <T>(work: (tx: Transaction) => Promise<T>): Promise<T> => core.store.write(repo, work);
  const tip = merged.at(-1)?.commit;
  if (tip) {
    const checked = { checks: suite.checks.map(({ name }) => name), flaky: findings[tip]?.failure?.check };
    const moved = await moveRef(core, repo, branchRef(repo.default_branch), write, async (tx) => {
      const admitted = isSameSuite(suite, suiteOf(tx.policy)) ? await admitAll(tx, merged) : undefined;
      const entries = admitted?.flatMap((step) => landed(tx.setting, step.facts, { ...step, ...checked }));
      const parts = admitted?.flatMap(({ facts }) => facts.changeset.parts ?? []) ?? [];
      return (
        entries && { from: head, to: tip, changesets: [...merged.map(({ changeset }) => changeset), ...parts], entries }
      );
    });
    if (!moved) return false;
  }
  // A conflict may be with a commit of this very candidate, so it is real only now.
  if (unmerged.length > 0) await write((tx) => sendBackUnmerged(tx, unmerged));
  return true;
}
