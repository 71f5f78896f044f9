import { branchRef } from "../../protocol/names.ts";
import { type AskRecord, changesetOf } from "../../protocol/nouns/ask.ts";
import type { Changeset } from "../../protocol/nouns/changeset.ts";
import type { Trial } from "../../protocol/rules/trial.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Queue } from "../../store/working-tables.ts";

export const BATCH_CHANGESETS = 200;

/** The `submit_changeset` Asks that the queue may act on: by priority, then oldest first. */
export function queuedAsks(state: RepoState, limit: number): Promise<AskRecord[]> {
  const cleared = state.policy.auto_merge.on_approval ? "" : "AND cleared = 1";
  return state.asks.select(
    `AND state = 'ready' AND kind = 'submit_changeset' AND gathers = 0 ${cleared} ORDER BY priority DESC, seq LIMIT ?`,
    limit,
  );
}

export function changesetsOf(state: RepoState, submits: readonly AskRecord[]): Promise<Changeset[]> {
  return state.changesets.needAll(submits.map((submit) => changesetOf(submit) as string));
}

/** Reads at once the rows that landing these Changesets would read one by one. */
export async function readAhead(state: RepoState, ids: readonly string[]): Promise<void> {
  const changesets = await state.changesets.needAll(ids);
  const tasks = await state.tasks.needAll(changesets.flatMap(({ task }) => task ?? []));
  await state.asks.needAll([...changesets.map(({ submit_ask }) => submit_ask), ...tasks.map(({ ask }) => ask)]);
}

export async function queueOf(state: RepoState): Promise<Queue> {
  const ref = branchRef(state.repo.default_branch);
  return (await state.rows("queues").get(ref)) ?? { ref, version: 0 };
}

export function saveQueue(state: RepoState, queue: Queue): void {
  state.rows("queues").put({ ...queue, version: queue.version + 1 });
  state.topics.add("queue");
}

export function changesetsAt({ merged }: Trial, commit: string): number {
  return merged.findLastIndex((step) => step.commit === commit) + 1;
}
