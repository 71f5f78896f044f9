import type { Access } from "../checkout/transfer.ts";
import { openFolder } from "../folders/folder.ts";
import { LFS_MISSING } from "../folders/large-files.ts";
import { plainFolder } from "../protocol/nouns/policy.ts";
import type { Repo } from "../protocol/nouns/repo.ts";
import { Refusal } from "../protocol/refusal.ts";
import { FailedRun, Outage } from "./agent/result.ts";
import { AGENT_UNUSABLE } from "./agent/runner.ts";
import type { Claimed } from "./claim-picker.ts";
import type { Outcome, WorkEvent } from "./events.ts";
import { awaitResume, isHold, isStop } from "./holds.ts";
import type { AgentSettings, Job } from "./jobs/job.ts";
import { doOnboarding } from "./jobs/onboarding.ts";
import { SETUP_FAILED } from "./jobs/prepare-folder.ts";
import { doReview } from "./jobs/review.ts";
import { doTask } from "./jobs/task.ts";
import { type ClaimRef, isRecall, keepLease } from "./lease.ts";
import { withRetries } from "./retry.ts";
import type { Actor } from "./roles.ts";
import type { RunLimiter } from "./run-limiter.ts";
import { openRunLog, type RunLog } from "./run-log.ts";

/** About two minutes of retries, so that a server restart does not lose an agent's finished work. */
const TRIES = 10;

/** The codes of refusals that every other task would meet too. */
const STOPS_THE_WORKER = [AGENT_UNUSABLE, SETUP_FAILED, LFS_MISSING];

export interface ClaimRunnerOptions extends AgentSettings {
  /** The token for git over HTTP. Absent in local mode. */
  token?: string;
  leaseSeconds: number;
  /** How many of the merge queue's commits a coordinator checks at once. */
  parallelChecks?: number;
  /** With this, work that meets a HOLD is saved as a draft, and the worker does not wait for the RESUME. */
  untilIdle?: boolean;
  signal: AbortSignal;
  onEvent: (event: WorkEvent) => void;
  /** Replaces the default job, in which an agent runs unattended. */
  perform?: (job: Job) => Promise<Outcome>;
}

export function accessOf(actor: Actor, token: string | undefined, url: string): Access {
  return token === undefined ? { url, pusher: actor.agent } : { url, token };
}

function endingText(outcome: Outcome): string {
  if (outcome.type === "submitted") return `submitted ${outcome.changeset}`;
  if (outcome.type === "summarised") return `posted ${outcome.requests.join(", ")}`;
  if (outcome.type === "decomposed") return `split into ${outcome.parts.join(", ")}`;
  if (outcome.type === "asked") return "the agent asked a question";
  if (outcome.type === "released") return "the worker stopped";
  // An error's message may name paths of this machine.
  if (outcome.type === "error") return "the worker met an error";
  return outcome.reason ? `${outcome.type}. ${outcome.reason}` : outcome.type;
}

/** Returns a function that runs one claim to its end. That function throws only if the worker should stop. */
export function createClaimRunner(
  repo: Repo,
  options: ClaimRunnerOptions,
  limiter: RunLimiter,
): (claimed: Claimed) => Promise<Outcome> {
  const { token, onEvent } = options;

  async function runInFolder(
    { actor, ask }: Claimed,
    ref: ClaimRef,
    signal: AbortSignal,
    lost: AbortSignal,
    onLog: (log: RunLog) => void,
  ): Promise<Outcome> {
    const onRetry = ({ message }: Refusal): void => onEvent({ type: "retrying", reason: message });
    const about = { ask: ask.id, kind: ask.kind, agent: actor.agent };
    const retryOrAwaitResume: Job["withRetries"] = async (action) => {
      for (;;) {
        try {
          return await withRetries(action, { tries: TRIES, signal, onRetry });
        } catch (error) {
          if (!isHold(error) || options.untilIdle) throw error;
          onEvent({ type: "awaiting_resume", ...about, reason: error.message });
          await withRetries(() => awaitResume(actor, ask.id, signal), {
            tries: Number.POSITIVE_INFINITY,
            signal,
            onRetry,
          });
        }
      }
    };
    const [brief, policy] = await retryOrAwaitResume(() =>
      Promise.all([
        actor.client.call("ask_brief", { repo: ref.repo, ask: ref.ask }),
        actor.client.call("policy_get", { repo: ref.repo, target: ask.target }),
      ]),
    );
    const folder = await openFolder({
      machine: await options.machine(repo),
      repo,
      target: brief.target,
      access: accessOf(actor, token, repo.clone_url),
      purpose: actor.role === "reviewer" ? "review" : "task",
      keep: policy.keep.map(plainFolder),
      signal,
      withRetries: retryOrAwaitResume,
    });
    const log = openRunLog(actor.client, ref, folder.code);
    onLog(log);
    try {
      onEvent({ type: "started", ...about, task: brief.task, folder: folder.code });
      const usual = actor.role === "reviewer" ? doReview : brief.subject ? doOnboarding : doTask;
      return await (options.perform ?? usual)({
        actor,
        ref,
        brief,
        policy,
        settings: options,
        folder,
        signal,
        isInterrupted: () => (lost.aborted ? isRecall(lost.reason) : options.signal.aborted),
        report: (progress) => onEvent({ ...progress, ...about }),
        addCost: limiter.addCost,
        log: log.write,
        logNote: (text) => log.logNote(folder.secrets.mask(text)),
        flushLog: log.flush,
        access: (url) => accessOf(actor, token, url),
        withRetries: retryOrAwaitResume,
      });
    } catch (error) {
      // It may quote the name of a file that the agent made, and it goes into the history.
      if (error instanceof FailedRun) error.message = folder.secrets.mask(error.message);
      throw error;
    } finally {
      await log.flush();
      folder.release();
    }
  }

  /** Releases a claim whose run threw `error`, and returns the outcome that says whose fault it was. */
  async function releaseAfterError(
    { actor }: Claimed,
    ref: ClaimRef,
    error: unknown,
    lost: AbortSignal,
  ): Promise<Outcome> {
    const release = (reason: string, failed = false): Promise<unknown> =>
      actor.client.call("ask_release", { ...ref, reason, failed }).then(
        () => undefined,
        (refusal: unknown) => refusal,
      );
    const recall = [error, lost.reason].find(isRecall);
    if (recall) {
      if (recall.code === "task_changed") await release("The task was edited.");
      return { type: "recalled", reason: recall.message };
    }
    const stop = [error, lost.reason].find(isStop);
    if (stop) throw stop;
    if (lost.aborted) return { type: "lost", reason: (lost.reason as Refusal).message };
    if (error instanceof Refusal && STOPS_THE_WORKER.includes(error.code)) {
      await release("The worker stopped.");
      if (error.code === SETUP_FAILED && !options.signal.aborted)
        await limiter.stopped(actor, "setup", "The Policy's setup failed.");
      throw error;
    }

    let outcome: Outcome;
    let refusal: unknown;
    if (error instanceof FailedRun || error instanceof Outage) {
      const type = error instanceof Outage || limiter.pausedSeconds() > 0 ? "outage" : "failed";
      const resetsAt = error instanceof Outage ? error.resetsAt : undefined;
      outcome = { type, reason: error.message, ...(resetsAt && { resets_at: resetsAt.toISOString() }) };
      refusal = await release(error.message, type === "failed" && actor.role === "worker");
    } else if (isHold(error)) {
      outcome = { type: "held", reason: error.message };
      refusal = await release("It is held.");
    } else if (options.signal.aborted) {
      outcome = { type: "released" };
      refusal = await release("The worker stopped.");
    } else {
      outcome = { type: "error", reason: error instanceof Error ? error.message : String(error) };
      // Its message stays out of the history, since it may name paths of this machine.
      refusal = await release("The worker met an error.");
    }
    if (isStop(refusal)) throw refusal;
    // A claim under a coordinator's HOLD can't be released. Its lease expires after the RESUME.
    return refusal instanceof Refusal && refusal.kind === "conflict" && !isHold(refusal)
      ? { type: "lost", reason: refusal.message }
      : outcome;
  }

  return async (claimed) => {
    const ref = { repo: repo.slug, ask: claimed.ask.id, claim: claimed.claim.id };
    const lease = keepLease(claimed.actor.client, ref, options.leaseSeconds);
    const ending = new AbortController();
    const end = (): void => ending.abort();
    for (const signal of [options.signal, lease.lost]) signal.addEventListener("abort", end);
    let log: RunLog | undefined;
    let outcome: Outcome | undefined;
    try {
      options.signal.throwIfAborted();
      outcome = await runInFolder(claimed, ref, ending.signal, lease.lost, (opened) => {
        log = opened;
      });
    } catch (error) {
      outcome = await releaseAfterError(claimed, ref, error, lease.lost);
    } finally {
      lease.stop();
      options.signal.removeEventListener("abort", end);
      log?.logNote(`the run ended: ${endingText(outcome ?? { type: "released" })}`);
      await log?.flush();
    }
    return outcome;
  };
}
