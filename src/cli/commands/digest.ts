import { Command } from "commander";
import { digestMarkdown } from "../../protocol/words/digest-markdown.ts";
import { parseCount, parseSince } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { digestLines } from "../views/digest.ts";

async function digest(context: Context, options: { since: string; limit?: number; markdown?: boolean }): Promise<void> {
  const { since, limit, markdown } = options;
  if (markdown && context.output.json) throw wrongUsage("--markdown can't be given with --json.", "Choose one.");
  if (context.lane) context.output.note("A digest covers the whole repo, so --lane is ignored.");
  const { client, repo } = await context.inRepo();
  const found = await client.call("repo_digest", { repo, since, limit });
  context.output.result(found, () => (markdown ? [digestMarkdown(found).trimEnd()] : digestLines(found)));
}

export function digestCommand(): Command {
  return new Command("digest")
    .summary("Sum up what happened while you were away")
    .description("Sum up a period in the whole repo: what landed, what needs a person, what failed, and what it cost")
    .option("--since <when>", "an age such as 12h or 3d, or an RFC 3339 time", parseSince, "24h")
    .option("--limit <n>", "show at most this many in each list, up to 100 (default: 10)", parseCount)
    .option("--markdown", "print Markdown, for pasting")
    .action(withContext(digest));
}
