import { join } from "node:path";
import { LFS_OBJECTS, objectPath, objectsIn } from "../../git/lfs/folder.ts";
import { gitText } from "../../git/run.ts";
import type { RawName } from "../../git-objects/tree.ts";
import { checkConnected } from "../git/copy.ts";
import { inScratch, listStored, revealObjects } from "../git/erase/storage.ts";
import type { Database } from "../sql/database.ts";
import type { Bucket } from "./bucket.ts";
import { packPaths } from "./cached-packs.ts";
import { Catalog } from "./catalog.ts";
import { lockFolder, recordRawChange } from "./changes.ts";
import type { StoredFile } from "./folder-state.ts";
import { inTurns } from "./in-turns.ts";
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
  { database, bucket }: { database: Database; bucket: Bucket },
  { folder, dir, root, default_branch, refs }: DiskFolder,
): Promise<void> {
  await revealObjects(dir);
  await checkConnected(dir);
  const catalog = new Catalog(database);
  await catalog.add(folder);
  await catalog.describe(folder, default_branch, root);
  const position = await catalog.read(folder);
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
  await database.write(async (sql) =>
    recordRawChange(sql, await lockFolder(sql, database.dialect, position), added, refs),
  );
}
