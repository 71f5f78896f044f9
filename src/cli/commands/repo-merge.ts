import { Command } from "commander";
import { queueText, retryText } from "../../protocol/words/queue.ts";
import { type Context, withContext } from "../context.ts";
import { interruptible, untilInterrupted } from "../interrupt.ts";
import { parallelChecksOption } from "../options/parallel-checks.ts";
import { addSandboxOptions } from "../options/sandbox.ts";
import { type DrainSettings, drain, followQueue, waitForQueue } from "../repo/merge-queue.ts";
import { rightsOf } from "../rights.ts";

async function merge(context: Context, { watch }: { watch?: boolean }): Promise<void> {
  const { output } = context;
  const { client, repo } = await context.inRepo();
  const maintains = (await rightsOf(context)).has("maintainer");
  const options: DrainSettings = { asCoordinator: true, runChecks: maintains, recheck: maintains };
  const since = await followQueue(client, repo);

  if (!watch) {
    const queue = await interruptible((signal) => drain(context, { ...options, signal }));
    const { lines } = await since();
    const retry = queue.red_head ? [`${retryText(queue)} To wait for that: zz repo merge --watch`] : [];
    return output.result(queue, () => [...lines, `${queueText(queue)}.`, ...retry]);
  }
  await untilInterrupted(async (signal) => {
    output.print([`Landing the changes of ${repo} as they are approved. Ctrl-C stops.`]);
    for (let { recheck } = options; ; recheck = false) {
      const queue = await drain(context, { ...options, joinsOthers: maintains, recheck, signal });
      const { lines, seq, news } = await since();
      if (lines.length > 0) output.event(queue, () => lines);
      // Entries read after a drain may include an approval that it missed, so wait only if there were none.
      if (!news) await waitForQueue(context, queue, seq, maintains, signal);
    }
  });
}

export function repoMergeCommand(): Command {
  return addSandboxOptions(new Command("merge"))
    .summary("Land the approved changes, running their checks on this machine")
    .description(
      "Land the approved changes, as a coordinator. If the Policy has checks and nobody else is running them, a " +
        "maintainer's command runs them here: they are the changes' own code. It also checks a red head again.",
    )
    .option("--watch", "go on landing changes as they are approved, and share the checks with other runners")
    .addOption(parallelChecksOption())
    .action(withContext(merge));
}
