import { Command } from "commander";
import { isInsideAgentRun } from "../../hosts/local/agent-run.ts";
import { agentWriteRefusal } from "../../protocol/agent-mark.ts";
import { counted, dim, shellWord } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { interruptible } from "../interrupt.ts";

function contents({ repos, shards, lfs_objects }: { repos: number; shards: number; lfs_objects: number }): string {
  const large = lfs_objects > 0 ? `, with ${counted(lfs_objects, "LFS object")},` : "";
  return `${counted(repos, "repo")} and ${counted(shards, "shard")}${large}`;
}

async function backUp({ home, output }: Context, to: string): Promise<void> {
  const [{ openHome }, { databaseForLocalUse }, { takeBackup }] = await Promise.all([
    import("../../adapters/home/home.ts"),
    import("../../adapters/home/database.ts"),
    import("../../maintenance/backup/take.ts"),
  ]);
  const manifest = await output.progress("Backing up", () =>
    interruptible((signal) => takeBackup({ home: openHome(home), to, database: databaseForLocalUse(home), signal })),
  );
  output.result(manifest, () => [
    `Backed up ${contents(manifest)} from ${home}.`,
    dim(`The way back, in an empty home: zz backup restore ${shellWord(to)}`),
  ]);
}

async function restore(
  { home, output }: Context,
  from: string,
  options: { database?: string; storage?: string },
): Promise<void> {
  if (isInsideAgentRun(home)) throw agentWriteRefusal();
  const [{ openHome }, { restoreBackup }] = await Promise.all([
    import("../../adapters/home/home.ts"),
    import("../../maintenance/backup/restore.ts"),
  ]);
  const database = options.database ?? (process.env.ZZ_DATABASE || undefined);
  const storage = options.storage ?? (process.env.ZZ_STORAGE || undefined);
  const manifest = await output.progress("Restoring", () =>
    interruptible((signal) => restoreBackup({ home: openHome(home), from, database, storage, signal })),
  );
  output.result(manifest, () => [
    `Restored ${contents(manifest)} into ${storage ?? home}, as they were at ${manifest.at}.`,
    dim("Check them with: zz doctor --local"),
  ]);
}

export function backupCommand(): Command {
  return new Command("backup")
    .description("Back up this home's database and repos, even while they are being served")
    .argument("<dir>", "a new folder")
    .action(withContext(backUp))
    .addCommand(
      new Command("restore")
        .description("Fill an empty home from a backup")
        .argument("<dir>", "a folder that `zz backup` made")
        .option("--database <url>", "an empty PostgreSQL database to restore into (default: ZZ_DATABASE, else SQLite)")
        .option("--storage <url>", "a bucket for the repos, beside that database (default: ZZ_STORAGE, else this home)")
        .action(withContext(restore)),
    );
}
