import { Refusal } from "../protocol/refusal.ts";
import { exactUsdText } from "../protocol/words/plain.ts";
import { createBreaker, type Trip } from "./circuit-breaker.ts";
import type { Claimed, ClaimPicker } from "./claim-picker.ts";
import type { Outcome, PauseCause, Spend, WorkEvent } from "./events.ts";
import type { Actor } from "./roles.ts";

export const FIRST_PAUSE_SECONDS = 10;

export interface Limits {
  /** End after one Ask. */
  once?: boolean;
  /** Do this Ask, then end. */
  ask?: string;
  untilIdle?: boolean;
  maxUsd?: number;
  maxRuns?: number;
  /** The first wait in an outage. */
  pauseSeconds?: number;
}

/** Decides whether the worker may take more work, from how its runs have gone and what they have cost. */
export interface RunLimiter {
  readonly spend: Spend;
  /** Whether the worker has reached a limit, and should claim nothing more. */
  isDone(): boolean;
  /** Above zero while it waits for an outage to pass. */
  pausedSeconds(): number;
  started(): void;
  /** Adds a run's cost. Null means that it is unknown. */
  addCost(usd: number | null): void;
  /** Records a run's outcome synchronously, and then reports any pause to the server. Throws if the worker gives up. */
  ended(claimed: Claimed, outcome: Outcome): Promise<void>;
  /** Reports that the worker has stopped for good. */
  stopped(actor: Actor, cause: PauseCause, reason: string): Promise<void>;
}

export function createRunLimiter(
  options: Limits & { actors: readonly Actor[]; picker: ClaimPicker; onEvent: (event: WorkEvent) => void },
): RunLimiter {
  const { picker, onEvent, maxUsd = Number.POSITIVE_INFINITY, maxRuns = Number.POSITIVE_INFINITY } = options;
  const firstSeconds = options.pauseSeconds ?? FIRST_PAUSE_SECONDS;
  const breaker = createBreaker({ firstSeconds, bounded: options.untilIdle === true });
  const spend: Spend = { cost_usd: null, unknown_costs: 0 };
  let runs = 0;
  let hasReportedBudget = false;
  let hasReportedStop = false;

  function budgetReached(): string | undefined {
    const usd = spend.cost_usd ?? 0;
    if (usd >= maxUsd) return `It has spent ${exactUsdText(usd)}, and --max-usd is ${exactUsdText(maxUsd)}.`;
    return runs >= maxRuns ? `It has reached --max-runs ${maxRuns}.` : undefined;
  }

  const isDone = (): boolean => budgetReached() !== undefined || (runs > 0 && Boolean(options.once || options.ask));

  async function announce(actor: Actor, cause: PauseCause, { reason, seconds, excused }: Trip): Promise<void> {
    const excuse = excused.map(({ ask, claim }) => ({ ask, claim }));
    // Report as the worker role. Only its runs spend attempts, and only the Agent that made a run can have it excused.
    const { client, repo } = (excuse.length > 0 && options.actors.find(({ role }) => role === "worker")) || actor;
    if (!hasReportedStop) onEvent({ type: "paused", cause, reason, seconds });
    hasReportedStop ||= seconds === undefined;
    await client.call("runner_pause", { repo: repo.slug, cause, reason, seconds, excuse }).catch((error) => {
      // A viewer may not report a pause. It has spent no attempts either, so nothing is lost.
      if (error instanceof Refusal && error.kind === "forbidden") return;
      onEvent({ type: "warning", reason: `The pause was not recorded: ${(error as Error).message}` });
    });
  }

  const stopped: RunLimiter["stopped"] = (actor, cause, reason) =>
    announce(actor, cause, { reason, seconds: undefined, excused: [] });

  function recordOutcome({ actor, ask, claim }: Claimed, outcome: Outcome): Trip | undefined {
    const isTask = actor.role === "worker";
    switch (outcome.type) {
      case "failed":
        if (isTask) picker.putLast(ask.id);
        else picker.skip(ask.id);
        return breaker.failed({ ask: ask.id, claim: claim.id, task: ask.task ?? ask.id });
      case "outage":
        if (isTask) picker.putLast(ask.id);
        return breaker.limited(outcome.reason, outcome.resets_at ? new Date(outcome.resets_at) : undefined);
      case "sent_back":
        // A viewer can't park a task, so nothing else would stop it from taking the same one for ever.
        if (actor.repo.role === "viewer") picker.skip(ask.id);
        else picker.putLast(ask.id);
        return undefined;
      case "error":
        picker.skip(ask.id);
        return undefined;
      case "submitted":
      case "summarised":
      case "decomposed":
      case "asked":
      case "approved":
      case "denied":
        breaker.succeeded();
        picker.restoreOrder();
        return undefined;
      default:
        return undefined;
    }
  }

  async function pause(actor: Actor, trip: Trip): Promise<void> {
    for (const { ask } of trip.excused) picker.stopSkipping(ask);
    const limit = trip.seconds === undefined ? undefined : budgetReached();
    if (limit) {
      // The outage alone would not stop the worker, so report the budget as the cause.
      const shouldReport = !hasReportedBudget || trip.excused.length > 0;
      hasReportedBudget = true;
      if (shouldReport) await announce(actor, "budget", { ...trip, reason: limit, seconds: undefined });
      return;
    }
    await announce(actor, "outage", isDone() ? { ...trip, seconds: undefined } : trip);
    if (trip.seconds !== undefined) return;
    throw new Refusal(
      "unavailable",
      "gave_up",
      `zz work gave up waiting. ${trip.reason}`,
      "See why with `zz ask log ID`. If a task is at fault, use `zz ask edit ID` or `zz ask cancel ID`.",
    );
  }

  return {
    spend,
    isDone,
    stopped,
    pausedSeconds: breaker.secondsLeft,
    started: () => void runs++,
    addCost(usd) {
      // Rounded, so that ten runs at 0.1 reach a limit of 1.
      if (usd !== null) spend.cost_usd = Number(((spend.cost_usd ?? 0) + usd).toFixed(9));
      else if (spend.unknown_costs++ === 0 && options.maxUsd !== undefined) {
        const reason = "A run's cost is unknown, so --max-usd can't count it. To limit such runs, use --max-runs.";
        onEvent({ type: "warning", reason });
      }
    },
    async ended(claimed, outcome) {
      const trip = recordOutcome(claimed, outcome);
      if (trip) await pause(claimed.actor, trip);
      const reason = budgetReached();
      if (!reason || hasReportedBudget) return;
      hasReportedBudget = true;
      await stopped(claimed.actor, "budget", reason);
    },
  };
}
