import type { Client } from "../../client/client.ts";
import type { QueueStatus } from "../../protocol/nouns/checks.ts";
import type { Entry } from "../../protocol/nouns/entry.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { checkingText, queueText } from "../../protocol/words/queue.ts";
import { unionHintText } from "../../protocol/words/union.ts";
import { green, red, shortCommit, type Text, yellow } from "../../terminal/text.ts";
import {
  awaitQueue,
  type DrainOptions,
  drainQueue,
  followHistory,
  isQueueOutcome,
  type QueueDriver,
} from "../../worker/merge-queue.ts";
import type { Context } from "../context.ts";
import { accessTo } from "./git-access.ts";

/** How often the progress line is updated while another runner is running the checks. */
const PROGRESS_SECONDS = 5;

export interface DrainSettings extends DrainOptions {
  signal?: AbortSignal;
}

async function queueDriverOf(
  context: Context,
  signal: AbortSignal,
  onProgress: (text: string) => void,
): Promise<QueueDriver> {
  return {
    ...(await context.inRepo()),
    machine: context.machine,
    parallelChecks: context.options.parallelChecks,
    access: (hosted) => accessTo(context, hosted, "read"),
    signal,
    onCheck: (run, check) => onProgress(`${checkingText(run)}: ${check}`),
  };
}

/** Waits until the queue may have something to do. A maintainer runs any checks that come up meanwhile. */
export function waitForQueue(
  context: Context,
  queue: QueueStatus,
  seq: number,
  runChecks: boolean,
  signal: AbortSignal,
): Promise<void> {
  return context.output.progress("Waiting", async (update) =>
    awaitQueue(await queueDriverOf(context, signal, update), queue, seq, runChecks),
  );
}

/** Waits, with progress, until the merge queue is empty or can't go on. */
export function drain(context: Context, options: DrainSettings): Promise<Output<"queue_drain">> {
  const { signal = new AbortController().signal } = options;
  return context.output.progress("Landing approved changes", async (update) =>
    drainQueue(await queueDriverOf(context, signal, update), {
      ...options,
      statusSeconds: context.output.interactive ? PROGRESS_SECONDS : undefined,
      onStatus: (queue) => update(queueText(queue)),
    }),
  );
}

/** Describes an entry for which `isQueueOutcome` is true. */
export function outcomeLine(entry: Entry): Text {
  if (entry.type === "DECISION") {
    const { changeset, commit, structural, flaky } = entry.decision;
    const notes = [
      structural && " Both sides' additions were kept.",
      flaky && ` The check ${flaky} passed only when run again.`,
    ];
    return [green("Landed"), ` ${changeset} as ${shortCommit(commit)}.`, ...notes.map((note) => note ?? "")];
  }
  if (entry.type === "RED_HEAD") {
    return [
      red("The head is red:"),
      ` the check ${entry.check} ${entry.reason} at ${shortCommit(entry.commit)}. No change is blamed, and a runner of the checks tries the head again by itself.`,
    ];
  }
  if (entry.type === "PULL_REQUEST") return [green("Opened"), ` ${entry.changes.url} for ${entry.changeset}.`];
  if (entry.type === "UNION_HINT") return [yellow("Hint: "), unionHintText(entry)];
  if (entry.type === "SETBACK") {
    return [yellow("Sent back"), ` ${entry.changeset}: ${entry.text.split("\n", 1)[0]} See: zz ask show ${entry.task}`];
  }
  if (entry.type !== "ASK") return [];
  return [yellow("Conflict"), ` in ${entry.payload.changeset}: ${entry.id} asks a worker to resolve it.`];
}

/**
 * Starts to follow the merge queue. Each call of the returned function describes what has happened since the previous
 * call.
 */
export async function followQueue(
  client: Client,
  repo: string,
): Promise<() => Promise<{ lines: Text[]; seq: number; news: boolean }>> {
  const since = await followHistory(client, repo);
  return async () => {
    const { entries, seq } = await since();
    return { lines: entries.filter(isQueueOutcome).map(outcomeLine), seq, news: entries.length > 0 };
  };
}
