import type { Feature } from "../../runtime/feature.ts";
import { shardHandlers } from "./handlers.ts";
import { emptyBin, reviewShard } from "./upkeep.ts";

/** The forks in which Agents work. */
export const shardsFeature: Feature = {
  operations: shardHandlers,
  timers: { shard: (tx, key, limits) => reviewShard(tx, key, limits.shard_keep_seconds) },
  jobs: [{ name: "bin", urgency: "soon", topics: ["bin"], undone: "bin", run: emptyBin }],
};
