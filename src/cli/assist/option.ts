import { Option } from "commander";
import type { ModelRunnerOptions } from "../../worker/model/runner.ts";
import type { WorkOptions } from "../../worker/work.ts";
import type { Context } from "../context.ts";
import { wrongUsage } from "../failure.ts";

/** The options that conflict with `--assist`. They run agents unattended, or choose the work automatically. */
const UNATTENDED = ["agent", "acp", "role", "parallel", "pause", "maxRuns", "once", "untilIdle", "mine"];

export function assistOption(): Option {
  return new Option("--assist", "with --model: steer it yourself, in the terminal").conflicts(UNATTENDED);
}

export function checkAssist({ output }: Context, { model }: { model?: string }): void {
  if (!model?.trim()) throw wrongUsage("--assist needs a model.", "Add --model PROVIDER/NAME.");
  if (!output.interactive)
    throw wrongUsage(
      "--assist needs a terminal, and can't be used with --json.",
      "To run the model unattended, leave out --assist.",
    );
}

/** Returns a replacement for the worker's `work` function. It is imported on demand, because ink is slow to load. */
export async function loadAssist(
  context: Context,
  settings: ModelRunnerOptions,
): Promise<{ work(options: WorkOptions): Promise<{ error: number }> }> {
  const { assist } = await import("./assist.tsx");
  return { work: (options) => assist(context, { ...options, settings }) };
}
