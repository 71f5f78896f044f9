import { setMaxListeners } from "node:events";
import { type Client, LONG_WAIT_SECONDS } from "../client/client.ts";
import type { Refusal } from "../protocol/refusal.ts";
import { openCoordinator } from "./coordinator.ts";
import type { WorkEvent, WorkSummary } from "./events.ts";
import { createGovernor, type Limits } from "./governor.ts";
import { checkLaneRuns } from "./holds.ts";
import { lengthening } from "./idle-waits.ts";
import { type Claimed, createIntake, type IntakeOptions } from "./intake.ts";
import { checkCopies } from "./jobs/copies.ts";
import { patiently } from "./patience.ts";
import { type Station, takeStations, type WorkerRole } from "./station.ts";
import { openWorkshop, type WorkshopOptions } from "./workshop.ts";

/** A worker that is meant to end gives up on a server after about half a minute. Others wait for ever. */
const TRIES_UNTIL_IDLE = 6;

const NO_RUNS = {
  submitted: 0,
  approved: 0,
  denied: 0,
  summarised: 0,
  decomposed: 0,
  asked: 0,
  failed: 0,
  outage: 0,
  recalled: 0,
  held: 0,
  lost: 0,
  released: 0,
  error: 0,
};

export interface WorkOptions extends WorkshopOptions, IntakeOptions, Limits {
  client: Client;
  repo: string;
  roles: readonly WorkerRole[];
  /** Agents at once, over all roles. */
  parallel: number;
}

/** Claims Asks and sees each through, until `signal` or the options say to end. It holds no claim when it returns. */
export async function work(options: WorkOptions): Promise<WorkSummary> {
  const { onEvent, untilIdle } = options;
  if (options.copies) await checkCopies(options.copies);
  const allStations = await takeStations(options);
  const stations = allStations.filter(({ role }) => role !== "coordinator");
  const coordinating = allStations.find(({ role }) => role === "coordinator");
  const { repo, client } = allStations[0] as Station;
  for (const { role, agent } of allStations) onEvent({ type: "ready", repo: repo.slug, role, agent });

  const halt = new AbortController();
  const signal = AbortSignal.any([options.signal, halt.signal]);
  setMaxListeners(0, signal);
  const intake = createIntake(options);
  const governor = createGovernor({ ...options, stations, intake });
  const seeThrough = openWorkshop(repo, { ...options, signal }, governor);
  const counts = { ...NO_RUNS, landed: 0 };
  function onQueueEvent(event: WorkEvent): void {
    if (event.type === "queue" && event.entry.type === "DECISION") counts.landed++;
    onEvent(event);
  }
  const coordinator =
    coordinating && (await openCoordinator(coordinating, { ...options, signal, onEvent: onQueueEvent }));
  const background = new Set<Promise<void>>();
  const listening = new Set<Station>();
  const waits = stations.map((station) => ({
    station,
    wait: lengthening((seconds) => intake.next(station, seconds, signal)),
  }));
  let running = 0;
  let failure: { error: unknown } | undefined;
  /** Aborted when there is a reason to look again. */
  let turn = new AbortController();
  signal.addEventListener("abort", () => turn.abort());

  const hasRoom = (): boolean =>
    !signal.aborted && !governor.isDone() && governor.pausedSeconds() === 0 && running < options.parallel;

  function fail(error: unknown): void {
    if (!signal.aborted) failure = { error };
    halt.abort();
  }

  function inBackground(activity: Promise<unknown>): void {
    const tracked = activity
      .then(() => {}, fail)
      .finally(() => {
        background.delete(tracked);
        turn.abort();
      });
    background.add(tracked);
  }

  function persist<T>(action: () => Promise<T>): Promise<T> {
    const onRetry = ({ message }: Refusal): void => onEvent({ type: "retrying", reason: message });
    return patiently(action, { tries: untilIdle ? TRIES_UNTIL_IDLE : Number.POSITIVE_INFINITY, signal, onRetry });
  }

  async function run(claimed: Claimed): Promise<void> {
    const { station, ask } = claimed;
    running++;
    governor.started();
    try {
      const outcome = await seeThrough(claimed);
      counts[outcome.type]++;
      onEvent({ ...outcome, ask: ask.id, kind: ask.kind, agent: station.agent });
      await governor.ended(claimed, outcome);
    } catch (error) {
      // Before its room is given up, or another task would be claimed for nothing.
      fail(error);
    }
    running--;
  }

  async function coordinate(): Promise<void> {
    while (coordinator && !signal.aborted) await persist(coordinator.keepWatch);
  }

  /** A wait may bring a claim after the room has gone to another role. Cutting it short could lose that claim. */
  async function accept(claimed: Claimed): Promise<void> {
    const { station, ask, claim } = claimed;
    if (hasRoom() && !intake.isSetAside(ask.id)) inBackground(run(claimed));
    // If this fails, the lease ends the claim.
    else await station.client.call("ask_release", { repo: repo.slug, ask: ask.id, claim: claim.id }).catch(() => {});
  }

  async function takeReady(): Promise<boolean> {
    for (const station of stations) {
      const claimed = listening.has(station) || !hasRoom() ? undefined : await persist(() => intake.next(station));
      if (claimed) return accept(claimed).then(() => true);
    }
    return false;
  }

  async function listen(station: Station, wait: () => Promise<Claimed | undefined>): Promise<void> {
    listening.add(station);
    let claimed: Claimed | undefined;
    while (!claimed && hasRoom()) {
      await persist(() => checkLaneRuns(station, options.lane));
      claimed = await persist(wait);
    }
    listening.delete(station);
    if (claimed) await accept(claimed);
  }

  function nextTurn(): Promise<unknown> {
    const woken = turn.signal;
    return new Promise((resolve) => (woken.aborted ? resolve(null) : woken.addEventListener("abort", resolve)));
  }

  async function sleepUntilRoom(): Promise<void> {
    const seconds = governor.pausedSeconds();
    const timer = seconds > 0 ? setTimeout(() => turn.abort(), seconds * 1_000) : undefined;
    // A pause may have run out since the caller looked.
    if (timer || !hasRoom()) await nextTurn();
    clearTimeout(timer);
  }

  async function sleepUntilWork(): Promise<void> {
    if (hasRoom())
      for (const { station, wait } of waits) if (!listening.has(station)) inBackground(listen(station, wait));
    if (running === 0 && !turn.signal.aborted) onEvent({ type: "idle" });
    await nextTurn();
  }

  /** The status is read before the last look for work, so that nothing can land unseen between the two. */
  async function sleepUnlessIdle(): Promise<"idle" | undefined> {
    const wasQuiet = running === 0;
    const { seq, queue, delayed, restraints } = await persist(() => client.call("repo_status", { repo: repo.slug }));
    if (await takeReady()) return undefined;
    const isStuck = coordinator
      ? queue.waits_for === "green_head" || queue.waits_for === "resume"
      : queue.waits_for !== null;
    if (wasQuiet && (queue.waiting === 0 || isStuck)) {
      await persist(() => checkLaneRuns(allStations[0] as Station, options.lane));
      if (restraints.holds.length > 0 || restraints.held_changes > 0 || restraints.budget.exhausted)
        onEvent({ type: "warning", reason: "Some work is held back. See why with `zz status`." });
      if (delayed) onEvent({ type: "delayed", ...delayed });
      return "idle";
    }
    if (!hasRoom()) return undefined;
    const woken = turn.signal;
    const news = { repo: repo.slug, after: seq, limit: 1, wait_seconds: LONG_WAIT_SECONDS };
    await persist(() => client.call("history_list", news, { signal: woken })).catch((error: unknown) => {
      if (!woken.aborted) throw error;
    });
    return undefined;
  }

  try {
    if (coordinator) inBackground(coordinate());
    if (options.ask) await accept(await intake.named(allStations, options.ask));
    while (!signal.aborted && (!governor.isDone() || running > 0)) {
      turn = new AbortController();
      if (!hasRoom()) await sleepUntilRoom();
      else if (untilIdle) {
        if (await sleepUnlessIdle()) break;
      } else if (!(await takeReady())) await sleepUntilWork();
    }
    if (coordinator && !signal.aborted) await persist(coordinator.drain);
  } catch (error) {
    fail(error);
  }
  halt.abort();
  while (background.size > 0) await Promise.all(background);
  // The queue's last news is only for show, and the server may be what has failed.
  await coordinator?.report().catch(() => {});
  const summary = { ...counts, ...governor.spend };
  onEvent({ type: "done", ...summary });
  if (failure) throw failure.error;
  return summary;
}
