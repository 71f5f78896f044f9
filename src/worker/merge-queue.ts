import { hostname } from "node:os";
import type { Access } from "../checkout/transfer.ts";
import { type Client, LONG_WAIT_SECONDS } from "../client/client.ts";
import type { MachineSource } from "../folders/machine.ts";
import { type CheckRun, hasWork, type QueueStatus } from "../protocol/nouns/checks.ts";
import type { Entry } from "../protocol/nouns/entry.ts";
import type { Repo } from "../protocol/nouns/repo.ts";
import type { Output } from "../protocol/operations/registry.ts";
import { everyPolicy } from "../protocol/rules/targets.ts";

/** While runs are under way, a free runner waits this long for another, and then sees whether they have ended. */
const BUSY_WAIT_SECONDS = 1;

/** What this machine needs in order to drive a repo's merge queue and run its checks. */
export interface QueueDriver {
  client: Client;
  repo: string;
  machine: MachineSource;
  /** How many runs this machine may have at once. By default, one. */
  parallelChecks?: number;
  access(repo: Repo): Access | Promise<Access>;
  signal: AbortSignal;
  onCheck?: (run: CheckRun, check: string) => void;
}

export interface DrainOptions {
  asCoordinator?: boolean;
  recheck?: boolean;
  /** Leave the checks to another process if one takes them. */
  unlessAttended?: boolean;
  /** On a server that has no runner, run the checks on this machine. */
  runChecks?: boolean;
  /** Run checks here even while other runners are at work. */
  joinsOthers?: boolean;
  /** The longest time between calls of `onStatus`, while another runner has the checks. */
  statusSeconds?: number;
  onStatus?: (queue: QueueStatus) => void;
}

/** Runs one commit's checks on this machine, and reports. */
async function check(driver: QueueDriver, run: CheckRun): Promise<void> {
  const { client, repo, machine, signal } = driver;
  const [{ runLeasedChecks }, hosted] = await Promise.all([
    import("../folders/check-run.ts"),
    client.call("repo_get", { repo }),
  ]);
  const lease = { repo, run: run.id };
  await runLeasedChecks(
    run,
    {
      renew: (wait_seconds, signal) => client.call("check_renew", { ...lease, wait_seconds }, { signal }),
      release: () => client.call("check_release", lease),
      report: (failure, conditions) => client.call("check_report", { ...lease, failure, conditions }),
    },
    {
      machine,
      repo: hosted,
      access: await driver.access(hosted),
      signal,
      onStart: (name) => driver.onCheck?.(run, name),
    },
  );
}

/**
 * Runs the queue's checks on this machine, as many at once as it may, until there is none left for it. It waits up to
 * `waitSeconds` for the first.
 */
async function checkUntilIdle(driver: QueueDriver, waitSeconds: number): Promise<void> {
  const { client, repo, signal, parallelChecks: parallel = 1 } = driver;
  const machine = { name: hostname(), parallel };
  const running = new Set<Promise<unknown>>();
  const errors: unknown[] = [];
  try {
    for (let idleSeconds = waitSeconds; errors.length === 0; idleSeconds = 0) {
      const wasIdle = running.size === 0;
      const wait_seconds = wasIdle ? idleSeconds : BUSY_WAIT_SECONDS;
      const { run } = await client.call(
        "check_claim",
        { repo, wait_seconds, machine },
        { signal, mayWaitLonger: wait_seconds === LONG_WAIT_SECONDS },
      );
      if (run) {
        const ended: Promise<unknown> = check(driver, run)
          .catch((error: unknown) => errors.push(error))
          .finally(() => running.delete(ended));
        running.add(ended);
        if (running.size >= parallel) await Promise.race(running);
      } else if (wasIdle) break;
    }
  } finally {
    await Promise.all(running);
  }
  if (errors.length > 0) throw errors[0];
}

/** Waits until the merge queue is empty or can't go on. */
export async function drainQueue(driver: QueueDriver, options: DrainOptions): Promise<Output<"queue_drain">> {
  const { client, repo, signal } = driver;
  const { asCoordinator, unlessAttended, runChecks, joinsOthers } = options;
  const { statusSeconds: wait_seconds = LONG_WAIT_SECONDS } = options;
  const unless_attended = unlessAttended || joinsOthers;
  for (let { recheck } = options; ; recheck = false) {
    const input = { repo, as_coordinator: asCoordinator, unless_attended, recheck, wait_seconds };
    const askedAtMs = Date.now();
    const queue = await client.call("queue_drain", input, { signal });
    signal.throwIfAborted();
    options.onStatus?.(queue);
    if (queue.waits_for === "runner" && runChecks) await checkUntilIdle(driver, 0);
    else if (!hasWork(queue) || queue.waits_for) return queue;
    else if (joinsOthers) await checkUntilIdle(driver, BUSY_WAIT_SECONDS);
    else if (unlessAttended && Date.now() - askedAtMs < wait_seconds * 1_000) return queue;
  }
}

/** With the default pauses, this many retries take 75 seconds, which outlasts a short outage. */
const RETRIES_BEFORE_IDLE = 4;

/** Whether a worker that ends once it is idle should stay for the queue, because that may yet land something. */
export function isWorthWaitingFor({ waiting, waits_for, red_head }: QueueStatus, isCoordinator: boolean): boolean {
  if (waiting === 0 || waits_for === "resume") return false;
  if (waits_for === "green_head") return red_head !== null && red_head.retries < RETRIES_BEFORE_IDLE;
  return waits_for === null || waits_for === "outside_ci" || isCoordinator;
}

/**
 * How long to wait for a new entry before checking the queue again. A retry of a red head writes no entry, so the wait
 * must end when one is due.
 */
export function secondsUntilNextPoll({ red_head, waiting, waits_for }: QueueStatus): number {
  if (!red_head) return LONG_WAIT_SECONDS;
  // Changes are being tested on the red head. A failure there writes no entry either, so poll.
  if (waiting > 0 && waits_for === null) return 1;
  const seconds = red_head.retry_at ? Math.ceil((Date.parse(red_head.retry_at) - Date.now()) / 1_000) : 0;
  return Math.min(Math.max(seconds, 1), LONG_WAIT_SECONDS);
}

/** Waits until the queue may have new work. The caller has drained it, and has read the history up to `seq`. */
export async function awaitQueue(
  driver: QueueDriver,
  queue: QueueStatus,
  seq: number,
  runChecks = true,
): Promise<void> {
  const { client, repo, signal } = driver;
  // Wait in `check_claim` where possible, so that the queue knows that it has a runner. When a coordinator must land
  // each change, new work shows only in the history.
  const policies = everyPolicy(await client.call("policy_get", { repo }));
  const landsByItself = policies.every(({ auto_merge }) => auto_merge.on_approval);
  if (runChecks && policies.some(({ checks }) => checks.length > 0) && landsByItself)
    await checkUntilIdle(driver, LONG_WAIT_SECONDS);
  else {
    const news = { repo, after: seq, limit: 1, wait_seconds: secondsUntilNextPoll(queue) };
    await client.call("history_list", news, { signal, mayWaitLonger: !queue.red_head });
  }
}

/** Returns a function that reads the entries written since its previous call, starting from now. */
export async function followHistory(
  client: Client,
  repo: string,
): Promise<() => Promise<{ entries: Entry[]; seq: number }>> {
  let { seq } = await client.call("repo_status", { repo });
  return async () => {
    const entries: Entry[] = [];
    for await (const entry of client.list("history_list", { repo, after: seq })) entries.push(entry);
    seq = entries.at(-1)?.seq ?? seq;
    return { entries, seq };
  };
}

/** Whether an entry says what became of something in the queue. */
export function isQueueOutcome(entry: Entry): boolean {
  if (entry.type === "DECISION") return Boolean(entry.decision.changeset);
  if (entry.type === "PULL_REQUEST") return entry.changes.state === "open";
  if (entry.type === "SETBACK") return entry.cause === "failed_checks";
  if (entry.type !== "ASK") return entry.type === "RED_HEAD" || entry.type === "UNION_HINT";
  return entry.kind === "resolve_conflict";
}
