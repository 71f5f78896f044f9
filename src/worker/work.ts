import { setMaxListeners } from "node:events";
import type { Client } from "../client/client.ts";
import { checkCopies } from "../folders/copies.ts";
import type { Refusal } from "../protocol/refusal.ts";
import { queueText, retryText } from "../protocol/words/queue.ts";
import { type Claimed, type ClaimPickerOptions, createClaimPicker } from "./claim-picker.ts";
import { type ClaimRunnerOptions, createClaimRunner } from "./claim-runner.ts";
import { openCoordinator } from "./coordinator.ts";
import type { WorkEvent, WorkSummary } from "./events.ts";
import { checkLaneRuns } from "./holds.ts";
import { withLongerIdleWaits } from "./idle-waits.ts";
import { isWorthWaitingFor, secondsUntilNextPoll } from "./merge-queue.ts";
import { withRetries } from "./retry.ts";
import { type Actor, openActors, type WorkerRole } from "./roles.ts";
import { createRunLimiter, type Limits } from "./run-limiter.ts";

/**
 * With `--until-idle`, the worker gives up on an unreachable server after this many tries, about half a minute.
 * Otherwise it retries for ever.
 */
const TRIES_UNTIL_IDLE = 6;
/** A busy repo always has news, so the worker looks again only this often before it ends. */
const MOST_LAST_LOOKS = 10;
/** Gathering or restacking may end with no entry, so a worker that waits for it looks again after this long. */
const SETTLING_SECONDS = 3;

/**
 * During a pause, check the clock this often. A pause may be longer than a timer allows, and timers stop while the
 * machine sleeps.
 */
const CLOCK_CHECK_SECONDS = 60;

const NO_RUNS = {
  submitted: 0,
  approved: 0,
  denied: 0,
  summarised: 0,
  decomposed: 0,
  asked: 0,
  failed: 0,
  sent_back: 0,
  outage: 0,
  recalled: 0,
  held: 0,
  lost: 0,
  released: 0,
  error: 0,
};

export interface WorkOptions extends ClaimRunnerOptions, ClaimPickerOptions, Limits {
  client: Client;
  repo: string;
  roles: readonly WorkerRole[];
  /** Agents at once, over all roles. */
  parallel: number;
}

/**
 * Claims and runs Asks until `signal` is aborted, or a limit in the options is reached. It holds no claim when it
 * returns.
 */
export async function work(options: WorkOptions): Promise<WorkSummary> {
  const { onEvent, untilIdle } = options;
  if (options.copies) await checkCopies(options.copies);
  const allActors = await openActors(options);
  const actors = allActors.filter(({ role }) => role !== "coordinator");
  const coordinating = allActors.find(({ role }) => role === "coordinator");
  const { repo, client } = allActors[0] as Actor;
  for (const { role, agent } of allActors) onEvent({ type: "ready", repo: repo.slug, role, agent });

  const halt = new AbortController();
  const signal = AbortSignal.any([options.signal, halt.signal]);
  setMaxListeners(0, signal);
  const picker = createClaimPicker(options);
  const limiter = createRunLimiter({ ...options, actors, picker });
  const runClaim = createClaimRunner(repo, { ...options, signal }, limiter);
  const counts = { ...NO_RUNS, landed: 0 };
  function onQueueEvent(event: WorkEvent): void {
    if (event.type === "queue" && event.entry.type === "DECISION") counts.landed++;
    onEvent(event);
  }
  const coordinator =
    coordinating && (await openCoordinator(coordinating, { ...options, signal, onEvent: onQueueEvent }));
  const background = new Set<Promise<void>>();
  const listening = new Set<Actor>();
  const waits = actors.map((actor) => ({
    actor,
    wait: withLongerIdleWaits((seconds) => picker.next(actor, seconds, signal)),
  }));
  let running = 0;
  let lastLooks = 0;
  let announcedRetryAt: string | undefined;
  let failure: { error: unknown } | undefined;
  /** Aborted to wake the main loop. */
  let wakeUp = new AbortController();
  signal.addEventListener("abort", () => wakeUp.abort());

  const hasCapacity = (): boolean =>
    !signal.aborted && !limiter.isDone() && limiter.pausedSeconds() === 0 && running < options.parallel;

  function fail(error: unknown): void {
    if (!signal.aborted) failure = { error };
    halt.abort();
  }

  function inBackground(activity: Promise<unknown>): void {
    const tracked = activity
      .then(() => {}, fail)
      .finally(() => {
        background.delete(tracked);
        wakeUp.abort();
      });
    background.add(tracked);
  }

  function retrying<T>(action: () => Promise<T>): Promise<T> {
    const onRetry = ({ message }: Refusal): void => onEvent({ type: "retrying", reason: message });
    return withRetries(action, { tries: untilIdle ? TRIES_UNTIL_IDLE : Number.POSITIVE_INFINITY, signal, onRetry });
  }

  async function run(claimed: Claimed): Promise<void> {
    const { actor, ask } = claimed;
    running++;
    limiter.started();
    try {
      const outcome = await runClaim(claimed);
      counts[outcome.type]++;
      onEvent({ ...outcome, ask: ask.id, kind: ask.kind, agent: actor.agent });
      await limiter.ended(claimed, outcome);
    } catch (error) {
      // Fail before decrementing `running`, or the main loop would claim another task just as the worker stops.
      fail(error);
    }
    running--;
  }

  async function coordinate(): Promise<void> {
    while (coordinator && !signal.aborted) await retrying(coordinator.drainAndWait);
  }

  /**
   * Runs a claim, or releases it if another role has used up the capacity during the long poll. Cancelling the poll
   * instead could leave a claim that the worker never hears of.
   */
  async function accept(claimed: Claimed): Promise<void> {
    const { actor, ask, claim } = claimed;
    if (hasCapacity() && !picker.isSkipped(ask.id)) inBackground(run(claimed));
    // If this fails, the lease ends the claim.
    else await actor.client.call("ask_release", { repo: repo.slug, ask: ask.id, claim: claim.id }).catch(() => {});
  }

  async function takeReady(): Promise<boolean> {
    for (const actor of actors) {
      const claimed = listening.has(actor) || !hasCapacity() ? undefined : await retrying(() => picker.next(actor));
      if (claimed) return accept(claimed).then(() => true);
    }
    return false;
  }

  async function listen(actor: Actor, wait: () => Promise<Claimed | undefined>): Promise<void> {
    listening.add(actor);
    let claimed: Claimed | undefined;
    while (!claimed && hasCapacity()) claimed = await retrying(wait);
    listening.delete(actor);
    if (claimed) await accept(claimed);
  }

  function nextWakeUp(): Promise<unknown> {
    const woken = wakeUp.signal;
    return new Promise((resolve) => (woken.aborted ? resolve(null) : woken.addEventListener("abort", resolve)));
  }

  async function sleepUntilCapacity(): Promise<void> {
    const seconds = limiter.pausedSeconds();
    const timer =
      seconds > 0 ? setTimeout(() => wakeUp.abort(), Math.min(seconds, CLOCK_CHECK_SECONDS) * 1_000) : undefined;
    // A pause may have run out since the caller looked.
    if (timer || !hasCapacity()) await nextWakeUp();
    clearTimeout(timer);
  }

  async function sleepUntilWork(): Promise<void> {
    if (hasCapacity())
      for (const { actor, wait } of waits) if (!listening.has(actor)) inBackground(listen(actor, wait));
    if (running === 0 && !wakeUp.signal.aborted) onEvent({ type: "idle" });
    await nextWakeUp();
  }

  /** Each role claims in turn, so work can pass between them unseen, as when a change in review is sent back. */
  async function hasNewsSince(after: number, wait_seconds: number): Promise<boolean> {
    return (
      (await retrying(() => client.call("history_list", { repo: repo.slug, after, limit: 1, wait_seconds }))).items
        .length > 0
    );
  }

  /**
   * Waits for something to happen, or returns "idle" if nothing is left to do. The status is read before the last
   * attempt to claim, so that work which appears between the two is not missed.
   */
  async function sleepUnlessIdle(): Promise<"idle" | undefined> {
    const wasIdle = running === 0;
    const { seq, queue, delayed, restraints, settling } = await retrying(() =>
      client.call("repo_status", { repo: repo.slug }),
    );
    if (await takeReady()) {
      lastLooks = 0;
      return undefined;
    }
    if (wasIdle && !isWorthWaitingFor(queue, Boolean(coordinator))) {
      const mayLookAgain = lastLooks++ < MOST_LAST_LOOKS;
      if (mayLookAgain && ((await hasNewsSince(seq, settling ? SETTLING_SECONDS : 0)) || settling)) return undefined;
      if (queue.waits_for === "green_head")
        onEvent({ type: "warning", reason: `${queueText(queue)}. See why with \`zz status\`.` });
      await retrying(() => checkLaneRuns(allActors[0] as Actor, options.lane));
      if (
        restraints.holds.length > 0 ||
        restraints.held_changes + restraints.held_reviews > 0 ||
        restraints.budget.exhausted
      )
        onEvent({ type: "warning", reason: "Some work is held back. See why with `zz status`." });
      const withheld = picker.whyWithheld();
      if (withheld) onEvent({ type: "warning", reason: `${withheld} It waits until that work has moved on.` });
      if (delayed) onEvent({ type: "delayed", ...delayed });
      return "idle";
    }
    if (!hasCapacity()) return undefined;
    const retryAt = wasIdle && queue.waits_for === "green_head" ? queue.red_head?.retry_at : undefined;
    if (retryAt && retryAt !== announcedRetryAt) {
      announcedRetryAt = retryAt;
      onEvent({ type: "warning", reason: retryText(queue) });
    }
    const woken = wakeUp.signal;
    const news = { repo: repo.slug, after: seq, limit: 1, wait_seconds: secondsUntilNextPoll(queue) };
    await retrying(() => client.call("history_list", news, { signal: woken })).catch((error: unknown) => {
      if (!woken.aborted) throw error;
    });
    return undefined;
  }

  try {
    if (coordinator) inBackground(coordinate());
    if (options.ask) await accept(await picker.named(allActors, options.ask));
    while (!signal.aborted && (!limiter.isDone() || running > 0)) {
      wakeUp = new AbortController();
      if (!hasCapacity()) await sleepUntilCapacity();
      else if (untilIdle) {
        if (await sleepUnlessIdle()) break;
      } else if (!(await takeReady())) await sleepUntilWork();
    }
    if (coordinator && !signal.aborted) await retrying(coordinator.drain);
  } catch (error) {
    fail(error);
  }
  halt.abort();
  while (background.size > 0) await Promise.all(background);
  // The last report is only for display, so ignore errors. The server may be what has failed.
  await coordinator?.report().catch(() => {});
  const summary = { ...counts, ...limiter.spend };
  onEvent({ type: "done", ...summary });
  if (failure) throw failure.error;
  return summary;
}
