import { setTimeout as sleep } from "node:timers/promises";
import type { Access } from "../checkout/transfer.ts";
import type { CheckFailure, CheckRun, RunLease } from "../protocol/nouns/checks.ts";
import type { Repo } from "../protocol/nouns/repo.ts";
import { Refusal } from "../protocol/refusal.ts";
import { checkCommit, type Verdict } from "./check.ts";
import type { MachineSource } from "./machine.ts";

const RENEWALS_PER_LEASE = 6;
const RENEWAL_GAP_MS = 1_000;

/** The machine, repo and credentials that a runner of checks uses. */
export interface RunnerSettings {
  machine: MachineSource;
  repo: Pick<Repo, "slug" | "name" | "created_at" | "default_branch">;
  access: Access;
  signal: AbortSignal;
  onStart?: (check: string) => void;
}

async function execute(run: CheckRun, settings: RunnerSettings): Promise<Verdict> {
  const machine = await settings.machine(settings.repo);
  const { target, commit, base } = run;
  return checkCommit({ ...settings, machine, purpose: "queue", target, commit, base, suite: run });
}

function isLost(error: unknown): boolean {
  return error instanceof Refusal && error.code === "run_lost";
}

/**
 * Renews a lease until `signal` aborts. Each renewal is a long poll, so `onLost` is called as soon as the queue has no
 * use for the run.
 */
async function keepRenewing(
  { ttl_seconds }: CheckRun,
  lease: RunLease,
  signal: AbortSignal,
  onLost: (error: unknown) => void,
): Promise<void> {
  const seconds = ttl_seconds / RENEWALS_PER_LEASE;
  while (!signal.aborted) {
    // A connection that has gone dead must not use up the whole lease.
    const limited = AbortSignal.any([signal, AbortSignal.timeout(Math.ceil(2_000 * seconds))]);
    await Promise.all([
      lease.renew(seconds, limited).catch((error) => isLost(error) && onLost(error)),
      sleep(RENEWAL_GAP_MS, undefined, { signal }).catch(() => {}),
    ]);
  }
}

/** Fetches a leased commit, checks it and reports. Undefined if the queue stopped needing the result meanwhile. */
export async function runLeasedChecks(
  run: CheckRun,
  lease: RunLease,
  settings: RunnerSettings,
): Promise<CheckFailure | null | undefined> {
  const ending = new AbortController();
  const end = (): void => ending.abort(settings.signal.reason);
  settings.signal.addEventListener("abort", end);
  const renewing = keepRenewing(run, lease, ending.signal, (error) => ending.abort(error));
  try {
    settings.signal.throwIfAborted();
    const { failure, conditions } = await execute(run, { ...settings, signal: ending.signal });
    await lease.report(failure, conditions);
    return failure;
  } catch (error) {
    // There is no result, so release the run, and with it its place on this machine. If that fails, the lease expires.
    await lease.release().catch(() => {});
    if (isLost(error) || isLost(ending.signal.reason)) return undefined;
    throw error;
  } finally {
    settings.signal.removeEventListener("abort", end);
    ending.abort();
    await renewing;
  }
}
