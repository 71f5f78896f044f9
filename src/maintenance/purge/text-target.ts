import type { Repository } from "../../adapters/git/repository.ts";
import { withShard } from "../../engine/core/repo/git.ts";
import { META_REF } from "../../engine/features/checkpoints/layout.ts";
import type { Batch, Git } from "../../engine/ports/git.ts";
import type { RepoCall } from "../../engine/runtime/call.ts";
import type { RepoState } from "../../engine/store/repo-state.ts";
import type { Changeset } from "../../protocol/nouns/changeset.ts";
import { repositoryOf } from "../disk/disk.ts";
import { endChangesets } from "./ending.ts";
import { type GitFolder, Inventory, unlessFolderIsGone } from "./inventory.ts";
import { namedCommits } from "./removal.ts";
import { Findings, type Plan, type Target } from "./target.ts";
import { PurgedText } from "./text.ts";
import { firstCheckpointIn, objectsWithText, permanentCommits, type Rewrite, rewriteFolder } from "./text-in-git.ts";
import { checkIsNoName, editRows } from "./text-in-rows.ts";

type Step = Rewrite & { folder: GitFolder; batch: Batch };

function liveChangesets(state: RepoState): Promise<Changeset[]> {
  return state.changesets.find("live");
}

/** Whether the purge alters what this Changeset would land. It doesn't if the text is only in an earlier commit. */
async function changesWithPurge(
  git: Repository,
  text: PurgedText,
  affected: Set<string>,
  { head, message, write_set, reverts }: Changeset,
): Promise<boolean> {
  // Don't end a revert for quoting a landed commit's message, since that would leave the commit in place.
  if (!reverts && text.isIn(message)) return true;
  for (const path of affected.has(head) ? write_set : [])
    if (text.isIn(path) || affected.has((await git.entryAt(head, path))?.oid ?? "")) return true;
  return false;
}

export function textTarget(call: RepoCall, given: string, reason: string): Target {
  const { engine, repo } = call;
  const git = repositoryOf(call);
  const text = new PurgedText(given);
  const inventory = new Inventory(call, text);
  const inRepository = <T>({ shard }: GitFolder, work: (git: Git) => Promise<T>): Promise<T | undefined> =>
    shard ? withShard(engine, shard, work).catch(unlessFolderIsGone) : work(git);

  async function plan(read: Parameters<Target["plan"]>[0]): Promise<Plan> {
    // The database is read first, so that the inventory has every commit that it names.
    const { named, live } = await read(async (state) => {
      await checkIsNoName(state, text);
      return { named: await namedCommits(state), live: await liveChangesets(state) };
    });
    await inventory.update();
    const { matches, affected } = await objectsWithText(inventory);
    const steps: Step[] = [];
    await inventory.inEachFolder(async (folder, read) => {
      const batch = git.batch();
      const source = { read, batch, named: folder.shard ? [] : named };
      steps.push({ folder, batch, ...(await rewriteFolder({ text, inventory, affected }, folder, source)) });
    });
    const commits = new Map(steps.flatMap(({ renames }) => [...renames].filter(([oid]) => inventory.commits.has(oid))));

    const found = new Findings();
    const firstEntry = await read((state) => editRows(state, { text, commits, found, writes: false }));
    const firstCheckpoint = await firstCheckpointIn(git, inventory, affected);
    if (firstCheckpoint < Infinity) found.add("ref", META_REF);
    for (const { folder, moves } of steps)
      for (const { ref, to } of moves)
        found.add(folder.shard ? "shard" : "ref", folder.shard?.slug ?? (to ? ref : "a ref of the Ladder's notes"));
    for (const oid of matches) found.add("git_object", oid);
    const largeFiles = inventory.erasableLargeFiles(affected);
    for (const oid of largeFiles) found.add("large_file", oid);
    const ending: string[] = [];
    for (const changeset of live) if (await changesWithPurge(git, text, affected, changeset)) ending.push(changeset.id);

    return {
      found,
      ending,
      unwanted: [...affected],
      largeFiles,
      since: Math.min(firstEntry, firstCheckpoint),
      async storeObjects() {
        for (const { folder, batch } of steps)
          if (batch.pending.size > 0) await inRepository(folder, (repository) => repository.store(batch));
      },
      async rewriteRows(tx) {
        const isRewritten = (oid: string | null): boolean => oid !== null && affected.has(oid);
        const planned = new Set(live.map(({ id }) => id));
        for (const { id, head, message } of await liveChangesets(tx))
          if (!planned.has(id) && (isRewritten(head) || text.isIn(message))) return null;
        for (const { from, to, changesets } of await tx.rows("intents").all())
          if (isRewritten(from) || isRewritten(to) || changesets.some((id) => ending.includes(id))) return null;
        for (const oid of commits.keys()) if (await tx.rows("decisions").get(oid)) return null;
        for (const id of ending) if ((await tx.changesets.need(id)).commit) return null;
        return editRows(tx, { text, commits, found, writes: true });
      },
      endWork: (tx, context) => endChangesets(tx, context, ending),
      async moveRefs() {
        // Move refs one at a time, so that one which has moved meanwhile doesn't make the others fail.
        for (const { folder, moves } of steps.filter(({ moves }) => moves.length > 0)) {
          await inRepository(folder, async (repository) => {
            for (const move of moves) await repository.moveRefs([move]);
          });
        }
      },
    };
  }

  return { inventory, about: { reason: text.erase(reason) }, plan, remains: () => permanentCommits(inventory, repo) };
}
