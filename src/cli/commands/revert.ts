import { Command } from "commander";
import { some } from "../../protocol/text.ts";
import { bold, dim, shortCommit, type Text, yellow } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { approveIfAble, landedIdOf } from "../repo/landed-work.ts";
import { outcomeOf, withChecksAfter } from "../review/reviewing.ts";

interface Options {
  retry?: boolean;
  reason?: string;
  target?: string;
  approve: boolean;
}

async function revert(context: Context, given: string, { retry, reason, target, ...options }: Options): Promise<void> {
  const { client, repo } = await context.inRepo();
  const id = await landedIdOf(context, given);
  const made = await client.call("revert", { repo, id, target, retry, reason });
  const lines: Text[] = [["Proposed ", bold(made.id), `, which reverts ${shortCommit(made.commit)}.`]];
  if (made.kept_for.length > 0) lines.push(`It keeps what ${some(made.kept_for)} also did.`);
  const isApproved = options.approve && (await approveIfAble(context, made.review_ask));
  if (isApproved) lines.push(await outcomeOf(context, made.id));
  else lines.push(["It waits for review. ", dim(`zz review ${made.id}`)]);
  if (!isApproved && made.conflicts.length > 0)
    lines.push(yellow(`It conflicts in ${some(made.conflicts)}, so once approved it goes to a worker to resolve.`));
  if (retry) lines.push("The task is offered again with the revert's landing.");
  context.output.result(made, () => lines);
}

export function revertCommand(): Command {
  return new Command("revert")
    .description("Undo one landed Changeset, task or commit. The revert has your approval, if that counts")
    .argument("<id>", "a Changeset, a task, or a commit, which may be a revision such as HEAD~1")
    .option("--retry", "offer its task again once the revert has landed")
    .option("--reason <text>", "why, for the commit's message and the task's next brief")
    .option("--target <branch>", "take it off this branch (default: the one that it landed on)")
    .option("--no-approve", "leave the revert in review")
    .action(
      withContext((context, id: string, options: Options) =>
        withChecksAfter(context, () => revert(context, id, options)),
      ),
    );
}
