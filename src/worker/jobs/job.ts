import { randomUUID } from "node:crypto";
import type { Access } from "../../checkout/transfer.ts";
import type { Copies } from "../../folders/copies.ts";
import type { WorkFolder } from "../../folders/folder.ts";
import type { MachineSource } from "../../folders/machine.ts";
import type { Policy } from "../../protocol/nouns/policy.ts";
import { isCommand } from "../../protocol/nouns/policy.ts";
import type { Brief } from "../../protocol/operations/asks.ts";
import { missing, Refusal } from "../../protocol/refusal.ts";
import { type AgentResult, FailedRun, Outage, type RunCost, readAgentResult, readCost } from "../agent/result.ts";
import { AGENT_UNUSABLE, type Run, type Runner } from "../agent/runner.ts";
import type { Progress } from "../events.ts";
import type { ClaimRef } from "../lease.ts";
import type { Actor } from "../roles.ts";
import { postFindings } from "./findings.ts";
import { postInsights } from "./insights.ts";
import { launchAgent } from "./launch.ts";

/** The settings that all of a worker's runs share. */
export interface AgentSettings {
  runner: Runner;
  machine: MachineSource;
  timeoutSeconds: number;
  copies?: Copies;
}

/** One claimed Ask, with everything needed to work on it. */
export interface Job {
  actor: Actor;
  ref: ClaimRef;
  brief: Brief;
  policy: Policy;
  settings: AgentSettings;
  folder: WorkFolder;
  /** Aborted when the claim is lost or the worker is stopping. */
  signal: AbortSignal;
  /** Whether the worker is stopping, or the task was edited or cancelled. Unfinished work is then worth keeping. */
  isInterrupted(): boolean;
  report(progress: Progress): void;
  /** Adds a run's cost to the worker's total. Null means that it is unknown. */
  addCost(usd: number | null): void;
  log(text: string): void;
  /** Adds a line of zz's own to the log. */
  logNote(text: string): void;
  /** Sends the rest of the log, which must happen while the claim is held. */
  flushLog(): Promise<void>;
  access(url: string): Access;
  /** Retries `action` while zz can't be reached. */
  withRetries<T>(action: () => Promise<T>): Promise<T>;
}

async function reportCost(job: Job, { usd, model }: RunCost): Promise<void> {
  job.addCost(usd);
  const cost = { repo: job.ref.repo, ask: job.ref.ask, usd, model };
  const options = { idempotencyKey: randomUUID() };
  await job
    .withRetries(() => job.actor.client.call("cost_report", cost, options))
    .catch((error: unknown) => {
      // A viewer may not report costs, so this refusal is expected.
      if (error instanceof Refusal && error.kind === "forbidden") return;
      job.report({ type: "warning", reason: `The cost was not recorded: ${(error as Error).message}` });
    });
}

/** Runs the agent in the prepared folder, with `note` appended to its brief. Throws if it fails or times out. */
export async function runAgent(job: Job, note: string, check?: Run["check"]): Promise<AgentResult> {
  job.signal.throwIfAborted();
  const { settings } = job;
  const overdue = new AbortController();
  const timer = setTimeout(() => overdue.abort(), settings.timeoutSeconds * 1_000);
  const { end, resultFile } = await launchAgent({
    folder: job.folder,
    runner: settings.runner,
    brief: { ...job.brief, text: job.brief.text + note },
    reviewing: job.actor.role === "reviewer",
    signal: AbortSignal.any([job.signal, overdue.signal]),
    check: job.policy.checks.some(isCommand) ? check : undefined,
    onOutput: job.log,
    onWarning: (reason) => job.report({ type: "warning", reason }),
    onRefused: job.logNote,
  }).finally(() => clearTimeout(timer));
  const timedOut = overdue.signal.aborted;
  await job.flushLog();
  if (end.status !== "unusable" || end.costUsd !== undefined)
    await reportCost(job, await readCost(end, resultFile, job.folder.secrets.mask));

  job.signal.throwIfAborted();
  if (end.status === "outage") throw new Outage(end.reason, end.resetsAt);
  if (timedOut) throw new FailedRun(`The agent timed out after ${settings.timeoutSeconds} s.`);
  if (end.status === "unusable") throw missing(AGENT_UNUSABLE, end.reason, end.hint);
  if (end.status === "failed") throw new FailedRun(end.reason);
  const result = await readAgentResult(resultFile, job.folder.secrets.mask);
  await postInsights(job, result.insights);
  await postFindings(job, result);
  return result;
}
