import { Command } from "commander";
import { table } from "../../terminal/text.ts";
import { parseSince } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { type PageOptions, paged, showList } from "../paging.ts";
import { entryCells } from "../views/entry.ts";

async function log(context: Context, options: PageOptions & { since?: string }): Promise<void> {
  const { client, repo } = await context.inRepo();
  await showList(
    context.output,
    options,
    (paging) => client.call("history_latest", { repo, lane: context.lane, since: options.since, ...paging }),
    (entries) => (entries.length > 0 ? table(entries.map(entryCells)) : ["No entries."]),
  );
}

export function logCommand(): Command {
  return paged(new Command("log"))
    .summary("Show the history, newest first")
    .description("Show the history, newest first. To watch it grow, use `zz lane history --follow`")
    .option("--since <when>", "an age such as 12h or 3d, or an RFC 3339 time", parseSince)
    .action(withContext(log));
}
