import { packFolderOf, packPaths } from "../../adapters/bucket/cached-packs.ts";
import { BucketRepositories } from "../../adapters/bucket/repositories.ts";
import { isCopyOf, send } from "../../adapters/bucket/transfer.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { hostedFolder, objectPath } from "../../git/lfs/folder.ts";
import { checkFiles } from "./bucket-files.ts";
import type { Problem } from "./problem.ts";

const HINT =
  "Run `zz doctor --rebuild` through each server, since a cache may have it. Or put it back from the bucket's old versions.";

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
    for (const { file, ...problem } of await checkFiles(origin, { id, folder }, full)) {
      const paths =
        file.kind === "pack" ? packPaths(packFolderOf(dir), file.name) : [objectPath(hostedFolder(dir), file.name)];
      problems.push({
        ...problem,
        hint: HINT,
        repair: async () => (await isCopyOf(file, paths)) && send(origin.bucket, file.key, paths),
      });
    }
  }
  return problems;
}
