import { Command } from "commander";
import { ReportKind, Tripwire, TripwireAction, TripwireFile } from "../../protocol/nouns/tripwire.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { parse } from "../../protocol/parse.ts";
import { patternsOfTripwires } from "../../protocol/words/matches.ts";
import { bold, listing, type Text, table } from "../../terminal/text.ts";
import { parseAmount, parseCount } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { noteMatches } from "../matches.ts";
import { firingCells } from "../views/restraints.ts";

const HINT = "See `zz tripwire set --help`. The tripwires are as they were.";

interface SetOptions {
  file?: string;
  action?: string;
  pathTouched?: string;
  trustBelow?: number;
  budgetExceeded?: true;
  messageShare?: number;
  window?: number;
  minAgents?: number;
  reported?: string;
}

function conditionText({ when }: Tripwire): string {
  return Object.entries(when)
    .flatMap(([key, value]) => (value === undefined ? [] : value === true ? key : `${key} ${value}`))
    .join(", ");
}

function show({ output }: Context, now: Output<"tripwire_list">): void {
  const rows = now.tripwires.map((one) => [one.id, one.lane ?? "", conditionText(one), one.action]);
  const fired: Text[] = now.fired.length > 0 ? ["", bold("Fired"), ...table(now.fired.map(firingCells))] : [];
  output.result(now, () => [...listing(["ID", "LANE", "WHEN", "ACTION"], rows, "No tripwires."), ...fired]);
}

async function list(context: Context): Promise<void> {
  const { client, repo } = await context.inRepo();
  show(context, await client.call("tripwire_list", { repo }));
}

async function set(context: Context, id: string | undefined, options: SetOptions): Promise<void> {
  const { file, action } = options;
  const { lane } = context;
  const when = {
    path_touched: options.pathTouched,
    trust_below: options.trustBelow,
    budget_exceeded: options.budgetExceeded,
    message_share: options.messageShare,
    window: options.window,
    min_agents: options.minAgents,
    reported: options.reported,
  };
  const describesOne = [id, lane, action, ...Object.values(when)].some((value) => value !== undefined);
  if (describesOne === (file !== undefined))
    throw wrongUsage(
      "Give either one tripwire or --file.",
      "For example: zz tripwire set auth --path-touched auth/ --action review",
    );
  const change =
    file === undefined
      ? { tripwire: parse(Tripwire, { id, lane, when, action }, "The tripwire", HINT) }
      : await (await import("../yaml-file.ts")).readYaml(file, TripwireFile, "the file", HINT);
  const { client, repo } = await context.inRepo();
  show(context, await client.call("tripwire_set", { repo, ...change }));
  await noteMatches(context, patternsOfTripwires("tripwire" in change ? [change.tripwire] : change.tripwires));
}

async function remove(context: Context, id: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  show(context, await client.call("tripwire_remove", { repo, id }));
}

export function tripwireCommand(): Command {
  const tripwire = new Command("tripwire").description("Set standing conditions that call for review, or halt work");
  tripwire.command("list").description("List the tripwires, and what they have fired on").action(withContext(list));
  tripwire
    .command("set")
    .summary("Add or replace a tripwire")
    .description("Add or replace a tripwire, with one condition and an action. With --lane, it covers only that Lane.")
    .argument("[id]", "what to call it")
    .option("--path-touched <glob>", "when a Changeset touches such a path, written as in .gitignore")
    .option("--trust-below <score>", "when an Agent's Trust in a topic is below this, from 0 to 1", parseAmount)
    .option("--budget-exceeded", "when a Lane's cap, or the month's, is crossed")
    .option("--message-share <share>", "when one Agent wrote more than this share of the Asks and Answers", parseAmount)
    .option("--window <n>", "for --message-share: how many of the latest to look at (default: 200)", parseCount)
    .option("--min-agents <n>", "for --message-share: the fewest Agents with which it counts (default: 5)", parseCount)
    .option("--reported <kind>", `when there is a report: ${ReportKind.options.join(" or ")}`)
    .option("--action <action>", `one of ${TripwireAction.options.join(", ")}`)
    .option("--file <path>", "replace every tripwire with those of this YAML file; - is standard input")
    .action(withContext(set));
  tripwire.command("remove").description("Remove a tripwire").argument("<id>", "its id").action(withContext(remove));
  return tripwire;
}
