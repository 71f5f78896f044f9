import { join } from "node:path";
import { LFS_OBJECTS, objectPath, objectsIn } from "../../git/lfs/folder.ts";
import { gitText } from "../../git/run.ts";
import type { RawName } from "../../git-objects/tree.ts";
import { checkConnected } from "../git/copy.ts";
import { inScratch, listStored, revealObjects } from "../git/erase/storage.ts";
import type { Origin } from "./cached-folder.ts";
import { inTurns, packPaths } from "./cached-packs.ts";
import { addFolder, describeFolder, readFolder, type StoredFile } from "./catalog.ts";
import { lockFolder, recordRawChange } from "./changes.ts";
import { upload } from "./transfer.ts";

export interface DiskFolder {
  folder: string;
  dir: string;
  root: string | null;
  default_branch: string;
  refs: [ref: RawName, oid: string][];
}

/** Puts a repo or shard of a disk into the bucket, as one pack, while nothing else uses either. */
export async function uploadFolder(
  { database, bucket }: Origin,
  { folder, dir, root, default_branch, refs }: DiskFolder,
): Promise<void> {
  await revealObjects(dir);
  await checkConnected(dir);
  await addFolder(database, folder);
  await describeFolder(database, folder, default_branch, root);
  const position = await readFolder(database, folder);
  const large = join(dir, LFS_OBJECTS);
  const added: StoredFile[] = await inTurns(root === null ? await objectsIn(large) : [], ({ oid }) =>
    upload(bucket, position, { kind: "lfs", name: oid }, [objectPath(large, oid)]),
  );
  const oids = new Set([...(await listStored(dir)).values()].flat());
  if (oids.size > 0) {
    await inScratch(dir, async (scratch) => {
      const args = ["pack-objects", "--quiet", "--delta-base-offset", join(scratch, "pack")];
      const name = await gitText(args, { cwd: dir, gitDir: ".", input: `${[...oids].join("\n")}\n` });
      added.push(await upload(bucket, position, { kind: "pack", name }, packPaths(scratch, name)));
    });
  }
  await database.write(async (sql) => recordRawChange(sql, await lockFolder(sql, position), added, refs));
}
