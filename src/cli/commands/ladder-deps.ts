import { Command } from "commander";
import { bold, dim, headline, pathText, type Text, yellow } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";

function section(title: string, paths: readonly string[], total = paths.length): Text[] {
  const notes =
    total === 0 ? ["nothing in this repo"] : total > paths.length ? [`and ${total - paths.length} more`] : [];
  return [
    "",
    bold(title),
    ...[...paths.map((path) => pathText(path)), ...notes.map((note) => dim(note))].map((line) => ["  ", line]),
  ];
}

async function deps(context: Context, path: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const found = await context.output.progress("Reading the dependency graph", () =>
    client.call("graph_get", { repo, path }),
  );
  const declared = found.symbols.length > 0 && !found.symbols.some((name) => path.endsWith(`#${name}`));
  context.output.result(found, () => [
    bold(pathText(found.path)),
    ...(found.unanalysed ? [[yellow("It may use more: "), headline(found.unanalysed)]] : []),
    ...(declared ? section("Declares", found.symbols) : []),
    ...section("Uses", found.uses),
    ...section("Used by", found.used_by, found.used_by_total),
  ]);
}

export function ladderDepsCommand(): Command {
  return new Command("deps")
    .description("Show what a file or symbol uses, and what uses it")
    .argument("<path>", "from the repo's root: a file or FILE#SYMBOL")
    .action(withContext(deps));
}
