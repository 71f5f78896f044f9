import { json } from "node:stream/consumers";
import { Command } from "commander";
import { isInsideAgentRun } from "../../hosts/local/agent-run.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { owedBy } from "../../protocol/rules/board-duties.ts";
import { parseCount, parseDuration } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { interruptible } from "../interrupt.ts";
import { namedSeat } from "../options/seat.ts";
import { type PageOptions, paged, showList } from "../paging.ts";
import { findingsLines } from "../views/findings.ts";
import { filesOf, requireSeat, type SeatOptions, seatsOfCaller, withSeat } from "./acting.ts";
import { newsLines, owedLines } from "./views.ts";

/** Coding agents often end a command after two minutes. */
const WINDOW_SECONDS = 100;
/** Proxies often end a request after one minute. */
const REQUEST_SECONDS = 50;
const HOOK_INPUT_MS = 1_000;
/** A stop hook that exits with this keeps its agent going. */
const EXIT_KEEP_GOING = 2;

export interface WaitOptions extends SeatOptions {
  timeout?: number;
}

export function withTimeout(command: Command): Command {
  return command.option("--timeout <time>", `how long to wait (default: ${WINDOW_SECONDS}s)`, parseDuration);
}

async function read(context: Context, options: SeatOptions & { width?: number }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const files = await filesOf(context);
  const input = { repo, lane: context.lane, seat: namedSeat(options), width: options.width ?? files.width };
  const reading = await client.call("board_read", input);
  context.output.result(reading, () => [reading.text.trimEnd(), ...owedLines(reading.owed)]);
  await files.refresh(reading);
}

export async function waitForUpdates(
  context: Context,
  seat: string,
  seconds = WINDOW_SECONDS,
): Promise<Output<"board_wait">> {
  const { client, repo } = await context.inRepo();
  const files = await filesOf(context);
  const endsAtMs = performance.now() + seconds * 1000;
  const news = await interruptible(async (signal) => {
    for (;;) {
      const left = Math.max(endsAtMs - performance.now(), 0) / 1000;
      const wait_seconds = Math.min(left, REQUEST_SECONDS);
      const input = { repo, lane: context.lane, seat, wait_seconds, width: files.width };
      const reply = await client.call("board_wait", input, { signal });
      if (reply.changed || left <= REQUEST_SECONDS) return reply;
    }
  }, `Nothing is missed. Wait again with: zz board wait --seat ${seat}`);
  await files.refresh(news);
  return news;
}

async function wait(context: Context, options: WaitOptions): Promise<void> {
  const seat = await requireSeat(context, options);
  const news = await waitForUpdates(context, seat, options.timeout);
  const { width } = await filesOf(context);
  context.output.result(news, () => newsLines(news, seat, width));
}

/** Whether a stop hook has already kept this agent going. The agent says so in the JSON on standard input. */
async function isStopHookActive(): Promise<boolean> {
  if (process.stdin.isTTY) return false;
  const timer = setTimeout(() => process.stdin.destroy(), HOOK_INPUT_MS);
  const input = (await json(process.stdin).catch(() => null)) as { stop_hook_active?: unknown } | null;
  clearTimeout(timer);
  return input?.stop_hook_active === true;
}

async function whatIsOwed(context: Context, options: SeatOptions): Promise<string | null> {
  if (isInsideAgentRun(context.home)) return null;
  const { client, repo } = await context.inRepo();
  const named = namedSeat(options);
  const lane = named ? (await client.call("seat_get", { repo, seat: named })).lane : context.lane;
  // The board is read without a seat, so that the seat's updates stay unread.
  const board = await client.call("board_read", { repo, lane });
  if (named) return owedBy(board, named);
  const [only, another] = await seatsOfCaller(client, board);
  if (another) context.output.note("Several seats have your identity, so none was checked. Set ZZ_SEAT to yours.");
  const owed = only && !another ? owedBy(board, only.letter) : null;
  // The seat is only a guess, and may belong to another agent with the same identity. So it keeps an agent going at
  // most once.
  if (!only || !owed || (await isStopHookActive())) return null;
  return `${owed}\nThat is for seat ${only.letter} (${only.concern}). If it is not yours, you may stop.`;
}

async function mayStop(context: Context, options: SeatOptions): Promise<void> {
  const owed = await whatIsOwed(context, options).catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    // Wrong usage exits 2 as well, which would keep the agent going for ever.
    throw new Refusal(error.kind, error.code === "wrong_usage" ? "not_checked" : error.code, error.message, error.hint);
  });
  context.output.result({ may_stop: owed === null, owed }, () => []);
  if (owed === null) return;
  context.output.note(owed);
  process.exitCode = EXIT_KEEP_GOING;
}

async function findings(context: Context, task: string | undefined, options: PageOptions): Promise<void> {
  const { client, repo } = await context.inRepo();
  await showList(
    context.output,
    options,
    (paging) => client.call("findings_list", { repo, lane: context.lane, task, ...paging }),
    (runs) => (runs.length > 0 ? findingsLines(runs).slice(1) : ["No run has returned findings."]),
  );
}

export function readingCommands(): Command[] {
  return [
    withSeat(new Command("read"), "none")
      .description("Print the whole board. With a seat, mark it as read and say what that seat owes")
      .option("--width <columns>", "wrap the text to this width", parseCount)
      .action(withContext(read)),
    withTimeout(withSeat(new Command("wait")))
      .description('Wait until another seat writes, and print what changed, or "quiet"')
      .action(withContext(wait)),
    withSeat(new Command("may-stop"))
      .description("For an agent's stop hook: exit 2, naming the next thing to do, while its seat is needed")
      .action(withContext(mayStop)),
    paged(new Command("findings"))
      .description("List what runs with no seat found, assumed, did otherwise or left open")
      .argument("[task]", "only this task's")
      .action(withContext(findings)),
  ];
}
