import { Command } from "commander";
import type { Cascade } from "../../protocol/nouns/cascade.ts";
import { usdText } from "../../protocol/words/plain.ts";
import { dim, fields, headline, listing, type Text } from "../../terminal/text.ts";
import { readText } from "../../text-files/read.ts";
import { type Context, withContext } from "../context.ts";
import { stateText } from "../views/state.ts";

interface StartOptions {
  package?: string;
  patch?: string;
  tag?: string[];
  confirm?: string[];
  dryRun?: true;
}

const NO_DEPENDENTS = "No repo that you can see depends on this one.";

function progressText({ targets }: Cascade): string {
  return `${targets.filter(({ state }) => state === "merged").length} of ${targets.length} merged`;
}

function previewLines({ targets }: Cascade): Text[] {
  const rows = targets.map(({ repo, through, needs_acceptance, patch_applies }) => [
    repo,
    through.join(", "),
    needs_acceptance ? "waits for a coordinator" : "offered",
    patch_applies === undefined ? "" : patch_applies ? "applies" : "goes in the brief",
  ]);
  return [
    ...listing(["REPO", "THROUGH", "TASK", "PATCH"], rows, NO_DEPENDENTS),
    dim("This was a dry run: nothing changed."),
  ];
}

function cascadeLines(cascade: Cascade): Text[] {
  const { id, description, from, status, paused, spent_usd, targets } = cascade;
  if (id === null || status === null) return previewLines(cascade);
  const rows = targets.map((one) => [one.repo, stateText(one.state), usdText(one.spent_usd), one.through.join(", ")]);
  return [
    `${id} ${headline(description)}`,
    ...fields({
      Status: [stateText(status), `, ${progressText(cascade)}`],
      Paused: paused,
      From: from,
      Spent: usdText(spent_usd),
    }),
    "",
    ...listing(["REPO", "STATE", "SPENT", "THROUGH"], rows, NO_DEPENDENTS),
  ];
}

async function start(context: Context, description: string, options: StartOptions): Promise<void> {
  const patch = options.patch === undefined ? undefined : await readText(options.patch);
  const { tag: tags, confirm, dryRun: dry_run } = options;
  const { client, repo } = await context.inRepo();
  const input = { repo, description, package: options.package, patch, tags, confirm, origin: context.lane, dry_run };
  const cascade = await client.call("cascade_start", input);
  context.output.result(cascade, () => cascadeLines(cascade));
}

async function show(context: Context, id: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const cascade = await client.call("cascade_get", { repo, cascade: id });
  context.output.result(cascade, () => cascadeLines(cascade));
}

async function list(context: Context): Promise<void> {
  const { client, repo } = await context.inRepo();
  const items: Cascade[] = [];
  for await (const cascade of client.list("cascade_list", { repo })) items.push(cascade);
  const rows = items.map((one) => [
    one.id ?? "",
    stateText(one.status ?? ""),
    progressText(one),
    headline(one.description),
  ]);
  context.output.result({ items, next_cursor: null }, () =>
    listing(["ID", "STATUS", "PROGRESS", "DESCRIPTION"], rows, "No cascades."),
  );
}

async function accept(context: Context, id: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const accepted = await client.call("cascade_accept", { repo, cascade: id });
  context.output.result(accepted, () => [`Accepted ${id}. Its task is ${accepted.task}.`]);
}

export function cascadeCommand(): Command {
  const more = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  const cascade = new Command("cascade").description("Carry a change to the repos that depend on this one");
  cascade
    .command("start")
    .summary("Open a Lane with a task in each dependent")
    .description("Open a Lane with a task in each dependent. With --lane, a ROLL of that Lane follows the cascade.")
    .argument("<description>", "the task that each dependent gets")
    .option("--package <name>", "only the dependents of this package of the repo")
    .option("--patch <file>", "a unified diff to start each task from; - is standard input")
    .option("--tag <tag>", "a tag, such as security_critical; may be repeated", more)
    .option("--confirm <repo>", "reach only this dependent; may be repeated. A private repo needs it", more)
    .option("--dry-run", "list the dependents, and do nothing")
    .action(withContext(start));
  cascade
    .command("show")
    .description("Show each repo's progress")
    .argument("<id>", "the cascade")
    .action(withContext(show));
  cascade.command("list").description("List the cascades that started here").action(withContext(list));
  cascade
    .command("accept")
    .description("Let another repo's cascade offer its task here")
    .argument("<id>", "the cascade")
    .action(withContext(accept));
  return cascade;
}
