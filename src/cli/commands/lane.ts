import { Command, Option } from "commander";
import { type Lane, ReviewGate } from "../../protocol/nouns/lane.ts";
import type { Input, Output } from "../../protocol/operations/registry.ts";
import { usdText } from "../../protocol/words/plain.ts";
import { bold, counted, dim, fields, headline, indented, listing, type Text, table } from "../../terminal/text.ts";
import { parseAmount, parseInteger } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { untilInterrupted } from "../interrupt.ts";
import { noteMatches } from "../matches.ts";
import { type PageOptions, paged, showList } from "../paging.ts";
import { entryCells } from "../views/entry.ts";
import { orderText } from "../views/restraints.ts";
import { stateText } from "../views/state.ts";
import { laneTreeCommand } from "./lane-tree.ts";

const RECENT_ENTRIES = 10;

interface Settings {
  objective?: string;
  scope?: string[];
  budget?: number;
  maintainers?: string[];
  coordinators?: string[];
  reviewGate?: Lane["review_gate"];
}

function withSettings(command: Command): Command {
  return command
    .option("--objective <text>", "what the Lane is to achieve")
    .option("--scope <glob...>", "the paths that its work should touch; reviewers see what falls outside")
    .option("--budget <usd>", "a cap on its cost, descendants included", parseAmount)
    .option("--maintainers <agent...>", "who reviews its changes")
    .option("--coordinators <agent...>", "who runs it")
    .addOption(
      new Option("--review-gate <gate>", "review each change, or all of them once at the end").choices(
        ReviewGate.options,
      ),
    );
}

function settingsOf({
  objective,
  scope,
  budget,
  maintainers,
  coordinators,
  reviewGate,
}: Settings): Partial<Input<"lane_update">> {
  return {
    objective,
    scope,
    maintainers,
    coordinators,
    review_gate: reviewGate,
    budget: budget === undefined ? undefined : { cap_usd: budget },
  };
}

function details(lane: Output<"lane_get">): Text[] {
  const { budget, related_lanes, history } = lane;
  const recent = table(history.slice(-RECENT_ENTRIES).map(entryCells));
  return [
    [bold(lane.id), `  ${headline(lane.name)}  `, stateText(lane.status)],
    ...fields({
      Held: lane.hold && orderText(lane.hold),
      Stopped: lane.stop && orderText(lane.stop),
      Origin: lane.origin?.lane,
      Target: lane.target,
      Scope: lane.scope.join(", "),
      Branch: lane.branch ? `${lane.branch}, with ${counted(lane.gathered.length, "change")} to land` : undefined,
      Coordinators: lane.coordinators.join(", "),
      Maintainers: lane.maintainers.join(", "),
      Spent: budget && `${usdText(budget.spent_usd)}${budget.cap_usd === null ? "" : ` of ${usdText(budget.cap_usd)}`}`,
      Descendants: related_lanes.map(({ lane, status }) => `${lane} (${status})`).join(", "),
    }),
    ...(lane.objective ? ["", ...indented(lane.objective)] : []),
    ...(recent.length > 0 ? ["", dim("Latest history"), ...recent] : []),
  ];
}

async function create(
  context: Context,
  name: string,
  options: Settings & { id?: string; origin?: string; target?: string },
): Promise<void> {
  const { client, repo } = await context.inRepo();
  const { id, target, origin = context.lane, objective = name } = options;
  const lane = await client.call("lane_create", { ...settingsOf(options), repo, id, name, objective, origin, target });
  context.output.result(lane, () => [
    ["Opened the Lane ", bold(lane.id), "."],
    dim(`Post to it: zz repo ask --lane ${lane.id} "TEXT"`),
  ]);
  await noteMatches(context, [{ patterns: options.scope, as: "scope" }]);
}

async function list(context: Context, options: PageOptions): Promise<void> {
  const { client, repo } = await context.inRepo();
  await showList(
    context.output,
    options,
    (paging) => client.call("lane_list", { repo, ...paging }),
    (lanes) =>
      listing(
        ["ID", "STATUS", "ORIGIN", "NAME"],
        lanes.map((lane) => [lane.id, stateText(lane.status), lane.origin?.lane ?? "", headline(lane.name)]),
        "No more Lanes.",
      ),
  );
}

async function show(context: Context, id: string | undefined): Promise<void> {
  const { client, repo } = await context.inRepo();
  const lane = await client.call("lane_get", { repo, lane: id ?? context.lane });
  context.output.result(lane, () => details(lane));
}

async function edit(
  context: Context,
  id: string | undefined,
  options: Settings & { name?: string; reopen?: boolean },
): Promise<void> {
  const changes = { ...settingsOf(options), name: options.name, status: options.reopen && ("active" as const) };
  if (Object.values(changes).every((value) => value === undefined))
    throw wrongUsage("There is nothing to change.", "See `zz lane edit --help`.");
  const { client, repo } = await context.inRepo();
  const input = { ...changes, status: changes.status || undefined, repo, lane: id ?? context.lane };
  const lane = await client.call("lane_update", input);
  context.output.result(lane, () => details({ ...lane, history: [] }));
  await noteMatches(context, [{ patterns: input.scope, as: "scope" }]);
}

async function close(context: Context, id: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const lane = await client.call("lane_update", { repo, lane: id, status: "closed" });
  context.output.result(lane, () => [`Closed the Lane ${lane.id}.`]);
}

async function submit(context: Context, lane: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const whole = await client.call("lane_submit", { repo, lane });
  context.output.result(whole, () => [
    ["Submitted the Lane's work as ", bold(whole.id), "."],
    dim(`See it with: zz review ${whole.id}`),
  ]);
}

async function history(
  context: Context,
  id: string | undefined,
  options: PageOptions & { after?: number; follow?: boolean },
): Promise<void> {
  const { client, repo } = await context.inRepo();
  const lane = id ?? context.lane;
  const { after } = options;
  if (!options.follow) {
    return showList(
      context.output,
      options,
      (paging) => client.call("history_list", { repo, lane, after, ...paging }),
      (entries) => (entries.length > 0 ? table(entries.map(entryCells)) : ["No entries."]),
    );
  }
  const wanted = lane && (await client.call("lane_get", { repo, lane })).id;
  await untilInterrupted(async (signal) => {
    for await (const entry of client.events({ repo, after, signal }))
      if (!wanted || entry.lane === wanted) context.output.event(entry, () => table([entryCells(entry)]));
  });
}

export function laneCommand(): Command {
  const lane = new Command("lane").description("Open, read and close Lanes, a repo's workstreams");
  withSettings(lane.command("create").description("Open a Lane, which you then coordinate"))
    .argument("<name>", "what to call it")
    .option("--id <id>", "its id (default: made from the name)")
    .option("--origin <lane>", "the Lane that it comes from")
    .option("--target <branch>", "the branch that its work lands on (default: that of its origin)")
    .action(withContext(create));
  paged(lane.command("list").description("List the Lanes")).action(withContext(list));
  lane
    .command("show")
    .description("Show a Lane, with its latest history")
    .argument("[lane]", "its id (default: _repo)")
    .action(withContext(show));
  lane.addCommand(laneTreeCommand());
  withSettings(lane.command("edit").description("Change a Lane. A list that is given replaces the old one"))
    .argument("[lane]", "its id (default: _repo)")
    .option("--name <name>", "what to call it")
    .option("--reopen", "make a closed Lane active again")
    .action(withContext(edit));
  lane
    .command("submit")
    .description("Propose what a Lane has gathered now, without waiting for its end")
    .argument("<lane>", "its id")
    .action(withContext(submit));
  lane.command("close").description("Close a Lane").argument("<lane>", "its id").action(withContext(close));
  paged(lane.command("history").description("List the entries of the history, oldest first"))
    .argument("[lane]", "its id (default: every Lane)")
    .option("--after <seq>", "start after this entry", parseInteger)
    .option("-f, --follow", "go on printing entries as they are written")
    .action(withContext(history));
  return lane;
}
