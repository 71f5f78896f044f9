import type { WorkFolder } from "../folders/folder.ts";
import { inFull, type Part } from "../protocol/operations/parts.ts";
import { missing } from "../protocol/refusal.ts";
import { checkOrder, PARTS_FORMAT } from "../protocol/rules/decomposing.ts";
import { FailedRun, partsIn, type RunCost, readAgentResult, readCost } from "./agent/result.ts";
import { AGENT_UNUSABLE, type Runner } from "./agent/runner.ts";
import { launchAgent } from "./jobs/launch.ts";

interface PlanOptions {
  task: string;
  runner: Runner;
  /** A folder with the head checked out. The agent's changes to it are discarded. */
  folder: WorkFolder;
  signal: AbortSignal;
  onOutput: (text: string) => void;
  /** Records what the run cost, however it ended. */
  onCost: (cost: RunCost) => Promise<void>;
}

/** Has an agent split a task that has not been posted yet. `costUsd` is null if it is unknown. */
export async function planParts(options: PlanOptions): Promise<{ parts: Part[]; costUsd: number | null }> {
  const { task, runner, folder, signal, onOutput } = options;
  const text = `# Plan a task\n\n${task}\n\n## How to finish\n\nRead the code in the current folder, and split the task into parts. A person will edit your plan. Changes to the folder are not kept.\n${PARTS_FORMAT}\n`;
  const brief = { text, task, kind: "work" } as const;
  const onRefused = (note: string): void => onOutput(`[${note}]\n`);
  const { end, resultFile } = await launchAgent({ folder, runner, brief, signal, onOutput, onRefused });
  const cost = await readCost(end, resultFile, folder.secrets.mask);
  if (end.status !== "unusable" || cost.usd !== null) await options.onCost(cost);
  signal.throwIfAborted();
  if (end.status === "unusable") throw missing(AGENT_UNUSABLE, end.reason, end.hint);
  if (end.status !== "finished") throw new FailedRun(end.reason);
  const result = await readAgentResult(resultFile, folder.secrets.mask);
  const given = partsIn(result);
  if (!given)
    throw new FailedRun(
      result.question ? `The agent asks: ${result.question}` : "The agent wrote no parts to $ZZ_RESULT.",
    );
  const parts = inFull(given);
  checkOrder(parts);
  return { parts, costUsd: cost.usd };
}
