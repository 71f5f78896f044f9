import { ROOT_LANE } from "../../../protocol/names.ts";
import { isLive } from "../../../protocol/nouns/changeset.ts";
import type { Draft, Entry, LaterCommit } from "../../../protocol/nouns/entry.ts";
import { Refusal } from "../../../protocol/refusal.ts";
import { answer, automatic } from "../../../protocol/rules/context.ts";
import { withdraw } from "../../../protocol/rules/editing.ts";
import type { TargetContext } from "../../../protocol/rules/targets.ts";
import { explainStorage } from "../../../protocol/storage.ts";
import { targetHeads } from "../../core/repo/git.ts";
import { openAsksOf } from "../../core/repo/in-flight.ts";
import type { Git } from "../../ports/git.ts";
import type { Transaction } from "../../store/transaction.ts";
import { badFile, type Mark, PATHS } from "./layout.ts";

const LATER_COMMITS = 100_000;

/** Appends entries that were written elsewhere, unchanged. */
export async function adoptEntries(tx: Transaction, entries: readonly Entry[]): Promise<void> {
  for (const entry of entries) {
    try {
      await tx.adopt(entry);
    } catch (error) {
      if (error instanceof Refusal || explainStorage(error) !== error) throw error;
      throw badFile(
        PATHS.lane(entry.lane),
        `its entry ${entry.id} does not follow from those before it. ${(error as Error).message}`,
      );
    }
  }
}

/** Finds what the queue landed after a checkpoint, oldest first on each target, from the trailers of their commits. */
export async function landedSince(git: Git, mark: Mark | undefined, targets: TargetContext): Promise<LaterCommit[]> {
  const heads = await targetHeads(git, targets);
  const main = heads.get(targets.defaultBranch);
  const landed = main ? await landedBetween(git, mark?.head ?? null, main) : [];
  heads.delete(targets.defaultBranch);
  for (const [target, head] of heads) {
    // A target that is newer than the checkpoint shares its first commits with the default branch.
    const since =
      mark?.targets?.find(([name]) => name === target)?.[1] ?? (main && (await git.log.mergeBase(main, head)));
    for (const commit of await landedBetween(git, since ?? null, head)) landed.push({ ...commit, target });
  }
  return landed;
}

async function landedBetween(git: Git, since: string | null, head: string): Promise<LaterCommit[]> {
  const from = since && (await git.has(since)) ? since : null;
  const commits = await git.firstParents(from, head, LATER_COMMITS);
  const landed = commits.map(async (commit): Promise<LaterCommit[]> => {
    const { message } = await git.readCommit(commit);
    const trailer = (name: string): string | undefined => new RegExp(`^Zz-${name}: (\\S+)$`, "m").exec(message)?.[1];
    const changeset = trailer("Changeset");
    return changeset ? [{ commit, changeset, task: trailer("Task") }] : [];
  });
  return (await Promise.all(landed)).flat();
}

async function entriesForLanding(
  tx: Transaction,
  from: string,
  { commit, changeset: id, task: taskId }: LaterCommit,
): Promise<Draft[]> {
  const changeset = await tx.changesets.get(id);
  if (changeset && isLive(changeset)) {
    const result = { changeset: id, commit };
    const decision = {
      ...result,
      target: changeset.target,
      merged_via: "review" as const,
      checks: [],
      llm_judge: null,
      verified_against_diff: false,
      reconciled: true as const,
    };
    const answers = (await openAsksOf(tx, id)).map((ask) =>
      ask.kind === "submit_changeset" ? answer(ask, from, "complete", result) : answer(ask, from, "grant", {}),
    );
    const decided: Draft = { type: "DECISION", lane: changeset.lane, from, decision };
    return [decided, ...answers].map(automatic);
  }
  // The Changeset was submitted after the checkpoint, so all that is known is that its task is done.
  const task = taskId ? await tx.tasks.get(taskId) : undefined;
  if (!task || task.delivered) return [];
  const reason = `It landed as ${commit}, after the checkpoint that this history was restored from.`;
  const ask = await tx.asks.need(task.ask);
  return [
    automatic({ type: "CANCEL", lane: task.lane, from, task: task.id, reason, unblock: true }),
    ...(ask.answer ? [] : [automatic(answer(ask, from, "complete", { reason }))]),
    ...withdraw(from, task.changeset ? await openAsksOf(tx, task.changeset) : [], "dropped", reason),
  ];
}

/** Records the landings that are missing from the history, so that no task is done twice and no change lands twice. */
export async function reconcile(tx: Transaction, from: string, landed: readonly LaterCommit[]): Promise<LaterCommit[]> {
  const later: LaterCommit[] = [];
  for (const landing of landed) {
    if (await tx.rows("decisions").get(landing.commit)) continue;
    later.push(landing);
    await tx.append(await entriesForLanding(tx, from, landing));
  }
  if (later.length > 0) await tx.append([automatic({ type: "RECONCILED", lane: ROOT_LANE, from, commits: later })]);
  return later;
}
