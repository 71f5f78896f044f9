import { parse } from "jsonc-parser";
import { quote } from "../../protocol/refusal.ts";
import { type CommandOptions, runCommand } from "../../sandbox/run-command.ts";
import { statusOf } from "./exit-status.ts";
import { numberAt } from "./fields.ts";
import { invocationOf, type Preset } from "./presets.ts";
import { type Failure, statusOfFailure } from "./provider-failure.ts";
import type { Run, RunEnd } from "./runner.ts";
import { openTranscript } from "./transcript.ts";

/**
 * How long to let an agent wait for its provider, if it has no time-out of its own. The worker then releases the claim
 * and pauses.
 */
const LONGEST_WAIT_MS = 300_000;
const COST_QUERY_MS = 30_000;
const DENIALS_SHOWN = 3;

const STILL_WAITING: Failure = { cause: "down", message: "" };

function deniedText(name: string, denied: string[], isConfined: boolean): string {
  const shown = denied.slice(0, DENIALS_SHOWN).map((call) => quote(call));
  const rest = denied.length > shown.length ? `, and ${denied.length - shown.length} more in the log` : "";
  const cure = isConfined
    ? "Its own settings forbid that."
    : "Allow that in its own settings, or run it in zz's sandbox, where it needs no permission.";
  return `${name} denied ${shown.join(", ")}${rest}. ${cure}`;
}

/** Runs the agent's cost command. If that fails, returns `partUsd`, the part of the cost that is already known. */
async function askForCost(command: CommandOptions, partUsd: number | undefined, run: Run): Promise<number | undefined> {
  const { tail } = await runCommand({
    ...command,
    command: `${command.command} 2>/dev/null`,
    timeoutMs: COST_QUERY_MS,
  });
  const usd = numberAt(parse(tail), "0", "cost");
  if (usd === undefined) run.onWarning?.("The cost of this run's subagents could not be read, and is not counted.");
  return usd || partUsd;
}

/** Runs a preset's tool once, and tells from its events how the run ended. */
export async function runPreset(name: string, preset: Preset, run: Run): Promise<RunEnd> {
  const isConfined = run.wrapper !== undefined;
  const { command, env } = invocationOf(name, preset, { isConfined, reviewing: run.reviewing });
  const waitedTooLong = new AbortController();
  let waiting: NodeJS.Timeout | undefined;
  const reader = preset.openReader();
  const transcript = openTranscript(reader, {
    log: run.onOutput,
    onRetrying(isRetrying) {
      clearTimeout(waiting);
      if (isRetrying && preset.waitsWithoutLimit) waiting = setTimeout(() => waitedTooLong.abort(), LONGEST_WAIT_MS);
    },
  });
  const place = { cwd: run.folder, env: { ...run.env, ...env }, wrapper: run.wrapper };
  const ended = await runCommand({
    ...place,
    command,
    input: run.brief,
    signal: AbortSignal.any([run.signal, waitedTooLong.signal]),
    onOutput: transcript.write,
  });
  const { usd, model, failure, denied, wasRetrying } = transcript.end(ended.exitCode);
  clearTimeout(waiting);
  const costCommand = reader.costCommand?.();
  const costUsd = costCommand ? await askForCost({ ...place, command: costCommand }, usd, run) : usd;
  if (denied.length > 0) run.onWarning?.(deniedText(name, denied, isConfined));

  const exit = statusOf(name, ended);
  // A tool that zz has ended may report that as an error of its own, which says nothing of its provider.
  const cause = ended.stopped ? wasRetrying && STILL_WAITING : failure;
  if (!cause || (cause.cause === "other" && exit.status !== "finished")) return { ...exit, costUsd, model };
  return { ...statusOfFailure(name, cause, isConfined), costUsd, model };
}
