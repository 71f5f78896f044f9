import { Command, InvalidArgumentError, Option } from "commander";
import { countUnpublished } from "../../checkout/unpublished.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { counted, yellow } from "../../terminal/text.ts";
import { WORKER_ROLES, type WorkerRole } from "../../worker/roles.ts";
import { FIRST_PAUSE_SECONDS } from "../../worker/run-limiter.ts";
import { parseCount, parseDuration, parsePositiveAmount } from "../arguments.ts";
import { assistOption, checkAssist, loadAssist } from "../assist/option.ts";
import { type Context, withContext } from "../context.ts";
import { untilInterrupted } from "../interrupt.ts";
import { parallelChecksOption } from "../options/parallel-checks.ts";
import { addRunnerOptions, chooseRunner, type RunnerOptions } from "../options/runner.ts";
import { addSandboxOptions } from "../options/sandbox.ts";
import { accessTo } from "../repo/git-access.ts";
import { workEventText } from "../views/work-event.ts";

const DAY_SECONDS = 86_400;
/** Node's timers can't be set much longer than this. */
const MAX_TIMEOUT_SECONDS = 24 * DAY_SECONDS;

interface Options extends RunnerOptions {
  role: WorkerRole[];
  parallel: number;
  parallelChecks?: number;
  timeout: number;
  lease: number;
  pause: number;
  copy?: string[];
  maxUsd?: number;
  maxRuns?: number;
  once?: boolean;
  untilIdle?: boolean;
  mine?: boolean;
  ask?: string;
  assist?: boolean;
}

function parseRoles(value: string): WorkerRole[] {
  const roles = value.split(",").map((role) => role.trim());
  if (roles.every((role) => Object.hasOwn(WORKER_ROLES, role))) return roles as WorkerRole[];
  throw new InvalidArgumentError(`It must be one or more of ${Object.keys(WORKER_ROLES).join(", ")}, with commas.`);
}

function durationWithin(least: number, most: number): (value: string) => number {
  return (value) => {
    const seconds = parseDuration(value);
    if (seconds >= least && seconds <= most) return seconds;
    throw new InvalidArgumentError(`It must be between ${least}s and ${most / DAY_SECONDS}d.`);
  };
}

/** Agents start from zz's head, which surprises someone whose own commits are not in it. */
async function warnOfUnpublished(context: Context): Promise<void> {
  const { client, repo } = await context.inRepo();
  const { slug: own } = await context.settings();
  if (own === undefined) return;
  const hosted = await client.call("repo_get", { repo });
  if (hosted.slug !== own) return;
  const access = await accessTo(context, hosted, "read");
  const commits = await countUnpublished(await context.checkout(), access, hosted.default_branch, hosted.head);
  if (commits === 0) return;
  const lacks = `This checkout has ${counted(commits, "commit")} that zz lacks, and agents start from zz's head.`;
  context.output.note(yellow(`${lacks} To publish, run \`zz sync\`.`));
}

async function run(context: Context, options: Options): Promise<void> {
  const { output, lane } = context;
  const runsAgents = options.role.some((role) => role !== "coordinator");
  if (options.assist) checkAssist(context, options);
  const { runner, silentOnCost, settings } = await chooseRunner(options, runsAgents);
  // Loaded here, so that other commands start faster.
  const { work } = await (options.assist && settings ? loadAssist(context, settings) : import("../../worker/work.ts"));
  context.markLongRunning();
  const { client, repo } = await context.inRepo();
  const machine = await context.machines();
  const target = await context.target();
  const copies = options.copy && { checkout: await context.checkout(), globs: options.copy };
  if (runsAgents) await warnOfUnpublished(context);
  if (options.maxUsd !== undefined && silentOnCost)
    output.note(yellow(`${silentOnCost} does not say what a run costs, so --max-usd can't stop it. Use --max-runs.`));
  await untilInterrupted(async (signal) => {
    const summary = await work({
      ...options,
      client,
      repo,
      lane,
      runner,
      machine,
      signal,
      copies,
      // A coordinator claims no Ask, so for it `--once` means until the queue is idle.
      untilIdle: options.untilIdle || (options.once && !runsAgents),
      pauseSeconds: options.pause,
      token: target.mode === "server" ? target.token : undefined,
      roles: options.role,
      timeoutSeconds: options.timeout,
      leaseSeconds: options.lease,
      onEvent: (event) => output.event(event, () => [workEventText(event, repo, runsAgents)]),
    });
    if (summary.error > 0) {
      const message = `${counted(summary.error, "run")} ended in an error that was not the agent's.`;
      throw new Refusal(
        "broken",
        "work_errors",
        message,
        "Put right what is reported above, then run `zz work` again.",
      );
    }
  });
}

export function workCommand(): Command {
  const command = new Command("work").description(
    "Claim tasks, run an agent on each in a folder of its own, and submit what it changed",
  );
  return addSandboxOptions(addRunnerOptions(command))
    .addOption(
      new Option("--sandbox", "refuse to run without the sandbox, whatever ZZ_SANDBOX says").conflicts("noSandbox"),
    )
    .addOption(
      new Option("--role <roles>", "one or more of worker, reviewer and coordinator, with commas")
        .argParser(parseRoles)
        .default(["worker"], "worker"),
    )
    .option("--parallel <n>", "how many agents run at once", parseCount, 1)
    .addOption(parallelChecksOption())
    .addOption(
      new Option("--timeout <time>", "the longest that one run may take, such as 90, 10m or 2h")
        .argParser(durationWithin(0.1, MAX_TIMEOUT_SECONDS))
        .default(3_600, "1h"),
    )
    .option("--lease <seconds>", "how long a claim outlasts a worker that dies", durationWithin(1, DAY_SECONDS), 60)
    .option(
      "--copy <glob>",
      "bring ignored files from this checkout into each folder; they are never submitted (repeatable)",
      (glob: string, earlier: string[] = []) => [...earlier, glob],
    )
    .addOption(
      new Option("--pause <time>", "the first wait in an outage; each one after it is twice as long")
        .argParser(durationWithin(0.01, DAY_SECONDS))
        .default(FIRST_PAUSE_SECONDS, `${FIRST_PAUSE_SECONDS}s`),
    )
    .option("--max-usd <usd>", "stop taking work once the runs are known to have cost this much", parsePositiveAmount)
    .option("--max-runs <n>", "stop taking work after this many Asks", parseCount)
    .option("--once", "end after one Ask")
    .option("--until-idle", "end when nothing is ready, running or in the merge queue")
    .option("--mine", "take only the tasks that your account posted")
    .addOption(new Option("--ask <id>", "do this Ask, then end").conflicts("mine"))
    .addOption(assistOption())
    .action(withContext(run));
}
