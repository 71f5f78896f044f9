import { isFinished } from "../../../protocol/nouns/task.ts";
import { clearTimer, setTimer } from "../../core/indexes/records.ts";
import { coalescedJob } from "../../runtime/coalesced-job.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { ShardRecord } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";

/** Deletes a shard's row. Its folder is recorded in the bin, and removed after the commit. */
export function binShard(state: RepoState, shard: ShardRecord): void {
  const key = shard.slug.toLowerCase();
  state.rows("shards").delete(key);
  clearTimer(state, "shard", key);
  state.rows("bin").put(shard);
  state.topics.add("bin");
}

export function reviewShardLater(tx: Transaction, shard: ShardRecord, keepSeconds: number, fromMs = tx.nowMs): void {
  setTimer(tx, "shard", shard.slug.toLowerCase(), fromMs + keepSeconds * 1_000);
}

/** When the work that a shard was made for ended, if it has. */
async function finishedAt(state: RepoState, shard: ShardRecord): Promise<string | undefined> {
  const task = await state.tasks.get(shard.task);
  if (task && !isFinished(task)) return undefined;
  const landed = task?.state === "landed" && !task.parts && (await state.changesets.need(task.changeset as string));
  return (await state.asks.need(landed ? landed.submit_ask : (task?.ask ?? shard.ask))).answer?.at;
}

/** Removes a shard whose task has been finished for long enough. Otherwise sets a timer to check it again. */
export async function reviewShard(tx: Transaction, key: string, keepSeconds: number): Promise<void> {
  const shard = await tx.rows("shards").get(key);
  if (!shard) return;
  const at = await finishedAt(tx, shard);
  const sinceMs = at ? Date.parse(at) : tx.nowMs;
  if (sinceMs + keepSeconds * 1_000 <= tx.nowMs) binShard(tx, shard);
  else reviewShardLater(tx, shard, keepSeconds, sinceMs);
}

/** Removes what a shard has on disk. */
export async function discardShard(engine: Engine, repo: RepoRow, { folder, pin, base }: ShardRecord): Promise<void> {
  // The folder goes last, so that after a failure its name is still taken, and this can be repeated.
  if (pin) await engine.git(repo).moveRefs([{ ref: pin, from: base, to: null }]);
  await engine.repositories.remove(folder);
}

export const emptyBin = coalescedJob(async (engine, repo) => {
  // Delete the rows first. A crash then only leaves a folder behind, whereas removing one twice could hit a new shard.
  const shards = await engine.store.write(repo, async (tx) => {
    const all = await tx.rows("bin").all();
    for (const { folder } of all) tx.rows("bin").delete(folder);
    return all;
  });
  const left: ShardRecord[] = [];
  let failure: unknown;
  for (const shard of shards) {
    await discardShard(engine, repo, shard).catch((error: unknown) => {
      left.push(shard);
      failure = error;
    });
  }
  if (left.length === 0) return;
  await engine.store.write(repo, async (tx) => {
    for (const shard of left) tx.rows("bin").put(shard);
  });
  throw failure;
});
