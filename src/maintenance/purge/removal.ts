import { walk, withObjects } from "../../adapters/git/erase/graph.ts";
import { listRefs } from "../../adapters/git/refs.ts";
import type { Eraser } from "../../adapters/home/purging.ts";
import type { RepoCall } from "../../engine/runtime/call.ts";
import type { RepoState } from "../../engine/store/repo-state.ts";
import { type GitFolder, type Inventory, objectsOf, unlessFolderIsGone } from "./inventory.ts";
import type { Journal } from "./journal.ts";

/** Returns the commits that the database refers to, whether or not a ref points to them now. */
export async function namedCommits(state: RepoState): Promise<string[]> {
  const changesets = await state.changesets.all();
  const named = [
    ...changesets.flatMap(({ base, head, gathered_as }) => [base, head, gathered_as]),
    ...(await state.lanes.all()).map(({ branch }) => branch?.head),
    ...(await state.rows("shards").all()).map(({ base }) => base),
  ];
  return named.filter((oid) => typeof oid === "string");
}

/**
 * Returns the commits that must stay in a folder. It reads in a write transaction, to see a command that is committing.
 */
async function tipsOf({ engine, repo }: RepoCall, { dir, shard }: GitFolder): Promise<string[]> {
  const named = shard
    ? []
    : await engine.store.write(repo, async (tx) => [
        ...(await namedCommits(tx)),
        ...(await tx.rows("intents").all()).map(({ to }) => to),
      ]);
  return [...named, ...(await listRefs(dir, "refs/")).values()];
}

/** The unwanted commits, the outdated checkpoints, and the commits that were made on top of either. */
function abandonedCommits({ commits, permanent }: Inventory, { unwanted, since, until }: Journal["work"]): Set<string> {
  const children = new Map<string, string[]>();
  const abandoned = new Set(unwanted.filter((oid) => commits.has(oid)));
  for (const [oid, { parents, seq }] of commits) {
    if (permanent.has(oid)) continue;
    if (seq !== undefined && since !== null && seq >= since && seq < until) abandoned.add(oid);
    for (const parent of parents) children.set(parent, [...(children.get(parent) ?? []), oid]);
  }
  for (const oid of abandoned) {
    if (permanent.has(oid)) abandoned.delete(oid);
    else for (const child of children.get(oid) ?? []) abandoned.add(child);
  }
  return abandoned;
}

/**
 * Removes the objects in the journal, and any that only they use. Every other commit keeps its objects even if it has
 * no ref, since another process may have just stored it. Returns false if a new ref points to one of the objects.
 */
export async function removeUnwanted(
  call: RepoCall,
  inventory: Inventory,
  journal: Journal,
  eraser: Eraser,
): Promise<boolean> {
  if (journal.work.unwanted.length + journal.work.largeFiles.length === 0 && journal.work.since === null) return true;
  await inventory.update();
  const { commits, permanent, pointers } = inventory;
  const abandoned = abandonedCommits(inventory, journal.work);
  const needed = new Set<string>();
  const skip = (oid: string): boolean => permanent.has(oid);
  await inventory.inEachFolder(async (folder, read) => {
    const others = [...objectsOf(folder)].filter((oid) => commits.has(oid) && !abandoned.has(oid));
    await walk([...others, ...(await tipsOf(call, folder))], { read, seen: needed, skip });
  });
  const unneededFrom = async (tips: Iterable<string>): Promise<string[]> =>
    [...(await inventory.reachedFrom([...tips].filter((oid) => !needed.has(oid))))].filter((oid) => !needed.has(oid));
  // Merges leave trees that no commit uses. A tree with an unwanted file may also hold merged versions of that file.
  const unwanted = new Set(
    await unneededFrom(await inventory.leadingTo(await unneededFrom([...journal.work.unwanted, ...abandoned]))),
  );
  const largeFiles = [...unwanted].flatMap((oid) => pointers.get(oid) ?? []);
  // Record them all first. After a crash, a removed commit could no longer lead to its other objects.
  await journal.add({ unwanted: [...unwanted], largeFiles });

  async function isUnused(folder: GitFolder): Promise<boolean> {
    const reached = new Set<string>();
    const tips = await tipsOf(call, folder);
    await withObjects(folder.dir, (read) =>
      walk(tips, {
        read,
        seen: new Set(),
        skip(oid) {
          reached.add(oid);
          return skip(oid) || needed.has(oid);
        },
      }),
    );
    return ![...reached].some((oid) => unwanted.has(oid));
  }
  // Remove from the shards first, since they borrow from the root.
  for (const folder of inventory.folders.toReversed()) {
    const removing = eraser.removeObjects((folder.shard ?? call.repo).folder, folder.stored, unwanted, () =>
      isUnused(folder),
    );
    if ((await removing.catch(unlessFolderIsGone)) === false) return false;
  }

  await inventory.update();
  const inUse = inventory.largeFilesInUse();
  const unused = journal.work.largeFiles.filter((oid) => !inUse.has(oid));
  await eraser.removeLargeObjects(unused);
  for (const oid of unused) inventory.largeMatches.delete(oid);
  return true;
}
