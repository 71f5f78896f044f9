import type { AssistHost } from "../../assist/host.ts";
import { queueText } from "../../protocol/words/queue.ts";
import type { Context } from "../context.ts";
import { drain, followQueue } from "../repo/merge-queue.ts";
import { changesetLines, decide } from "../review/reviewing.ts";
import { rightsOf } from "../rights.ts";
import { alarmLines } from "../top/panels.ts";
import { diffLines } from "../views/changeset.ts";
import { workEventText } from "../views/work-event.ts";

export async function createAssistHost(given: Context): Promise<AssistHost> {
  // The screen has its own line for progress, so the spinner is turned off.
  const context: Context = { ...given, output: { ...given.output, progress: (_label, work) => work(() => {}) } };
  const { client, repo } = await context.inRepo();
  const rights = await rightsOf(context);
  const maintains = rights.has("maintainer");
  return {
    mayReview: (lane, paths) => rights.isAmong("maintainers", lane, paths),
    decide: async (changeset, verdict) => (await decide(context, changeset, verdict)).line,
    merge: async (signal) =>
      queueText(await drain(context, { asCoordinator: true, runChecks: maintains, recheck: maintains, signal })),
    followQueue: () => followQueue(client, repo),
    changesetLines: (changeset) => changesetLines(context, changeset, true),
    diffLines,
    alarmLines,
    eventText: (event) => workEventText(event, repo, true),
  };
}
