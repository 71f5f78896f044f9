import { Command } from "commander";
import { isCheckoutRoot } from "../../checkout/checkout.ts";
import { LaneId, ROOT_LANE } from "../../protocol/names.ts";
import { parse } from "../../protocol/parse.ts";
import { conflict, missing } from "../../protocol/refusal.ts";
import { bold, counted, dim, pathText } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { requireWorkspace } from "./find-checkout.ts";

async function init(context: Context, options: { provider?: string }): Promise<void> {
  const [{ STOP_HOOKS, setUp }, { Provider }, { Tree }] = await Promise.all([
    import("../../board-files/setup.ts"),
    import("../../board-files/slots.ts"),
    import("../../board-files/tree.ts"),
  ]);
  const hint = "See `zz board init --help`.";
  const provider = parse(Provider.optional(), options.provider, "--provider", hint);
  const lane = parse(LaneId, context.lane ?? ROOT_LANE, "--lane", hint);
  const { root } = await context.checkout();
  if (!isCheckoutRoot(root)) throw missing("no_checkout", "This folder is not in a working tree.", "Go to a checkout.");
  const setup = await setUp(new Tree(root), lane, provider);
  context.output.result({ ...setup, hooks: STOP_HOOKS }, () => [
    ...setup.written.map((path) => ["Wrote ", bold(path), "."]),
    ...setup.kept.map((path) => ["Kept ", bold(path), ", which was there."]),
    ...setup.skipped.map(dim),
    "",
    "To keep an agent from stopping while it has work, start it with ZZ_SEAT set, and add its stop hook:",
    ...STOP_HOOKS.flatMap(({ agent, file, settings }) => ["", [bold(agent), `, in ${file}`], JSON.stringify(settings)]),
  ]);
}

async function check(context: Context): Promise<void> {
  const [{ checkWorkspace }, { SLOTS_FILE }, { withLock }] = await Promise.all([
    import("../../board-files/check.ts"),
    import("../../board-files/slots.ts"),
    import("../../board-files/lock.ts"),
  ]);
  const workspace = await requireWorkspace(context);
  const { lane } = workspace.slots;
  if (context.lane !== undefined && context.lane !== lane)
    throw wrongUsage(`This checkout's files show the board of ${lane}.`, `Leave out --lane, or edit ${SLOTS_FILE}.`);
  const { client, repo } = await context.inRepo();
  const checkout = await context.checkout();
  const { faults, skipped } = await withLock(workspace.tree, async () =>
    checkWorkspace(workspace, checkout, await client.call("board_read", { repo, lane })),
  );
  context.output.result({ faults, skipped }, () => [
    ...skipped.map(dim),
    ...faults.map(({ file, line, message }) => [bold(`${pathText(file)}:${line}:`), ` ${message}`]),
    ...(faults.length === 0 ? ["The board's files are in order."] : []),
  ]);
  if (faults.length > 0)
    throw conflict(
      "check_failed",
      `The board's files have ${counted(faults.length, "fault")}.`,
      "Correct each, and check again.",
    );
}

export function boardInitCommand(): Command {
  return new Command("init")
    .description("Write zz.board.yaml and a skill that teaches the board, and show the stop hooks")
    .option("--provider <name>", "keep rules and skills in .NAME (default: a coding agent's folder here, or agents)")
    .action(withContext(init));
}

export function boardCheckCommand(): Command {
  return new Command("check")
    .description("Check the role documents, projection, rendered board, rules and migration maps")
    .action(withContext(check));
}
