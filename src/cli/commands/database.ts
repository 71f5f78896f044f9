import { Command } from "commander";
import { agentWriteRefusal } from "../../protocol/agent-mark.ts";
import { dim, fields } from "../../terminal/text.ts";
import { withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";

function moveCommand(): Command {
  return new Command("move")
    .description("Move this home from SQLite into an empty PostgreSQL database")
    .argument("[url]", "postgres://USER:PASSWORD@HOST/NAME (default: ZZ_DATABASE)")
    .action(
      withContext(async ({ home, output }, given: string | undefined) => {
        const url = given ?? process.env.ZZ_DATABASE;
        if (!url) throw wrongUsage("No database is named.", "Give its URL, or set ZZ_DATABASE.");
        const [{ openHome }, { moveHome }, { isInsideAgentRun }] = await Promise.all([
          import("../../adapters/home/home.ts"),
          import("../../adapters/home/move.ts"),
          import("../../hosts/local/agent-run.ts"),
        ]);
        if (isInsideAgentRun(home)) throw agentWriteRefusal();
        const moved = await output.progress("Moving", () => moveHome(openHome(home), url));
        const rows = Object.values(moved.tables).reduce((sum, count) => sum + count, 0);
        output.result(moved, () => [
          `Moved ${rows} rows into PostgreSQL, and read them all back.`,
          ...fields({ Home: home, "Old file": moved.kept }),
          dim("This home now uses PostgreSQL. Start each server with: zz serve"),
        ]);
      }),
    );
}

export function databaseCommand(): Command {
  return new Command("database").description("Look after this home's database").addCommand(moveCommand());
}
