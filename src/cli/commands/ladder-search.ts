import { Command, Option } from "commander";
import { SearchKind } from "../../protocol/operations/search.ts";
import { counted, dim, headline, listing, pathText, yellow } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { type PageOptions, paged, showList } from "../paging.ts";

interface SearchOptions extends PageOptions {
  kind?: (typeof SearchKind.options)[number][];
}

async function search(context: Context, words: string[], options: SearchOptions): Promise<void> {
  const client = await context.client();
  const repo = context.options.repo === undefined ? undefined : await context.repo();
  const input = { repo, query: words.join(" "), kinds: options.kind };
  await showList(
    context.output,
    options,
    (paging) => context.output.progress("Searching", () => client.call("ladder_search", { ...input, ...paging })),
    (items) =>
      listing(
        ["REPO", "KIND", "PATH", "SUMMARY"],
        items.map(({ repo, kind, path, summary, stale }) => [
          dim(repo),
          kind,
          pathText(path),
          [headline(summary), stale ? yellow(" (stale)") : ""],
        ]),
        "Nothing matches.",
      ),
  );
}

async function reindex(context: Context): Promise<void> {
  const { client, repo } = await context.inRepo();
  const result = await context.output.progress("Indexing", () => client.call("ladder_reindex", { repo }));
  context.output.result(result, () => [
    `Indexed ${counted(result.rungs, "rung")} and ${counted(result.insights, "Insight")}.`,
  ]);
}

export function searchCommand(): Command {
  return paged(new Command("search"))
    .description("Search the rungs and Insights of every repo that you can read, or with -R of one")
    .argument("<query...>", "words, identifiers or paths")
    .addOption(new Option("--kind <kinds...>", "only these kinds").choices(SearchKind.options))
    .action(withContext(search));
}

export function reindexCommand(): Command {
  return new Command("reindex")
    .description("Make the repo's search index again from its notes, files and Insights")
    .action(withContext(reindex));
}
