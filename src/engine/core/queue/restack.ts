import type { AskRecord } from "../../../protocol/nouns/ask.ts";
import { type Changeset, hasEnded, isLive } from "../../../protocol/nouns/changeset.ts";
import { conflictedEarly } from "../../../protocol/rules/landing.ts";
import { type ChangesetFacts, waive } from "../../../protocol/rules/review.ts";
import { changedLinesOf, replaceWithMoved } from "../../../protocol/rules/stacks.ts";
import type { Git } from "../../ports/git.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { changesetFacts } from "../changesets/facts.ts";
import { afterSubmit } from "../changesets/submit.ts";
import { mayBuildOn, newestRevision } from "../indexes/stack-records.ts";
import { headOf } from "../repo/git.ts";
import { isLanding, openAsksOf } from "../repo/in-flight.ts";
import { type Change, discard, rebase } from "./change-merger.ts";
import { BATCH_CHANGESETS } from "./state.ts";

interface Move {
  changeset: Changeset;
  /** The Changeset to stand on. Undefined to stand on the target alone. */
  onto: Changeset | undefined;
}

async function isBeingResolved(state: RepoState, { state: outcome, task }: Changeset): Promise<boolean> {
  return outcome === "conflicted" && !!task && ["open", "in_flight"].includes((await state.tasks.need(task)).state);
}

/** Says where a stacked Changeset should go, now that the one below it has ended. Undefined if it stays as it is. */
async function planMove(state: RepoState, id: string): Promise<Move | undefined> {
  const changeset = await state.changesets.need(id);
  if (!isLive(changeset) || !changeset.on || !hasEnded(await state.changesets.need(changeset.on))) return undefined;
  // Anything else that holds it, such as a report, is about this Changeset, and would not hold its replacement.
  if ((await state.asks.need(changeset.submit_ask)).frozen !== changeset.held_below) return undefined;
  if (await isLanding(state, id)) return undefined;
  const parent = await newestRevision(state, changeset.on);
  if (await mayBuildOn(state, parent)) return { changeset, onto: parent };
  if (!changeset.loose) return parent.state === "merged" ? { changeset, onto: parent } : undefined;
  if (await isBeingResolved(state, parent)) return undefined;
  const below = parent.on ? await newestRevision(state, parent.on) : undefined;
  return { changeset, onto: below && (await mayBuildOn(state, below)) ? below : undefined };
}

async function hasSameLines(git: Git, one: Change, other: Change): Promise<boolean> {
  const linesOf = async ({ base, head }: Change): Promise<string> => changedLinesOf(await git.diff(base, head));
  return (await linesOf(one)) === (await linesOf(other));
}

/** Runs `record` if the move is still the one to make. Otherwise the Changeset stays due, and is planned again. */
function recordMove(
  engine: Engine,
  repo: RepoRow,
  move: Move,
  record: (tx: Transaction) => Promise<void>,
): Promise<boolean> {
  const { id } = move.changeset;
  return engine.store.write(repo, async (tx) => {
    const now = await planMove(tx, id);
    if (!now || now.onto?.id !== move.onto?.id) return false;
    await record(tx);
    tx.rows("stacksDue").delete(id);
    return true;
  });
}

/**
 * Moves a Changeset onto the new revision of the one below it, or makes it a task if it conflicts there. Several
 * processes may safely do this at once.
 */
export async function restack(engine: Engine, repo: RepoRow, id: string): Promise<void> {
  const move = await engine.store.write(repo, async (tx) => {
    const planned = await planMove(tx, id);
    if (!planned) tx.rows("stacksDue").delete(id);
    return planned;
  });
  if (!move) return;
  const { changeset, onto } = move;
  const git = engine.git(repo);
  const parent = onto && isLive(onto) ? onto : undefined;
  const base = parent?.head ?? (await headOf(engine, repo, changeset.target));
  // A repo that was restored from its branches alone lacks the commits, so the change stays held.
  if (!base || !(await git.has(base)) || !(await git.has(changeset.head)))
    return void (await recordMove(engine, repo, move, async () => {}));

  const made = await rebase(engine, repo, changeset, base);
  const factsIn = async (tx: Transaction): Promise<ChangesetFacts & { open: AskRecord[] }> => {
    const open = await openAsksOf(tx, id);
    return { ...(await changesetFacts(tx, open[0] as AskRecord)), open };
  };
  if ("conflicts" in made) {
    const sendBack = async (tx: Transaction): Promise<void> =>
      tx.append(conflictedEarly(tx.context, await factsIn(tx), made.conflicts, parent?.id));
    return void (await recordMove(engine, repo, move, sendBack));
  }
  const isIdentical = await hasSameLines(git, changeset, made);
  const isRecorded = await recordMove(engine, repo, move, async (tx) => {
    await tx.append(replaceWithMoved(tx.context, await factsIn(tx), { ...made, on: onto?.id }, isIdentical));
    await afterSubmit(tx, made.id);
    const [review] = await openAsksOf(tx, made.id);
    if (review?.kind === "changeset_review")
      await tx.append(waive(tx.context, await changesetFacts(tx, review), review));
  });
  if (!isRecorded) await discard(git, made);
}

export async function stacksToMove(state: RepoState): Promise<((engine: Engine, repo: RepoRow) => Promise<void>)[]> {
  const due = await state.rows("stacksDue").find("some", BATCH_CHANGESETS);
  return due.map(
    ({ changeset }) =>
      (engine, repo) =>
        restack(engine, repo, changeset),
  );
}
