import type { QueueStatus } from "../protocol/nouns/checks.ts";
import { accessOf, type ClaimRunnerOptions } from "./claim-runner.ts";
import { awaitQueue, drainQueue, followHistory, isQueueOutcome, type QueueDriver } from "./merge-queue.ts";
import type { Actor } from "./roles.ts";
import { acceptRungRequests } from "./rung-requests.ts";

export interface Coordinator {
  /** Lands all that can land now, and accepts the rungs that are waiting. */
  drain(): Promise<QueueStatus>;
  /** Calls `drain`, and then waits until there may be more to land. */
  drainAndWait(): Promise<void>;
  /** Reports what the queue has done since the last report. */
  report(): Promise<unknown>;
}

/** First has a red head checked again, since the cause may have been outside the repo. */
export async function openCoordinator(actor: Actor, options: ClaimRunnerOptions): Promise<Coordinator> {
  const { machine, parallelChecks, token, signal, onEvent } = options;
  const { client } = actor;
  const repo = actor.repo.slug;
  const driver: QueueDriver = {
    client,
    repo,
    machine,
    parallelChecks,
    signal,
    access: ({ clone_url }) => accessOf(actor, token, clone_url),
    onCheck: ({ commit, changesets }, check) => onEvent({ type: "checking", commit, changesets, check }),
  };
  const since = await followHistory(client, repo);
  await client.call("queue_drain", { repo, as_coordinator: true, recheck: true, wait_seconds: 0 });

  async function drain(): Promise<QueueStatus> {
    const queue = await drainQueue(driver, { asCoordinator: true, runChecks: true, joinsOthers: true });
    await acceptRungRequests(client, repo);
    return queue;
  }

  async function report(): ReturnType<typeof since> {
    const news = await since();
    for (const entry of news.entries.filter(isQueueOutcome)) onEvent({ type: "queue", entry });
    return news;
  }

  return {
    drain,
    report,
    async drainAndWait() {
      const queue = await drain();
      const { entries, seq } = await report();
      // Wait only if there were no new entries. One of them could be an approval that the drain missed.
      if (entries.length === 0) await awaitQueue(driver, queue, seq);
    },
  };
}
