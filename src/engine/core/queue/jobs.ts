import type { Job } from "../../runtime/job.ts";
import { hasRoom } from "./check-lease.ts";
import { drainQueue } from "./drain.ts";
import { finishIntent } from "./intents.ts";
import { runChecksHere } from "./local-runner.ts";
import { activeQueues, QUEUE_TOPICS } from "./state.ts";
import type { QueueWaiter } from "./wait.ts";
import { waitForQueue } from "./wait.ts";

const LONGEST_CHECKS_SECONDS = 7 * 86_400;

/** Finishes the ref moves that a crashed process left half done. */
export const intentsJob: Job = {
  name: "intents",
  urgency: "first",
  undone: "intents",
  async run(engine, repo): Promise<void> {
    for (const intent of await engine.store.read(repo, (state) => state.rows("intents").all()))
      await finishIntent(engine, repo, intent);
  },
};

export const queueJob: Job = {
  name: "queue",
  urgency: "soon",
  topics: QUEUE_TOPICS,
  undone: "landings",
  run: drainQueue,
};

export const checksJob: Job = {
  name: "checks",
  urgency: "later",
  // An approval may give this process a run beside those of other runners.
  topics: ["queue", "ready:submit_changeset"],
  undone: "checks",
  async run(engine, repo): Promise<void> {
    if (!engine.checks.runsUnasked(repo.id)) return;
    const isOurs = await engine.store.read(repo, async (state) => {
      const queues = await activeQueues(state);
      const { checks } = engine;
      return queues.some(({ trial }) => trial) && hasRoom(queues, checks.machine) && checks.mayRun(state.db, repo);
    });
    if (isOurs) await runChecksHere(engine, repo);
  },
  // Checks can be slow, so a local command runs them only after printing its result, and only if no runner does.
  beforeExit: {
    topics: ["ready:submit_changeset"],
    async run(engine, repo) {
      const waiter: QueueWaiter = { engine, repo, read: (work) => engine.store.read(repo, work) };
      await waitForQueue(waiter, { seconds: LONGEST_CHECKS_SECONDS, unlessAttended: true });
      await engine.scheduler.catchUp(repo);
    },
  },
};
