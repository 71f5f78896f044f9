import { Command } from "commander";
import type { Output } from "../../protocol/operations/registry.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { some } from "../../protocol/text.ts";
import { shortCommit } from "../../protocol/words/plain.ts";
import type { Text } from "../../terminal/text.ts";
import { bold, dim, pathText, yellow } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { approveIfAble, landedIdOf } from "../repo/landed-work.ts";
import { outcomeOf, withChecksAfter } from "../review/reviewing.ts";

interface Options {
  to: string;
  stack?: boolean;
  approve: boolean;
}

type Made = Output<"backport">;

/** A landed Changeset and those that it stood on, lowest first. */
async function stackUpTo(context: Context, given: string): Promise<string[]> {
  const { client, repo } = await context.inRepo();
  const { id, stack } = await client.call("changeset_get", { repo, changeset: given, analyse: false });
  return [
    ...stack
      .slice(
        0,
        Math.max(
          stack.findIndex((piece) => piece.id === id),
          0,
        ),
      )
      .map((piece) => piece.id),
    id,
  ];
}

async function lineFor(context: Context, made: Made, { approve }: Options): Promise<Text> {
  if (made.conflicts.length > 0)
    return [
      yellow("It conflicts"),
      ` in ${some(made.conflicts.map(pathText))}, so it goes to a worker as ${made.task}.`,
    ];
  if (approve && (await approveIfAble(context, made.review_ask))) return outcomeOf(context, made.id);
  return ["It waits for review. ", dim(`zz review ${made.id}`)];
}

async function backport(context: Context, given: string[], options: Options): Promise<void> {
  const { client, repo } = await context.inRepo();
  const { to, stack } = options;
  const ids: string[] = [];
  for (const each of given) ids.push(...(stack ? await stackUpTo(context, each) : [await landedIdOf(context, each)]));
  const items: Made[] = [];
  for (const id of new Set(ids)) {
    // Of several, one that is there already is no reason to stop, and so the command can be run again after a failure.
    const made = await client.call("backport", { repo, id, to, on: items.at(-1)?.id }).catch((error: unknown) => {
      const isDone = error instanceof Refusal && ["already_there", "already_backported"].includes(error.code);
      if (!isDone || ids.length === 1) throw error;
      context.output.print([error.message]);
    });
    if (!made) continue;
    items.push(made);
    const heading: Text = ["Proposed ", bold(made.id), `, which brings ${shortCommit(made.commit)} to ${to}. `];
    context.output.print([[heading, await lineFor(context, made, options)]]);
  }
  context.output.result(ids.length === 1 ? items[0] : { items, next_cursor: null }, () => []);
}

export function backportCommand(): Command {
  return new Command("backport")
    .summary("Make a landed change on another target too")
    .description(
      "Make a landed change on another target too. It has your approval, if that counts, and becomes a task if it " +
        "conflicts. Several changes become a stack, in the order given.",
    )
    .argument("<id...>", "a Changeset, a task, or a commit, which may be a revision such as HEAD~1")
    .requiredOption("--to <branch>", "the target")
    .option("--stack", "also the changes that this Changeset or task stood on")
    .option("--no-approve", "leave the backport in review")
    .action(
      withContext((context, ids: string[], options: Options) =>
        withChecksAfter(context, () => backport(context, ids, options)),
      ),
    );
}
