import { Command } from "commander";
import { type Context, withContext } from "../context.ts";
import { untilInterrupted } from "../interrupt.ts";
import { snapshotLines } from "../top/panels.ts";
import { takeSnapshot } from "../top/snapshot.ts";

async function top(context: Context): Promise<void> {
  const { client, repo } = await context.inRepo();
  if (!context.output.interactive) {
    const snapshot = await takeSnapshot(client, repo);
    return context.output.result(snapshot, () => snapshotLines(snapshot));
  }
  // Loaded here, because ink is slow to load.
  const { showLive } = await import("../top/live.tsx");
  await untilInterrupted((signal) => showLive(client, repo, signal));
}

export function topCommand(): Command {
  return new Command("top")
    .summary("Watch the queue, workers, reviews, landings and spend, live")
    .description(
      "Watch the queue, workers, reviews, landings and spend, live. Press q to quit. Without a terminal, or with " +
        "--json, it prints one snapshot.",
    )
    .action(withContext(top));
}
