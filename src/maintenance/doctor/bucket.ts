import type { Origin } from "../../adapters/bucket/cached-folder.ts";
import { packFolderOf, packPaths } from "../../adapters/bucket/cached-packs.ts";
import type { StoredFile } from "../../adapters/bucket/folder-state.ts";
import { prefixOf } from "../../adapters/bucket/keys.ts";
import { BucketRepositories } from "../../adapters/bucket/repositories.ts";
import { isCopyOf, send, sha256Of } from "../../adapters/bucket/transfer.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { hostedFolder, objectPath } from "../../git/lfs/folder.ts";
import type { Problem } from "./problem.ts";

const HINT =
  "Run `zz doctor --rebuild` through each server, since a cache may have it. Or put it back from the bucket's old versions.";

/** A pack that is merged away during the check is not missed, since only what the catalog has before and after counts. */
async function badFiles({ catalog, bucket }: Origin, id: string, full: boolean): Promise<[StoredFile, string][]> {
  const inUse = async (): Promise<StoredFile[]> => [
    ...(await catalog.files(id, "pack")),
    ...(await catalog.files(id, "lfs")),
  ];
  const files = await inUse();
  const sizes = files.length > 0 ? await bucket.list(prefixOf(id)) : new Map();
  const bad: [StoredFile, string][] = [];
  for (const file of files) {
    if (sizes.get(file.key) !== file.bytes) bad.push([file, sizes.has(file.key) ? "damaged" : "missing"]);
    else if (full) {
      const pieces = await bucket.get(file.key);
      if (!pieces || (await sha256Of(pieces)) !== file.sha256) bad.push([file, "damaged"]);
    }
  }
  const still = new Set(bad.length > 0 ? (await inUse()).map(({ key }) => key) : []);
  return bad.filter(([{ key }]) => still.has(key));
}

/** Compares the bucket with the catalog, since a cache would hide a loss. A full check reads every file. */
export async function checkBucket({ repositories }: Engine, repo: RepoRow, full: boolean): Promise<Problem[]> {
  if (!(repositories instanceof BucketRepositories)) return [];
  const { origin } = repositories.ownCache;
  const statement = `SELECT own.id, own.folder FROM git_folders AS root JOIN git_folders AS own
    ON own.id = root.id OR own.root_id = root.id WHERE root.folder = ? AND own.removed_ms IS NULL`;
  const problems: Problem[] = [];
  for (const { id, folder } of await repositories.database.read((sql) =>
    sql.all<{ id: string; folder: string }>(statement, repo.folder),
  )) {
    const dir = repositories.pathOf(folder);
    for (const [file, how] of await badFiles(origin, id, full)) {
      const paths =
        file.kind === "pack" ? packPaths(packFolderOf(dir), file.name) : [objectPath(hostedFolder(dir), file.name)];
      problems.push({
        code: `bucket_file_${how}`,
        message: `The file ${file.key} of ${origin.bucket.url} is ${how}. It is ${file.kind === "pack" ? "a pack" : "an LFS object"} of ${folder}.`,
        hint: HINT,
        repair: async () => (await isCopyOf(file, paths)) && send(origin.bucket, file.key, paths),
      });
    }
  }
  return problems;
}
