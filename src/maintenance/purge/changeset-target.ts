import { makeSystemCommit } from "../../adapters/git/encode.ts";
import { checkNotLanding } from "../../engine/core/repo/in-flight.ts";
import { findChangeset } from "../../engine/core/repo/lookup.ts";
import { META_REF } from "../../engine/features/checkpoints/layout.ts";
import { binShard, emptyBin } from "../../engine/features/shards/upkeep.ts";
import type { RepoCall } from "../../engine/runtime/call.ts";
import type { RunOutput, ShardRecord } from "../../engine/schema/working-tables.ts";
import type { RepoState } from "../../engine/store/repo-state.ts";
import { changesetRef } from "../../protocol/names.ts";
import type { Changeset } from "../../protocol/nouns/changeset.ts";
import type { Remnant } from "../../protocol/operations/purge.ts";
import { checkMayPurge, PURGED } from "../../protocol/rules/purge.ts";
import { repositoryOf } from "../disk/disk.ts";
import { editChangesetRows } from "./changeset-in-rows.ts";
import { endChangesets, endFollowUps } from "./ending.ts";
import { Inventory } from "./inventory.ts";
import { Findings, type Plan, type Target } from "./target.ts";

async function purgeable(state: RepoState, id: string): Promise<Changeset> {
  const changeset = await findChangeset(state, id);
  checkMayPurge(changeset);
  await checkNotLanding(state, changeset.id);
  return changeset;
}

/**
 * Finds the shard that a Changeset came from, and the logs of the runs that wrote and reviewed it, which may quote it.
 */
async function tracesOf(state: RepoState, changeset: Changeset): Promise<{ shards: ShardRecord[]; logs: RunOutput[] }> {
  const shard = changeset.shard ? await state.rows("shards").get(changeset.shard.toLowerCase()) : undefined;
  // A shard's name can be reused, so a shard created after the Changeset is unrelated.
  const shards = shard && shard.created_at <= changeset.at ? [shard] : [];
  const output = state.rows("output");
  const ofTask = await output.find("after", changeset.task ?? "", 0);
  const claims = new Set(ofTask.filter(({ at }) => at <= changeset.at).map(({ claim }) => claim));
  const logs = ofTask.filter(({ claim }) => claims.has(claim));
  return { shards, logs: [...logs, ...(await output.find("after", changeset.review_ask, 0))] };
}

/** Removes the refs at these commits whose Changesets were never recorded in the history. */
async function removeUnrecordedRefs(call: RepoCall, refs: Map<string, string>, commits: string[]): Promise<void> {
  const prefix = changesetRef("");
  for (const [ref, oid] of refs) {
    // Read in a write transaction, so as to see a submission that is just committing.
    const isRecorded = (): Promise<unknown> => call.write((tx) => tx.changesets.get(ref.slice(prefix.length)));
    if (!ref.startsWith(prefix) || !commits.includes(oid) || (await isRecorded())) continue;
    await call.git.moveRefs([{ ref, from: oid, to: null }]);
    if (await isRecorded()) await call.git.moveRefs([{ ref, from: null, to: oid }]);
  }
}

export async function changesetTarget(call: RepoCall, given: string, reason: string): Promise<Target> {
  const { engine, repo } = call;
  const git = repositoryOf(call);
  const inventory = new Inventory(call);
  const original = await call.read((state) => purgeable(state, given));
  const { id, base, seq } = original;
  const ref = changesetRef(id);

  /** The Changeset's files, as they were before the purge. */
  const blobs = new Map<string, string>();
  for (const path of (await git.has(original.head)) ? original.write_set : []) {
    const entry = await git.entryAt(original.head, path);
    if (entry && !entry.mode.startsWith("4")) blobs.set(path, entry.oid);
  }

  async function plan(read: Parameters<Target["plan"]>[0]): Promise<Plan> {
    const batch = git.batch();
    const tree = base ? await batch.treeOf(base) : await batch.editTree(null, []);
    const empty = { tree, parents: base ? [base] : [], message: `${PURGED} ${id}` };
    const head = batch.add(makeSystemCommit(empty, new Date(original.at)));
    const found = new Findings();
    const { changeset, firstEntry, traces } = await read(async (state) => {
      const changeset = await purgeable(state, id);
      const firstEntry = await editChangesetRows(state, { changeset, head, found, writes: false });
      return { changeset, firstEntry, traces: await tracesOf(state, changeset) };
    });
    await inventory.update();
    const from = inventory.root.refs.get(ref) ?? null;
    if (from !== head) found.add("ref", ref);
    if (firstEntry < Infinity) found.add("ref", META_REF);
    for (const { subject } of traces.logs) found.add("run_log", subject);
    for (const { slug } of traces.shards) found.add("shard", slug);

    const heads = [changeset.head, from ?? head].filter((oid) => oid !== head);
    // Also remove the queue's merges of it, and commits left by interrupted or refused submissions of the same files.
    const trees = heads.map((oid) => inventory.commits.get(oid)?.tree).filter((each) => each !== tree);
    const copies = [...inventory.commits]
      .filter(([, facts]) => facts.changeset === id || trees.includes(facts.tree))
      .map(([oid]) => oid);
    const below = await inventory.reachedFrom(heads);
    const inBase = await inventory.reachedFrom(base ? [base] : []);
    const own = [...below].filter((oid) => !inBase.has(oid));
    for (const oid of own)
      if (inventory.pointers.has(oid)) found.add("large_file", inventory.pointers.get(oid) as string);
    return {
      found,
      ending: changeset.state === "in_review" || changeset.state === "approved" ? [id] : [],
      unwanted: [...own.filter((oid) => inventory.commits.has(oid)), ...copies],
      largeFiles: [],
      since: firstEntry < Infinity ? seq : Infinity,
      storeObjects: () => git.store(batch),
      async rewriteRows(tx) {
        const changeset = await purgeable(tx, id);
        const { shards, logs } = await tracesOf(tx, changeset);
        for (const shard of shards) binShard(tx, shard);
        for (const { subject, position } of logs) tx.rows("output").delete(`${subject} ${position}`);
        return editChangesetRows(tx, { changeset, head, found, writes: true });
      },
      async endWork(tx, context) {
        await endFollowUps(tx, context, id);
        return endChangesets(tx, context, [id]);
      },
      async moveRefs() {
        await removeUnrecordedRefs(call, inventory.root.refs, copies);
        if (from !== head) await git.moveRefs([{ ref, from, to: head }]);
        await emptyBin(engine, repo);
      },
    };
  }

  /** Lists other Changesets that have an identical file, and whether anything else keeps one of its files in git. */
  async function remains(isDone: boolean): Promise<Remnant[]> {
    const left = [...blobs].filter(([, oid]) => !inventory.permanent.has(oid) && inventory.stored.has(oid));
    if (left.length === 0) return [];
    const unexplained = new Set(left.map(([path]) => path));
    const remnants: Remnant[] = [];
    for (const other of await call.read((state) => state.changesets.find("oldestFirst"))) {
      if (other.id === id) continue;
      const paths: string[] = [];
      for (const [path, oid] of left.filter(([path]) => other.write_set.includes(path)))
        if ((await git.entryAt(other.head, path))?.oid === oid) paths.push(path);
      for (const path of paths) unexplained.delete(path);
      if (paths.length > 0) remnants.push({ kind: "shared", name: other.id, paths });
    }
    // Leave out the paths. They are part of what is purged, and this result is stored as a reply.
    const named = remnants.map((remnant) => ({ ...remnant, paths: [] }));
    const elsewhere: Remnant = { kind: "shared", name: "another branch, shard or commit", paths: [] };
    return isDone && unexplained.size > 0 ? [...named, elsewhere] : named;
  }

  return { inventory, about: { changeset: id, reason }, plan, remains };
}
