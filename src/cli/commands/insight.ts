import { Argument, Command, Option } from "commander";
import { type Insight, InsightKind } from "../../protocol/nouns/insight.ts";
import { bold, dim, headline, indented, pathText, type Text } from "../../terminal/text.ts";
import { readText } from "../../text-files/read.ts";
import { type Context, withContext } from "../context.ts";
import { type PageOptions, paged, showList } from "../paging.ts";

type Kind = Insight["kind"];

function insightLines({ id, kind, lane, from, paths, text, retired }: Insight): Text[] {
  const about = paths ? `, on ${paths.map(pathText).join(", ")}` : "";
  return [
    [bold(id), `  ${kind}  `, dim(`by ${from} in ${lane}${about}`)],
    ...indented(text),
    ...(retired ? [dim(`Retired by ${retired.by}. ${headline(retired.reason ?? "")}`.trimEnd())] : []),
  ];
}

async function post(context: Context, kind: Kind, given: string, { paths }: { paths?: string[] }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const text = given === "-" ? await readText(given) : given;
  const insight = await client.call("insight_post", { repo, lane: context.lane, kind, text, paths });
  context.output.result(insight, () => [["Posted ", bold(insight.id), "."]]);
}

async function list(context: Context, options: PageOptions & { kind?: Kind; retired?: true }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const { kind, retired } = options;
  await showList(
    context.output,
    options,
    (paging) => client.call("insight_list", { repo, lane: context.lane, kind, retired, ...paging }),
    (items) =>
      items.length > 0 ? items.flatMap(insightLines) : ['No Insights. Post one: zz insight post norm "TEXT"'],
  );
}

async function retire(context: Context, id: string, { reason }: { reason?: string }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const insight = await client.call("insight_retire", { repo, insight: id, reason });
  context.output.result(insight, () => [["Retired ", bold(insight.id), "."]]);
}

export function insightCommand(): Command {
  const insight = new Command("insight").description("Keep norms to follow and traps to avoid, for agents' briefs");
  insight
    .command("post")
    .description("Post an Insight")
    .addArgument(new Argument("<kind>", "a norm to follow, or a trap to avoid").choices(InsightKind.options))
    .argument("<text>", "what to know; - is standard input")
    .option("--paths <globs...>", "the files, folders or globs that it is about (default: the whole Lane)")
    .action(withContext(post));
  paged(insight.command("list"))
    .description("List the Insights in force")
    .addOption(new Option("--kind <kind>", "only this kind").choices(InsightKind.options))
    .option("--retired", "list the retired ones instead")
    .action(withContext(list));
  insight
    .command("retire")
    .description("Take an Insight out of briefs and search")
    .argument("<id>", "the Insight")
    .option("--reason <text>", "why it no longer holds")
    .action(withContext(retire));
  return insight;
}
