import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { checkConnected, copyRepository } from "../../adapters/git/copy.ts";
import { openHomeDatabase, rememberedUrl } from "../../adapters/home/database.ts";
import type { Home } from "../../adapters/home/home.ts";
import type { PurgeState } from "../../adapters/home/purging.ts";
import type { HomeRepositories } from "../../adapters/home/repositories.ts";
import type { Database } from "../../adapters/sql/database.ts";
import { selectRepos } from "../../adapters/sql/repos.ts";
import { SqlStorage } from "../../adapters/sql/storage.ts";
import { snapshotInto } from "../../adapters/sqlite/snapshot.ts";
import { openSqlite } from "../../adapters/sqlite/sqlite.ts";
import { targetHeads } from "../../engine/core/repo/git.ts";
import { seqAt } from "../../engine/features/checkpoints/layout.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { targetsOf } from "../../engine/schema/repo-row.ts";
import type { ShardRecord } from "../../engine/schema/working-tables.ts";
import { RepoState } from "../../engine/store/repo-state.ts";
import { syncFolder, unlessMissing, writeSynced } from "../../git/files.ts";
import { branchRef, META_BRANCH } from "../../protocol/names.ts";
import { conflict, missing } from "../../protocol/refusal.ts";
import { withRepositories } from "../disk/disk.ts";
import { type ExpectedInGit, expectedInGit, landedOn, targetsWithLandings } from "../doctor/history.ts";
import { countLfsObjects, DATABASE_FILE, MANIFEST_FILE, type Manifest } from "./manifest.ts";

interface Backup {
  repositories: HomeRepositories;
  live: Database;
  snapshot: Database;
  /** Where the copies go. */
  repos: string;
  /** The heads of each repo's targets just before the snapshot. */
  earlier: Map<string, Map<string, string>>;
  signal: AbortSignal | undefined;
}

/**
 * Returns the targets and zz-meta as they were at the snapshot, so that none is ahead of the copied history.
 */
async function refsAtSnapshot(backup: Backup, expected: ExpectedInGit): Promise<Map<string, string | null>> {
  const { repo, landing } = expected;
  const git = backup.repositories.open(repo.folder);
  try {
    let meta = await git.readRef(branchRef(META_BRANCH));
    while (meta && (await seqAt(git, meta)) > repo.seq) meta = (await git.readCommit(meta)).parents[0] ?? null;
    const refs = new Map([[branchRef(META_BRANCH), meta]]);
    const before = backup.earlier.get(repo.id);
    for (const target of new Set([...targetsWithLandings(expected), ...(before?.keys() ?? [])])) {
      const [head, earlier] = [landedOn(expected, target).at(-1)?.commit ?? null, before?.get(target)];
      // The branch may have moved with no Decision of its own: onto another target's commits, or without zz. Keep that.
      const isAhead =
        earlier &&
        !(head && (landing.some(({ commit }) => commit === earlier) || (await git.isAncestor(earlier, head))));
      refs.set(branchRef(target), isAhead ? earlier : head);
    }
    return refs;
  } finally {
    await git.close();
  }
}

/**
 * Refuses if a purge ran during the copy. The copy could lack objects that the snapshot needs, or hold the purged text.
 */
function checkNotPurgedSince(then: RepoRow, now: RepoRow, purge: PurgeState): void {
  if (now.settings.purged === then.settings.purged && purge !== "running") return;
  throw conflict("purged_meanwhile", `${now.slug} was being purged during the backup.`, "Take the backup again.");
}

/**
 * Copies a repo and its shards, and returns the number of shards. Anything deleted meanwhile is removed from the
 * snapshot.
 */
async function copyRepo(backup: Backup, repo: RepoRow): Promise<number> {
  const { repositories, live, snapshot, repos } = backup;
  const { expected, shards } = await new SqlStorage(snapshot).read(async (db) => {
    const state = new RepoState(db, repo);
    return { expected: await expectedInGit(state), shards: await state.rows("shards").all() };
  });
  const failures = new Map<string, unknown>();
  async function copy(folder: string, pinned?: () => Promise<Map<string, string | null>>): Promise<void> {
    backup.signal?.throwIfAborted();
    try {
      const [git, refs] = [repositories.open(folder), await pinned?.()];
      await git.withLargeObjects(pinned ? "all" : [], () => copyRepository(git.dir, join(repos, folder), refs));
    } catch (error) {
      failures.set(folder, error);
    }
  }
  // Copy the root last, so that it has every object that a copied shard borrows.
  for (const shard of shards) await copy(shard.folder);
  await copy(repo.folder, () => refsAtSnapshot(backup, expected));

  const [current] = await live.read((sql) => selectRepos(sql, "WHERE id = ?", repo.id));
  if (current) checkNotPurgedSince(repo, current, await repositories.purgeState(repo.folder));
  const discard = (folder: string): Promise<void> => rm(join(repos, folder), { recursive: true, force: true });
  const kept: ShardRecord[] = [];
  for (const shard of shards) {
    const now = (await new SqlStorage(live).read((db) => db.repos.withSlug(shard.slug)))?.shard;
    if (now?.created_at === shard.created_at && (await repositories.exists(shard.folder))) kept.push(shard);
    else {
      await discard(shard.folder);
      await snapshot.write((sql) => sql.run("DELETE FROM shards WHERE key = ?", shard.slug.toLowerCase()));
    }
  }
  if (!current) {
    await discard(repo.folder);
    await new SqlStorage(snapshot).write((db) => db.repos.delete(repo.id));
    return 0;
  }
  for (const { folder } of [repo, ...kept]) {
    if (failures.has(folder)) throw failures.get(folder);
    await checkConnected(join(repos, folder));
  }
  return kept.length;
}

/** Copies the database before git. That is safe because an object is stored before the history refers to it. */
async function writeBackup(
  draft: string,
  repositories: HomeRepositories,
  live: Database,
  signal?: AbortSignal,
): Promise<Manifest> {
  const earlier: Backup["earlier"] = new Map();
  for (const repo of await live.read((sql) => selectRepos(sql, ""))) {
    const git = repositories.open(repo.folder);
    earlier.set(repo.id, await targetHeads(git, targetsOf(repo)).finally(() => git.close()));
  }
  const repos = join(draft, "repos");
  await mkdir(repos, { mode: 0o700 });
  const snapshot = await openSqlite(join(draft, DATABASE_FILE));
  try {
    const at = new Date().toISOString();
    await snapshotInto(snapshot, live);
    // The bin's folders are not copied, and their names may be reused, so empty the bin in the snapshot.
    await snapshot.write((sql) => sql.run("DELETE FROM bin"));
    const listed = (): Promise<RepoRow[]> => snapshot.read((sql) => selectRepos(sql, ""));
    let shards = 0;
    for (const repo of await listed())
      shards += await copyRepo({ repositories, live, snapshot, repos, earlier, signal }, repo);
    await syncFolder(repos);
    return { format: 1, at, repos: (await listed()).length, shards, lfs_objects: await countLfsObjects(repos) };
  } finally {
    await snapshot.close();
    await rm(join(draft, `${DATABASE_FILE}-bell`), { force: true });
  }
}

/** Backs up a home while it is in use. The folder appears atomically, and only its user can read it. */
export async function takeBackup(options: {
  home: Home;
  to: string;
  database?: string;
  signal?: AbortSignal;
}): Promise<Manifest> {
  const { home, database, signal } = options;
  const dir = resolve(options.to);
  if (existsSync(dir) && (await unlessMissing(readdir(dir)))?.length !== 0)
    throw conflict("backup_exists", `There is already something at ${dir}.`, "Name a new folder for each backup.");
  if (!database && rememberedUrl(home) === undefined && !existsSync(home.database))
    throw missing(
      "nothing_to_back_up",
      `The home ${home.path} has no data.`,
      "Set ZZ_HOME to the server's home or, for repos in a bucket, ZZ_DATABASE.",
    );
  await mkdir(dirname(dir), { recursive: true });
  const draft = await mkdtemp(`${dir}.partial-`);
  try {
    const live = await openHomeDatabase(home, database);
    const copy = (repositories: HomeRepositories): Promise<Manifest> => writeBackup(draft, repositories, live, signal);
    const manifest = await withRepositories(home, live, copy).finally(() => live.close());
    await writeSynced(join(draft, MANIFEST_FILE), `${JSON.stringify(manifest, null, 2)}\n`, 0o600);
    await syncFolder(draft);
    await rename(draft, dir);
    await syncFolder(dirname(dir));
    return manifest;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}
