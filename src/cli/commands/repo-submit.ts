import { Command, Option } from "commander";
import {
  commitTree,
  editsBetween,
  filesWrittenBetween,
  messagesBetween,
  stagedTree,
  treeOf,
} from "../../checkout/change.ts";
import { filteredAmong } from "../../checkout/filters.ts";
import { checkSubmodulesPublished } from "../../checkout/submodules.ts";
import { push } from "../../checkout/transfer.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { conflict } from "../../protocol/refusal.ts";
import { bold, counted, dim, headline } from "../../terminal/text.ts";
import { parseTime } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { namedSeat, parseLetter } from "../options/seat.ts";
import { readStart, type Start } from "../repo/change-start.ts";
import { accessTo } from "../repo/git-access.ts";
import { sendLargeFiles, sendObjectsOfEdits } from "../repo/large-files.ts";
import { outcomeOf } from "../review/reviewing.ts";
import { rightsOf } from "../rights.ts";
import { failureLines } from "../views/changeset.ts";

interface SubmitOptions {
  seat?: string;
  message?: string;
  deadline?: string;
  target?: string;
  stack?: boolean;
}

/** What the checkout has that zz lacks. */
interface Change extends Start {
  baseTree: string;
  tree: string;
  /** The changed paths that the user's git has put through a filter. */
  filtered: string[];
}

async function readChange(start: Start): Promise<Change> {
  const { checkout, base } = start;
  const [baseTree, tree] = await Promise.all([treeOf(checkout, base), stagedTree(checkout)]);
  if (tree === baseTree) {
    throw conflict(
      "nothing_to_submit",
      "This checkout has no commit or staged change that zz lacks.",
      "Stage your change with `git add`, or commit it, then submit again.",
    );
  }
  await checkSubmodulesPublished(checkout, baseTree, tree);
  const filtered = await filteredAmong(checkout, await filesWrittenBetween(checkout, baseTree, tree));
  return { ...start, baseTree, tree, filtered };
}

/** The commits land as one, so their messages are joined. */
async function messageOf({ checkout, base, parents: [head] }: Change): Promise<string | undefined> {
  return head && ((await messagesBetween(checkout, base, head)).join("\n\n") || undefined);
}

async function submitFiles(
  context: Context,
  change: Change,
  { message: given, deadline, seat }: SubmitOptions,
): Promise<Output<"changeset_submit">> {
  const message = given ?? (await messageOf(change));
  if (message === undefined)
    throw wrongUsage("Staged changes need a message.", 'Give one: zz repo submit -m "What this changes"');
  const { client, repo } = await context.inRepo();
  const { checkout, baseTree, tree, filtered } = change;
  const files = await editsBetween(checkout, baseTree, tree);
  await sendObjectsOfEdits(context, checkout, files, undefined);
  return client.call("changeset_submit", {
    repo,
    lane: context.lane,
    target: change.target,
    base: change.base ?? null,
    message,
    files,
    ...(filtered.length > 0 && { filtered }),
    deadline,
    seat,
  });
}

async function submitForAsk(
  context: Context,
  change: Change,
  id: string,
  { message: given, deadline, seat }: SubmitOptions,
): Promise<Output<"changeset_submit">> {
  const { checkout, base = null, target, parents, tree } = change;
  const { client, repo } = await context.inRepo();
  // After a denial or a conflict, the Ask to answer is the task's newest.
  const task = await client.call("task_get", { repo, task: id });
  const ask = task.ask;
  const message = given ?? (await messageOf(change)) ?? headline(task.description);
  const committed = parents.length === 1 && (await treeOf(checkout, parents[0])) === tree;
  const head = committed ? (parents[0] as string) : await commitTree(checkout, tree, parents, message);
  const held = (await client.call("ask_get", { repo, ask })).claim;
  const claim = held ? undefined : (await client.call("ask_claim", { repo, ask })).claim.id;
  try {
    const shard = await client.call("shard_create", { repo, ask });
    const access = await accessTo(context, shard, "write");
    await sendLargeFiles({ context, checkout, access }, { range: { tips: [head], without: [base] }, head: undefined });
    await context.output.progress("Pushing", (onProgress) =>
      push(checkout, access, [`${head}:refs/heads/submitted-${head}`], { onProgress }),
    );
    return await client.call("changeset_submit", {
      repo,
      ask,
      claim,
      base,
      target,
      message,
      shard: shard.slug,
      head,
      deadline,
      seat,
    });
  } catch (error) {
    // The first failure is the one worth reporting.
    if (claim) await client.call("ask_release", { repo, ask, claim }).catch(() => {});
    throw error;
  }
}

async function submit(context: Context, ask: string | undefined, given: SubmitOptions): Promise<void> {
  const options = { ...given, seat: namedSeat(given) };
  if (options.stack && ask !== undefined)
    throw wrongUsage(
      "--stack makes several changes, and a task takes one.",
      "Leave out the task, or post each with --on.",
    );
  const start = await readStart(context, ask, options.target);
  if (options.stack) return (await import("./repo-submit-stack.ts")).submitStack(context, start, options);
  const change = await readChange(start);
  const result = await (ask === undefined
    ? submitFiles(context, change, options)
    : submitForAsk(context, change, ask, options));
  const { client, repo } = await context.inRepo();
  const changeset = await client.call("changeset_get", { repo, changeset: result.id, analyse: false });
  const { files, state, id, lane, target, on } = changeset;
  const reviews = await (await rightsOf(context)).isAmong("maintainers", lane, changeset.write_set);
  const waits = reviews ? `It waits for review: zz review ${id}` : "It waits for a maintainer's review.";
  const next = state === "in_review" ? dim(waits) : await outcomeOf(context, id);
  context.output.result(result, () => [
    ["Submitted ", bold(id), `, which changes ${counted(files.length, "file")}.`],
    `It is for ${target}${on ? `, and stands on ${on}` : ""}.`,
    next,
    dim("Once it has landed, catch up with: zz sync"),
    ...failureLines(changeset),
  ]);
}

export function repoSubmitCommand(): Command {
  return new Command("submit")
    .summary("Propose this checkout's commits and staged changes")
    .description(
      "Propose this checkout's commits since its target's head, with its staged changes, as one Changeset. " +
        "Your index, branch and files stay as they are.",
    )
    .argument("[ask]", "the task or conflict that it answers, which is claimed for you if it is free")
    .option("-m, --message <text>", "the message to land with (default: your commits', else the task's first line)")
    .option(
      "--deadline <time>",
      "count as your approval then, unless someone objects: a time, or a delay such as 2h",
      parseTime,
    )
    .option("--target <branch>", "the branch to land on (default: the target that this checkout came from)")
    .addOption(
      new Option("--stack", "send each commit as a change of its own; run it again to revise them").conflicts(
        "message",
      ),
    )
    .option("--seat <letter>", "your seat on the board, if others share your identity (default: $ZZ_SEAT)", parseLetter)
    .action(withContext(submit));
}
