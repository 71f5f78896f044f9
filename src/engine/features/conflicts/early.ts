import { type AskRecord, askState, isHeld } from "../../../protocol/nouns/ask.ts";
import { type Changeset, type Conflict, pathsOf } from "../../../protocol/nouns/changeset.ts";
import { conflictedEarly } from "../../../protocol/rules/landing.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import { changesetFacts } from "../../core/changesets/facts.ts";
import type { StoredChange, SubmissionStep } from "../../core/changesets/hooks.ts";
import { mayBuildOn } from "../../core/indexes/stack-records.ts";
import type { Change } from "../../core/queue/change-merger.ts";
import { changeMerger } from "../../core/queue/change-merger.ts";
import { moveCursor, readCursor } from "../../core/repo/cursors.ts";
import { headOf } from "../../core/repo/git.ts";
import { isLanding, openAsksOf } from "../../core/repo/in-flight.ts";
import type { Git } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";
import { type RepoRow, targetsOf } from "../../schema/repo-row.ts";
import type { LadderCursor } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";

/** How many of the newest changes in review are tried against each new head. The queue finds any other conflict. */
const REVIEWS_TRIED = 200;

async function hasLandedBeside(git: Git, { base, write_set }: Change, head: string): Promise<boolean> {
  if (base === head) return false;
  for (const path of write_set) {
    const [was, is] = [base && (await git.entryAt(base, path)), await git.entryAt(head, path)];
    if ((was ? was.oid : undefined) !== is?.oid) return true;
  }
  return false;
}

/** The conflicts that the queue would find if it merged the change now. It merges only if one of its files has changed. */
async function conflictsWithHead(
  engine: Engine,
  repo: RepoRow,
  change: Change & { target: string },
): Promise<Conflict[] | undefined> {
  const [git, head] = [engine.git(repo), await headOf(engine, repo, change.target)];
  if (!head || !(await hasLandedBeside(git, change, head))) return undefined;
  const merger = changeMerger(engine, git, git.batch(), policyOn(targetsOf(repo), change.target));
  const merged = await merger.merge(change, await merger.treeOf(head)).finally(merger.close);
  return "conflicts" in merged ? merged.conflicts : undefined;
}

/**
 * Whether nobody has begun to review a change that would be next to land. A viewer's is reviewed first, since a worker
 * would start from it.
 */
async function awaitsReview(state: RepoState, changeset: Changeset): Promise<boolean> {
  if (changeset.state !== "in_review" || !(await mayBuildOn(state, changeset))) return false;
  const [review, submit] = (await openAsksOf(state, changeset.id)) as [AskRecord, AskRecord];
  return askState(review) === "ready" && !submit.below && !submit.reserved && !isHeld(submit);
}

async function sendBack(tx: Transaction, id: string, conflicts: Conflict[]): Promise<void> {
  if (!(await awaitsReview(tx, await tx.changesets.need(id))) || (await isLanding(tx, id))) return;
  const open = await openAsksOf(tx, id);
  const facts = await changesetFacts(tx, open[0] as AskRecord);
  await tx.append(conflictedEarly(tx.context, { ...facts, open }, conflicts));
}

export async function lookAheadAtSubmission({ engine, repo }: RepoCall, change: StoredChange): Promise<SubmissionStep> {
  const isReviewed = policyOn(targetsOf(repo), change.target).require_changeset_review;
  const isNext = !change.parent || change.parent.state === "merged";
  const conflicts = isReviewed && isNext && (await conflictsWithHead(engine, repo, change));
  return conflicts ? { record: (tx, id) => sendBack(tx, id, conflicts) } : {};
}

/** The paths that have changed on a target since this job last looked, or undefined if that is not known. */
async function changedSince(git: Git, { at }: LadderCursor, head: string): Promise<Set<string> | undefined> {
  if (!at || !(await git.has(at))) return undefined;
  const batch = git.batch();
  return new Set(pathsOf(await batch.changedPaths(await batch.treeOf(at), await batch.treeOf(head))));
}

/** Sends back the changes in review that conflict with what has just landed. */
export async function sendBackOvertaken(engine: Engine, repo: RepoRow): Promise<void> {
  const git = engine.git(repo);
  const inReview = await engine.store.read(repo, (state) =>
    state.changesets.find("newestInState", "in_review", REVIEWS_TRIED),
  );
  for (const target of new Set(inReview.map((changeset) => changeset.target))) {
    const [cursor, head] = [await readCursor(engine, repo, `conflicts ${target}`), await headOf(engine, repo, target)];
    if (!head) continue;
    let changed: Promise<Set<string> | undefined> | undefined;
    let hasMerged = false;
    for (const changeset of inReview.filter((each) => each.target === target).reverse()) {
      if (!(await git.has(changeset.head)) || !(await hasLandedBeside(git, changeset, head))) continue;
      changed ??= changedSince(git, cursor, head);
      const paths = await changed;
      if (paths && !changeset.write_set.some((path) => paths.has(path))) continue;
      if (
        !(await engine.store.read(repo, async (state) =>
          awaitsReview(state, await state.changesets.need(changeset.id)),
        ))
      )
        continue;
      const conflicts = await conflictsWithHead(engine, repo, changeset);
      if (conflicts) await engine.store.write(repo, (tx) => sendBack(tx, changeset.id, conflicts));
      hasMerged = true;
    }
    // The cursor only saves merging the same changes again, so it is not worth a write unless one was merged.
    if (hasMerged) await moveCursor(engine, repo, cursor, { at: head });
  }
}
