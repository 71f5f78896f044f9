import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { Command } from "commander";
import { type Client, LONG_WAIT_SECONDS } from "../../client/client.ts";
import type { Ask } from "../../protocol/nouns/ask.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { bold, dim, type Text } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { untilInterrupted } from "../interrupt.ts";
import { collect } from "../paging.ts";
import { waitingLines } from "../views/ask.ts";

/** A worker logs a run's outcome just after the run ends, so following goes on for this long. */
const FINAL_OUTPUT_MS = 500;

type Chunk = Output<"ask_log">["items"][number];

/** Turns chunks, which may end anywhere, into whole lines under a heading for each run. */
function createLogView(): { add(chunk: Chunk): Text[]; end(): Text[] } {
  let claim: string | undefined;
  let unfinished = "";
  // An agent's colour codes would be printed as escapes, so they are removed.
  const plain = (line: string): string => stripVTControlCharacters(line);
  function end(): Text[] {
    const rest = unfinished === "" ? [] : [plain(unfinished)];
    unfinished = "";
    return rest;
  }
  function add(chunk: Chunk): Text[] {
    const heading = chunk.claim === claim ? [] : [...end(), bold(`--- ${chunk.agent} on ${chunk.ask}, ${chunk.at}`)];
    claim = chunk.claim;
    const lines = (unfinished + chunk.text).split(/\r?\n/);
    unfinished = lines.pop() ?? "";
    return [...heading, ...lines.map(plain)];
  }
  return { add, end };
}

/**
 * Returns the Ask that is being worked on or waits for a worker. Returns undefined if no more runs will happen without
 * a person.
 */
async function pendingAsk(client: Client, repo: string, id: string): Promise<Ask | undefined> {
  let ask = await client.call("ask_get", { repo, ask: id });
  if (ask.task) {
    const task = await client.call("task_get", { repo, task: ask.task });
    if (task.state === "needs_attention") return undefined;
    ask = await client.call("ask_get", { repo, ask: task.ask });
  }
  return ask.answer ? undefined : ask;
}

async function untilOver(context: Context, id: string, signal: AbortSignal): Promise<void> {
  const { client, repo } = await context.inRepo();
  let wasWaiting = false;
  async function isOver(): Promise<boolean> {
    const ask = await pendingAsk(client, repo, id);
    if (!ask) return true;
    if (!ask.claim && !wasWaiting)
      for (const line of [`Waiting for a worker to take ${ask.id}. Ctrl-C stops.`, ...waitingLines(ask)])
        context.output.note(dim(line));
    wasWaiting = !ask.claim;
    return false;
  }
  const { seq } = await client.call("repo_status", { repo });
  if (await isOver()) return;
  for await (const _ of client.events({ repo, after: seq, signal }))
    if (await isOver()) return sleep(FINAL_OUTPUT_MS, undefined, { signal });
}

async function follow(context: Context, ask: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const view = createLogView();
  let after = 0;
  function show(chunk: Chunk): void {
    after = chunk.position;
    context.output.event(chunk, () => view.add(chunk));
  }
  async function tail(signal: AbortSignal): Promise<void> {
    const input = { repo, ask, limit: 1_000, wait_seconds: LONG_WAIT_SECONDS };
    while (!signal.aborted) (await client.call("ask_log", { ...input, after }, { signal })).items.forEach(show);
  }
  await untilInterrupted(async (interrupt) => {
    const done = new AbortController();
    const signal = AbortSignal.any([interrupt, done.signal]);
    const waits = [tail(signal), untilOver(context, ask, signal)];
    await Promise.race(waits).finally(() => {
      done.abort();
      return Promise.allSettled(waits);
    });
    for await (const chunk of client.list("ask_log", { repo, ask, after })) show(chunk);
  });
  context.output.print(view.end());
}

async function log(context: Context, ask: string, options: { follow?: boolean }): Promise<void> {
  if (options.follow) return follow(context, ask);
  const { client, repo } = await context.inRepo();
  const items = await collect(client.list("ask_log", { repo, ask }));
  const view = createLogView();
  context.output.result({ items, next_cursor: null }, () =>
    items.length === 0 ? [`No agent has written output for ${ask} yet.`] : [...items.flatMap(view.add), ...view.end()],
  );
}

export function askLogCommand(): Command {
  return new Command("log")
    .description("Show the output of each agent run on a task")
    .argument("<id>", "the task's id, or that of any of its Asks")
    .option("-f, --follow", "go on printing until the task is answered or needs attention")
    .action(withContext(log));
}
