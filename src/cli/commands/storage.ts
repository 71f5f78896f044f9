import { Command } from "commander";
import { isInsideAgentRun } from "../../hosts/local/agent-run.ts";
import { agentWriteRefusal } from "../../protocol/agent-mark.ts";
import { USE_SERVER_HINT } from "../../protocol/rules/needs-server.ts";
import { counted, dim } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { interruptible } from "../interrupt.ts";

const TO_DISK = "disk";

async function move({ home: path, output }: Context, to: string, options: { database?: string }): Promise<void> {
  if (isInsideAgentRun(path)) throw agentWriteRefusal();
  const [{ openHome }, { moveToBucket, moveToDisk }] = await Promise.all([
    import("../../adapters/home/home.ts"),
    import("../../maintenance/storage/move.ts"),
  ]);
  const [home, database] = [openHome(path), options.database ?? (process.env.ZZ_DATABASE || undefined)];
  const moved = await output.progress("Moving", () =>
    interruptible((signal) =>
      to === TO_DISK ? moveToDisk({ home, database, signal }) : moveToBucket({ home, database, signal }, to),
    ),
  );
  output.result(moved, () => [
    `Moved ${counted(moved.repos, "repo")} and ${counted(moved.shards, "shard")} to ${to === TO_DISK ? home.repos : to}.`,
    dim(
      to === TO_DISK
        ? "Unset ZZ_STORAGE, and start with: zz serve"
        : "Give each server the database's URL and the AWS variables, and start it with: zz serve",
    ),
    ...(to === TO_DISK ? [] : [dim(USE_SERVER_HINT)]),
    dim(
      `Once \`zz doctor --local --full\` finds nothing, delete ${moved.kept}${to === TO_DISK ? ", and the folder `cache` in each server's home" : ""}.`,
    ),
  ]);
}

export function storageCommand(): Command {
  return new Command("storage")
    .description("Look after where this home's repos are kept")
    .addCommand(
      new Command("move")
        .description("Move every repo into a bucket, or back, while no server runs")
        .argument("<to>", `s3://BUCKET/PREFIX, or ${TO_DISK}`)
        .option("--database <url>", "the PostgreSQL, if this home has yet to use it (default: ZZ_DATABASE)")
        .action(withContext(move)),
    );
}
