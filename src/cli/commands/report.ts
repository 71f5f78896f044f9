import { Command, Option } from "commander";
import { Report } from "../../protocol/nouns/trust.ts";
import type { Input } from "../../protocol/operations/registry.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { reportSubject } from "../../protocol/words/entry.ts";
import { dim, headline, listing } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { type PageOptions, paged, showList } from "../paging.ts";
import { stateText } from "../views/state.ts";

type Reason = { reason: string };

async function file(context: Context, input: Omit<Input<"report_file">, "repo">): Promise<void> {
  const { client, repo } = await context.inRepo();
  const report = await client.call("report_file", { repo, ...input });
  const waits = report.weighs && report.changeset && !report.commit;
  context.output.result(report, () => [
    `Filed ${report.id}, about ${reportSubject(report)}.${waits ? " It can't land while the report is open." : ""}`,
    dim(`A maintainer judges it: zz report uphold ${report.id}, or zz report dismiss ${report.id}`),
  ]);
}

/** Bare digits may start the id of a commit or of a Changeset. */
async function tainted(context: Context, id: string, { reason }: Reason): Promise<void> {
  try {
    if (/^[0-9a-f]+$/.test(id)) return await file(context, { kind: "tainted", commit: id, reason });
  } catch (error) {
    if (!(error instanceof Refusal && error.kind === "missing") || id.length >= 40) throw error;
  }
  await file(context, { kind: "tainted", changeset: id, reason });
}

async function list(context: Context, options: PageOptions & { state?: Report["state"] }): Promise<void> {
  const { client, repo } = await context.inRepo();
  await showList(
    context.output,
    options,
    (paging) => client.call("report_list", { repo, state: options.state, ...paging }),
    (reports) =>
      listing(
        ["ID", "STATE", "KIND", "ABOUT", "FROM", "REASON"],
        reports.map((one) => [
          one.id,
          stateText(one.state),
          one.kind,
          reportSubject(one),
          one.from,
          headline(one.reason),
        ]),
        "No reports.",
      ),
  );
}

function judgeCommand(verdict: "uphold" | "dismiss", description: string): Command {
  async function judge(context: Context, id: string, { reason }: Partial<Reason>): Promise<void> {
    const { client, repo } = await context.inRepo();
    const report = await client.call("report_judge", { repo, report: id, verdict, reason });
    context.output.result(report, () => [`${report.id}, about ${reportSubject(report)}, is ${report.state}.`]);
  }
  return new Command(verdict)
    .description(description)
    .argument("<report>", "its id")
    .option("--reason <text>", "why, for the history")
    .action(withContext(judge));
}

export function reportCommand(): Command {
  const report = new Command("report").description("Report a bad change or Agent, and judge reports");
  report
    .command("tainted")
    .description("Report a Changeset or a commit")
    .argument("<id>", "a Changeset, its task, or a commit")
    .requiredOption("--reason <text>", "what is wrong with it")
    .action(withContext(tainted));
  report
    .command("defection")
    .description("Report an Agent")
    .argument("<agent>", "a bare name is your managed agent")
    .requiredOption("--reason <text>", "what it did")
    .action(
      withContext((context, agent: string, { reason }: Reason) => file(context, { kind: "defection", agent, reason })),
    );
  paged(report.command("list").description("List the reports, oldest first"))
    .addOption(new Option("--state <state>", "only those in this state").choices(Report.shape.state.options))
    .action(withContext(list));
  return report
    .addCommand(judgeCommand("uphold", "Uphold a report. A tainted Changeset that has not landed is dropped"))
    .addCommand(judgeCommand("dismiss", "Dismiss a report, which then counts for nothing"));
}
