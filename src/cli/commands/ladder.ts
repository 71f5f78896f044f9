import { Command, Option } from "commander";
import { RungKind } from "../../protocol/nouns/rung.ts";
import { readText } from "../../text-files/read.ts";
import { type Context, withContext } from "../context.ts";
import { rungLines } from "../views/rung.ts";
import { ladderBuildCommand } from "./ladder-build.ts";
import { ladderDepsCommand } from "./ladder-deps.ts";
import { reindexCommand, searchCommand } from "./ladder-search.ts";
import { ladderWhyCommand } from "./ladder-why.ts";

interface KindOption {
  kind?: RungKind;
}

async function show(context: Context, path: string | undefined, { kind }: KindOption): Promise<void> {
  const { client, repo } = await context.inRepo();
  const rung = await context.output.progress("Reading the Ladder", () =>
    client.call("ladder_read", { repo, path, kind }),
  );
  context.output.result(rung, () => rungLines(rung));
}

async function edit(
  context: Context,
  path: string,
  text: string,
  { kind, model }: KindOption & { model?: string },
): Promise<void> {
  const { client, repo } = await context.inRepo();
  const summary = text === "-" ? (await readText(text)).trim() : text;
  const result = await client.call("ladder_edit", { repo, path, kind, summary, model, lane: context.lane });
  context.output.result(result, () =>
    result.rung
      ? rungLines(result.rung)
      : [`Asked for. A coordinator can accept it with: zz ask answer ${result.ask.id} complete`],
  );
}

function kindOption(): Option {
  return new Option("--kind <kind>", "needed only where rungs of two kinds have the same path").choices(
    RungKind.options,
  );
}

export function ladderCommand(): Command {
  const ladder = new Command("ladder").description("Read, write and search the repo's summaries");
  ladder
    .command("show")
    .description("Show a rung")
    .argument(
      "[path]",
      "from the repo's root: a folder, a file or FILE#FUNCTION; or a commit, Changeset, release or package (default: _repo)",
    )
    .addOption(kindOption())
    .action(withContext(show));
  ladder
    .command("edit")
    .description("Write a rung's summary. It is kept from then on, and marked when its code changes")
    .argument("<path>", "as for show")
    .argument("<summary>", "the text; - is standard input")
    .addOption(kindOption())
    .option("--model <name>", "the model that wrote it")
    .action(withContext(edit));
  ladder.addCommand(searchCommand()).addCommand(reindexCommand());
  ladder.addCommand(ladderWhyCommand()).addCommand(ladderBuildCommand());
  ladder.addCommand(ladderDepsCommand());
  return ladder;
}
