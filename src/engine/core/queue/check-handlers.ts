import type { CheckRun } from "../../../protocol/nouns/checks.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { waitFor } from "../../runtime/waiting.ts";
import { leaseRun, noteIdleRunner, releaseRun, renewRun, reportRun } from "./check-lease.ts";
import { drainQueue } from "./drain.ts";
import { prepareRun, watchRun } from "./runners.ts";
import { QUEUE_TOPICS } from "./state.ts";
import { queueStatus, whileListening } from "./status.ts";

export const checkHandlers = {
  async check_claim(call, { wait_seconds, machine }) {
    const { engine, repo } = call;
    async function attempt(): Promise<{ run: CheckRun } | undefined> {
      await prepareRun(engine, repo, machine);
      return call.commit(async (tx, context) => {
        const run = call.signal?.aborted ? undefined : await leaseRun(tx, context.agent, machine);
        if (!run) await noteIdleRunner(tx);
        return run && { run };
      });
    }
    const topics = [...QUEUE_TOPICS, "rules"];
    const wait = (): ReturnType<typeof attempt> => waitFor(call, { topics }, wait_seconds, attempt, Boolean);
    return (await whileListening(engine, repo, wait)) ?? { run: null };
  },

  async check_renew(call, { run, wait_seconds }) {
    const { runner, renewed } = await call.write(async (tx, { agent }) => ({
      runner: agent,
      renewed: await renewRun(tx, agent, run),
    }));
    if (wait_seconds > 0) await watchRun(call, runner, run, wait_seconds);
    return renewed;
  },

  check_release: (call, { run }) =>
    call.commit(async (tx, context) => {
      await releaseRun(tx, context.agent, run);
      return queueStatus(call.engine, tx);
    }),

  async check_report(call, { run, failure, conditions }) {
    await call.commit(async (tx, context) => {
      await reportRun(tx, context.agent, run, failure, conditions);
      return queueStatus(call.engine, tx);
    });
    await drainQueue(call.engine, call.repo);
    return call.read((state) => queueStatus(call.engine, state));
  },
} satisfies SomeHandlers;
