import { binShard, emptyBin } from "../../engine/features/shards/upkeep.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import type { ShardRecord } from "../../engine/schema/working-tables.ts";
import { META_BRANCH } from "../../protocol/names.ts";
import { quote } from "../../protocol/refusal.ts";
import { diskOf } from "../disk/disk.ts";
import { findLastingProblems, type Problem, REBUILD } from "./problem.ts";

/** Finds work in a repo that was started and never finished. */
export async function checkUnfinished(engine: Engine, repo: RepoRow): Promise<Problem[]> {
  const { store } = engine;
  const { repositories } = diskOf(engine);
  async function lostShards(): Promise<ShardRecord[]> {
    const lost: ShardRecord[] = [];
    for (const shard of await store.read(repo, (state) => state.rows("shards").all()))
      if (!(await repositories.exists(shard.folder))) lost.push(shard);
    return lost;
  }
  const [intents, settings, shards] = await Promise.all([
    findLastingProblems(async () =>
      (await store.read(repo, (state) => state.rows("intents").all())).map(({ ref, to }) => `${ref} to ${to}`),
    ),
    findLastingProblems(() =>
      store.read(repo, async ({ repo: { published_seq, settings } }) =>
        published_seq < settings.seq ? [String(published_seq)] : [],
      ),
    ),
    findLastingProblems(async () => (await lostShards()).map(({ slug }) => slug)),
  ]);
  const settle = { hint: REBUILD, repair: () => engine.scheduler.catchUp(repo) };
  async function dropLostShard(slug: string): Promise<void> {
    const lost = (await lostShards()).find((shard) => shard.slug === slug);
    await store.write(repo, async (tx) => {
      const shard = await tx.rows("shards").get(slug.toLowerCase());
      if (shard && shard.created_at === lost?.created_at) binShard(tx, shard);
    });
    await emptyBin(engine, repo);
  }
  const purge = {
    code: "purge_unfinished",
    message: "A purge was cut off, so some of what it was to erase may still be here.",
    hint: "Run the same `zz purge` again.",
  };
  return [
    ...((await repositories.purgeState(repo.folder)) === "cut_off" ? [purge] : []),
    ...intents.map((move) => ({ code: "intent_open", message: `The move of ${move} is unfinished.`, ...settle })),
    ...settings.map((seq) => ({ code: "meta_behind", message: `${META_BRANCH} stops at entry ${seq}.`, ...settle })),
    ...shards.map((slug) => ({
      code: "shard_lost",
      message: `The shard ${slug} has no folder. What was submitted from it is safe.`,
      hint: "Run `zz doctor --rebuild` to forget it.",
      repair: () => dropLostShard(slug),
    })),
  ];
}

const KNOWN_FOLDERS = "SELECT folder FROM repos UNION SELECT folder FROM shards UNION SELECT key FROM bin";

/** Finds folders that no repo or shard owns. They are never removed, since one may be the only copy of a lost repo. */
export async function checkStrayFolders(engine: Engine): Promise<Problem[]> {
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
