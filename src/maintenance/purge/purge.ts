import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { revealObjects } from "../../adapters/git/erase/storage.ts";
import { clearAbandoned } from "../../adapters/git/locks.ts";
import type { Eraser } from "../../adapters/home/purging.ts";
import { REPO_TABLE_NAMES } from "../../adapters/sql/table-names.ts";
import { activeQueues, saveQueue } from "../../engine/core/queue/state.ts";
import { checkpoint, rewriteCheckpoints } from "../../engine/features/checkpoints/checkpoint.ts";
import { followLadder } from "../../engine/features/ladder/follow.ts";
import { reindex } from "../../engine/features/ladder/search/reindex.ts";
import { emptyBin } from "../../engine/features/shards/upkeep.ts";
import type { RepoCall } from "../../engine/runtime/call.ts";
import { rebuildIndexes } from "../../engine/store/replay.ts";
import type { Transaction } from "../../engine/store/transaction.ts";
import { clearWorkFolders } from "../../folders/clearing.ts";
import { ROOT_LANE } from "../../protocol/names.ts";
import type { Purge, Remnant } from "../../protocol/operations/purge.ts";
import type { Parsed } from "../../protocol/operations/registry.ts";
import { conflict, malformed } from "../../protocol/refusal.ts";
import type { ActorContext } from "../../protocol/rules/context.ts";
import { diskOf, repositoryOf } from "../disk/disk.ts";
import { changesetTarget } from "./changeset-target.ts";
import { Journal } from "./journal.ts";
import { removeUnwanted } from "./removal.ts";
import { Findings, type Plan, type Target } from "./target.ts";
import { textTarget } from "./text-target.ts";

// Other writers keep running, so a purge repeats passes until one finds nothing. Each pass stores the new commits,
// rewrites the database in one transaction, moves the refs, and only then removes the old objects. So an interrupted
// purge never leaves a reference to a missing object.

const MOST_PASSES = 8;

function planFor({ engine, repo }: RepoCall, target: Target): Promise<Plan> {
  return target.plan((work) => engine.store.readAtLength(repo, work));
}

/** Returns undefined, having changed nothing, if the plan is out of date. */
async function rewriteDatabase(
  tx: Transaction,
  context: ActorContext,
  { about }: Target,
  plan: Plan,
): Promise<{ since: number; seq: number; ended: string[] } | undefined> {
  const since = await plan.rewriteRows(tx);
  if (since === null) return undefined;
  tx.forgetRows();
  if (since < Infinity) {
    await rebuildIndexes(tx);
    // The commits that are being checked may have been built from purged ones.
    for (const queue of await activeQueues(tx))
      if (queue.trial) saveQueue(tx, { ...queue, trial: undefined, leases: [] });
    tx.topics.add("ready:submit_changeset");
  }
  await tx.append([{ type: "PURGE", lane: ROOT_LANE, from: context.agent, ...about }]);
  const { seq } = tx.repo;
  return { since, seq, ended: await plan.endWork(tx, context) };
}

/** Runs one pass, and returns the Changesets that it ended. */
async function makePass(
  call: RepoCall,
  target: Target,
  plan: Plan,
  journal: Journal,
  eraser: Eraser,
): Promise<string[]> {
  const { engine, repo } = call;
  await journal.add({ unwanted: plan.unwanted, largeFiles: plan.largeFiles, since: plan.since });
  await plan.storeObjects();
  const done = await call.write(async (tx, context) => {
    await eraser.checkTurn(tx.db);
    return rewriteDatabase(tx, context, target, plan);
  });
  if (!done) return [];
  await journal.add({ since: done.since, until: done.seq });
  await plan.moveRefs();
  const { since } = journal.work;
  if (since !== null)
    await rewriteCheckpoints(engine, repo, { since, isUnwanted: (oid) => plan.unwanted.includes(oid) });
  if (await removeUnwanted(call, target.inventory, journal, eraser)) await journal.clear();
  return done.ended;
}

/**
 * Finishes the work that other processes left half done, and makes the objects that they left on disk visible to git.
 */
async function finishPendingWork(call: RepoCall): Promise<void> {
  const { engine, repo } = call;
  await engine.scheduler.catchUp(repo);
  await emptyBin(engine, repo);
  // Finish the Ladder first, or it might describe a commit with the text just after the notes were searched.
  await followLadder(engine, repo);
  const shards = await call.read((state) => state.rows("shards").all());
  for (const { folder } of [repo, ...shards]) {
    await clearAbandoned(engine.repositories.pathOf(folder));
    await revealObjects(engine.repositories.pathOf(folder));
  }
}

/**
 * Lists what `zz database move` and `zz storage move` kept. One may be the only way back, so only the admin deletes them.
 */
async function oldDatabases({ engine }: RepoCall): Promise<Remnant[]> {
  const { path } = diskOf(engine).home;
  const names = [...(await readdir(path)), ...(await readdir(join(path, "state"))).map((name) => `state/${name}`)];
  return names.filter((name) => /\.moved-\w+$/.test(name)).map((name) => ({ kind: "old_database", name, paths: [] }));
}

async function erase(call: RepoCall, target: Target, eraser: Eraser): Promise<Purge> {
  const { engine, repo } = call;
  const git = repositoryOf(call);
  const after_cut_off = (await eraser.readJournal()) !== null;
  const journal = await Journal.open(eraser);
  const [found, ended] = [new Findings(), [] as string[]];
  for (let pass = 0; ; pass++) {
    await finishPendingWork(call);
    const plan = await planFor(call, target);
    if (pass > 0 && plan.found.isEmpty && journal.isClear) break;
    if (pass === MOST_PASSES) {
      throw conflict(
        "purge_unfinished",
        `The purge is not done: after ${MOST_PASSES} passes, something is still writing what it erases.`,
        "Stop the Agent that does, with `zz stop`, and purge again.",
      );
    }
    found.addAll(plan.found);
    ended.push(...(await makePass(call, target, plan, journal, eraser)));
  }
  await eraser.removeCopies();
  // The search index holds stems and parts of words, in which the text can't be found. So it is rebuilt.
  git.forget();
  await reindex(call);
  const busy = await clearWorkFolders(diskOf(engine).home.path, process.env, repo);
  if (!(await diskOf(engine).database.scrub([...REPO_TABLE_NAMES, "repos", "replies", "git_refs"]))) {
    throw conflict(
      "purge_unfinished",
      "The purge is not done: another process is still reading the database as it was before.",
      "Let that backup or `zz doctor` end, and purge again.",
    );
  }
  const remains: Remnant[] = [...(await target.remains(true)), ...(await oldDatabases(call))];
  if (busy) remains.push({ kind: "working_folder", name: busy, paths: [] });

  await journal.remove();
  const result = await call.commit(async (tx, context) => {
    await tx.append([{ type: "PURGE_END", lane: ROOT_LANE, from: context.agent, ...target.about }]);
    return { dry_run: false, found: found.list(), ended, remains, after_cut_off };
  });
  await checkpoint(engine, repo);
  return result;
}

export async function purge(call: RepoCall, { text, changeset, reason, dry_run }: Parsed<"purge">): Promise<Purge> {
  if ((text === undefined) === (changeset === undefined))
    throw malformed("invalid_input", "A purge is of one text, or of one Changeset.", "Give either text or changeset.");
  if (call.shard)
    throw malformed("invalid_input", "A purge is of a repo, with all its shards.", `Name ${call.repo.slug} instead.`);
  const target = changeset ? await changesetTarget(call, changeset, reason) : textTarget(call, text as string, reason);
  return diskOf(call.engine).repositories.withEraser(call.repo.folder, call.engine.closing, async (eraser) => {
    if (!dry_run) return erase(call, target, eraser);
    const { found, ending } = await planFor(call, target);
    const remains = [...(await target.remains(false)), ...(await oldDatabases(call))];
    return {
      dry_run,
      found: found.list(),
      ended: ending,
      remains,
      after_cut_off: (await eraser.readJournal()) !== null,
    };
  });
}
