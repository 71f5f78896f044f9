import type { Command } from "commander";
import type { Input } from "../protocol/operations/registry.ts";
import { subjectOf } from "../protocol/words/ask.ts";
import { bold, headline } from "../terminal/text.ts";
import { parseInteger, parseTime } from "./arguments.ts";
import type { Context } from "./context.ts";
import { warnOfKeys } from "./key-warning.ts";
import { waitingLines } from "./views/ask.ts";

export interface Ordering {
  priority?: number;
  after?: string[];
  on?: string;
  notBefore?: string;
  target?: string;
}

export function withOrdering(command: Command): Command {
  return command
    .option("--priority <n>", "higher goes first (default: 0)", parseInteger)
    .option("--after <id...>", "wait until the results of these Asks are there")
    .option("--on <task>", "start as soon as that task is submitted, on top of its change")
    .option("--target <branch>", "the branch to land on (default: the Lane's, or else the default branch)")
    .option("--not-before <time>", "wait until an RFC 3339 time, or for a delay such as 2h", parseTime);
}

/** An id such as ask-7c01d94be2, or the start of one or of its digits. */
const MAY_BE_ID = /^(?:ask-\S*|[a-z]+-[0-9a-f]*|[0-9a-f]+)$/;

/**
 * `--after` consumes every word that follows it. This removes and returns up to `most` trailing words that can't be
 * ids.
 */
export function takeTrailingWordsOfAfter(command: Command, most: number): string[] {
  const ids: unknown = command.getOptionValue("after");
  if (!Array.isArray(ids)) return [];
  const keep = Math.max(1, ids.length - most, ids.findLastIndex((id) => MAY_BE_ID.test(id)) + 1);
  command.setOptionValueWithSource("after", ids.slice(0, keep), "cli");
  return ids.slice(keep);
}

export async function postAsk(
  context: Context,
  content: Pick<Input<"ask_post">, "kind" | "payload" | "deadline">,
  { priority, after, on, notBefore, target }: Ordering,
): Promise<void> {
  const { client, repo } = await context.inRepo();
  const payload = notBefore ? { ...content.payload, not_before: notBefore } : content.payload;
  const ask = await client.call("ask_post", {
    repo,
    lane: context.lane,
    ...content,
    payload,
    priority,
    depends_on: after,
    on,
    target,
  });
  context.output.result(ask, () => [
    ["Posted ", bold(ask.id), `: ${headline(subjectOf(ask.payload))}`],
    ...waitingLines(ask),
  ]);
  const { description } = ask.payload;
  if (typeof description === "string") await warnOfKeys(context.output, [{ id: ask.id, description }]);
}
