import { binShard, emptyBin } from "../../engine/features/shards/upkeep.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import type { ShardRecord } from "../../engine/schema/working-tables.ts";
import { META_BRANCH } from "../../protocol/names.ts";
import { findLastingProblems, type HostChecks, type Problem, REBUILD } from "./problem.ts";

/** Finds work in a repo that was started and never finished. */
export async function checkUnfinished(engine: Engine, repo: RepoRow, host: HostChecks): Promise<Problem[]> {
  const { store } = engine;
  async function lostShards(): Promise<ShardRecord[]> {
    const lost: ShardRecord[] = [];
    for (const shard of await store.read(repo, (state) => state.rows("shards").all()))
      if (!(await host.exists(engine, shard.folder))) lost.push(shard);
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
    ...((await host.wasPurgeCutOff?.(engine, repo)) ? [purge] : []),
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
