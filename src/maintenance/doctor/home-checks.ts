import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { damageIn } from "../../adapters/git/audit.ts";
import { clearAbandoned } from "../../adapters/git/locks.ts";
import { indexDifferences } from "../../adapters/sql/index-differences.ts";
import { openSqlite } from "../../adapters/sqlite/sqlite.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import type { RepoState } from "../../engine/store/repo-state.ts";
import { hostedFolder, isIntact, objectPath, objectsIn } from "../../git/lfs/folder.ts";
import { quote } from "../../protocol/refusal.ts";
import { explainStorage } from "../../protocol/storage.ts";
import { SEND_MISSING_HINT } from "../../protocol/words/lfs.ts";
import { diskOf, repositoryOf } from "../disk/disk.ts";
import { checkBucket } from "./bucket.ts";
import { damageProblems, findLastingProblems, type HostChecks, type Problem, REBUILD, RESTORE } from "./problem.ts";

async function againstReplay(state: RepoState): Promise<Problem[]> {
  const folder = await mkdtemp(join(tmpdir(), "zz-doctor-"));
  try {
    const scratch = await openSqlite(join(folder, "replay.db"));
    const rows = await indexDifferences(state, scratch).finally(() => scratch.close());
    const message = `The indexes differ from the history at: ${rows.join(", ")}.`;
    return rows.length === 0 ? [] : [{ code: "index_differs", message, hint: REBUILD }];
  } catch (error) {
    if (explainStorage(error) !== error) throw error;
    const message = `The history can't be compared with its indexes: ${(error as Error).message}`;
    return [{ code: "replay_failed", message, hint: `${REBUILD} If that fails too: ${RESTORE}` }];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function damagedLargeObjects(engine: Engine, repo: RepoRow): Promise<Problem[]> {
  const folder = hostedFolder(repositoryOf({ engine, repo }).dir);
  const problems: Problem[] = [];
  for (const object of await objectsIn(folder)) {
    if (await isIntact(folder, object)) continue;
    const path = relative(diskOf(engine).home.path, objectPath(folder, object.oid));
    problems.push({
      code: "lfs_object_damaged",
      message: `The content of ${quote(path)} does not have the hash that names it.`,
      hint: `Put it back from a backup, or move it aside and send it again. ${SEND_MISSING_HINT}`,
    });
  }
  return problems;
}

const KNOWN_FOLDERS = "SELECT folder FROM repos UNION SELECT folder FROM shards UNION SELECT key FROM bin";

/** Finds folders that no repo or shard owns. They are never removed, since one may be the only copy of a lost repo. */
async function checkStrayFolders(engine: Engine): Promise<Problem[]> {
  const { repositories, database } = diskOf(engine);
  const strays = await findLastingProblems(async () => {
    const folders = await repositories.folders();
    const rows = await database.read((sql) => sql.all<{ folder: string }>(KNOWN_FOLDERS));
    const known = new Set(rows.map(({ folder }) => folder));
    return folders.filter((folder) => !known.has(folder));
  });
  return strays.map((folder) => ({
    code: "stray_folder",
    message: `The folder ${quote(`repos/${folder}`)} belongs to no repo or shard.`,
    hint: "Move it out of zz's home. If it holds work, host that again with `zz repo import`.",
  }));
}

/** For a home, whether its repos are on its disk or in a bucket. */
export const HOME_CHECKS: HostChecks = {
  exists: (engine, folder) => diskOf(engine).repositories.exists(folder),
  indexes: againstReplay,
  files: checkBucket,
  objects: (engine, repo) =>
    diskOf(engine).repositories.onDisk(repo.folder, async () => [
      ...damageProblems(await damageIn(repositoryOf({ engine, repo }).dir)),
      ...(await damagedLargeObjects(engine, repo)),
    ]),
  wasPurgeCutOff: async (engine, { folder }) => (await diskOf(engine).repositories.purgeState(folder)) === "cut_off",
  strays: checkStrayFolders,
  repair: async (engine, repo) => void (await clearAbandoned(repositoryOf({ engine, repo }).dir)),
};
