import { Command, InvalidArgumentError, Option } from "commander";
import type { Ask } from "../../protocol/nouns/ask.ts";
import { conflict, Refusal } from "../../protocol/refusal.ts";
import { knownFailures } from "../../protocol/rules/known-failures.ts";
import { knownFailureLine } from "../../protocol/words/checks.ts";
import { leftoverLines } from "../../protocol/words/incidents.ts";
import { taskEditLine } from "../../protocol/words/review.ts";
import { outOfScopeLines } from "../../protocol/words/scope.ts";
import { counted, dim, table, yellow } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { fix } from "../review/fixing.ts";
import { reviewInteractively } from "../review/interactive.ts";
import {
  type Comments,
  changesetLines,
  decide,
  fixedLine,
  openPullRequests,
  outcomeOf,
  type Verdict,
  waitingForMe,
  withChecksAfter,
} from "../review/reviewing.ts";
import { rightsOf } from "../rights.ts";
import { failureLines, revertLines, type ScopedChangeset, taskEditLines } from "../views/changeset.ts";
import { pendingPullRequests, pullRequestLines } from "../views/pull-request.ts";

const NOTHING_WAITS = "Nothing waits for your review.";

interface ReviewOptions {
  approve?: boolean;
  deny?: string;
  followUp?: boolean;
  all?: boolean;
  revise?: string;
  comment?: Comments;
  edit?: boolean;
  full?: boolean;
}

/** The first `:LINE=` ends the path, so that a path may hold colons, and a text anything. */
function addComment(value: string, earlier: Comments = []): Comments {
  const [, path, line, text] = /^(.+?):([1-9]\d{0,8})=(.+)$/s.exec(value) ?? [];
  if (!path || !text) throw new InvalidArgumentError("It must be PATH:LINE=TEXT, such as 'src/a.ts:12=Rename this'.");
  return [...earlier, { path, line: Number(line), text }];
}

function verdictOf(
  id: string | undefined,
  { approve, deny, followUp = false, all, revise, comment, edit }: ReviewOptions,
): Verdict | undefined {
  if (followUp && deny === undefined)
    throw wrongUsage("--follow-up goes with --deny.", 'For example: zz review ID --deny "Add a test" --follow-up');
  if (comment && revise === undefined)
    throw wrongUsage(
      "--comment goes with --revise.",
      'For example: zz review ID --revise "Nearly" --comment "a.ts:3=Typo"',
    );
  if (id === undefined && (edit || revise !== undefined))
    throw wrongUsage(`Say which change to ${edit ? "edit" : "revise"}.`, "`zz review` shows what waits.");
  if (all && (!approve || id !== undefined))
    throw wrongUsage(
      "--all goes with --approve, and with no id.",
      "To approve all that waits: zz review --approve --all",
    );
  if (id === undefined && !all && (approve || deny !== undefined)) {
    const hint = `\`zz review\` shows what waits.${approve ? " To approve it all: zz review --approve --all" : ""}`;
    throw wrongUsage(`Say which change to ${approve ? "approve" : "deny"}.`, hint);
  }
  if (revise !== undefined) return { action: "revise", text: revise, comments: comment ?? [] };
  if (deny !== undefined) return { action: "deny", reason: deny, followUp };
  return approve ? { action: "grant" } : undefined;
}

async function printWithCommands(context: Context, changeset: ScopedChangeset, full: boolean): Promise<void> {
  await context.output.page(await changesetLines(context, changeset, full));
  if (changeset.state !== "in_review") return;
  const commands = table([
    [dim("Approve:"), `zz review ${changeset.id} --approve`],
    [dim("Revise:"), `zz review ${changeset.id} --revise TEXT`],
    [dim("Edit:"), `zz review ${changeset.id} --edit`],
    [dim("Send back:"), `zz review ${changeset.id} --deny REASON --follow-up`],
    [dim("Deny:"), `zz review ${changeset.id} --deny REASON`],
  ]);
  context.output.print([...commands, ""]);
}

async function approveAll(context: Context, waiting: readonly ScopedChangeset[]): Promise<void> {
  const items: Ask[] = [];
  const refusals: string[] = [];
  const skipped: { changeset: string; reason: string }[] = [];
  for (const changeset of waiting) {
    const [failure] = knownFailures(changeset);
    const { id, task_edited } = changeset;
    const reason = failure
      ? knownFailureLine(failure)
      : [
          ...(task_edited ? [taskEditLine(id, task_edited)] : []),
          ...outOfScopeLines(changeset),
          ...leftoverLines(changeset),
        ].join(" ");
    if (reason) {
      skipped.push({ changeset: id, reason });
      context.output.print([[yellow("Skipped"), ` ${id}. ${reason} `, dim(`To decide: zz review ${id}`)]]);
      continue;
    }
    try {
      const { review, line } = await decide(context, changeset, { action: "grant" }, { syncsLater: true });
      items.push(review);
      context.output.print([line]);
    } catch (error) {
      if (!(error instanceof Refusal) || error.kind === "unavailable") throw error;
      refusals.push(`${changeset.id}: ${error.message}`);
    }
  }
  const { client, repo } = await context.inRepo();
  if (items.length > 0 && (await client.call("repo_get", { repo })).lands_upstream) {
    await openPullRequests(context);
    context.output.print(pullRequestLines(await pendingPullRequests(client, repo)));
  }
  context.output.result({ items, skipped, next_cursor: null }, () => (waiting.length === 0 ? [NOTHING_WAITS] : []));
  if (refusals.length > 0) throw conflict("not_all_approved", refusals.join("\n"), "`zz review` shows what is left.");
}

async function editOne(context: Context, id: string, approve: boolean): Promise<void> {
  const { output } = context;
  const { client, repo } = await context.inRepo();
  const changeset = await client.call("changeset_get", { repo, changeset: id, analyse: false });
  output.print(failureLines(changeset));
  const fixed = await fix(context, changeset);
  // This is printed first, because the fix stays submitted even if the approval is refused.
  output.print([fixedLine(changeset, fixed)]);
  const now = fixed ?? changeset;
  if (now.state !== "in_review") output.print([await outcomeOf(context, now.id)]);
  else if (fixed && approve) output.print([(await decide(context, fixed, { action: "grant" })).line]);
  else output.print([dim(`To approve it: zz review ${now.id} --approve`)]);
  output.result(await client.call("changeset_get", { repo, changeset: now.id, analyse: output.json }), () => []);
}

async function reviewOne(context: Context, id: string, verdict: Verdict | undefined, full: boolean): Promise<void> {
  const { output } = context;
  const { client, repo } = await context.inRepo();
  const changeset = await client.call("changeset_get", { repo, changeset: id, analyse: output.json && !verdict });
  if (verdict) {
    const { review, line } = await decide(context, changeset, verdict);
    // An approval by id shows nothing else of the change, so this may be the first that the reviewer hears of a failure.
    output.result(review, () => [
      line,
      ...(verdict.action === "grant"
        ? [...revertLines(changeset), ...taskEditLines(changeset), ...failureLines(changeset)]
        : []),
    ]);
  } else if (output.json) output.result(changeset, () => []);
  else if (
    changeset.state === "in_review" &&
    !(await (await rightsOf(context)).isAmong("maintainers", changeset.lane, changeset.write_set))
  ) {
    await output.page(await changesetLines(context, changeset, full));
    output.print([`It waits for review by a maintainer of the Lane ${changeset.lane}.`]);
  } else if (output.interactive && changeset.state === "in_review")
    await reviewInteractively(context, [changeset], full);
  else await printWithCommands(context, changeset, full);
}

async function review(context: Context, id: string | undefined, options: ReviewOptions): Promise<void> {
  const verdict = verdictOf(id, options);
  const { edit, approve = false, full = false } = options;
  await withChecksAfter(context, () => {
    if (id === undefined) return reviewAll(context, options);
    return edit ? editOne(context, id, approve) : reviewOne(context, id, verdict, full);
  });
}

async function reviewAll(context: Context, options: ReviewOptions): Promise<void> {
  const { output } = context;
  const { full = false } = options;
  const items = await waitingForMe(context, { analyse: output.json && !options.all });
  if (options.all) return approveAll(context, items);
  output.result({ items, next_cursor: null }, () =>
    items.length === 0 ? [NOTHING_WAITS] : [`${counted(items.length, "change")} to review.`, ""],
  );
  if (output.interactive) await reviewInteractively(context, items, full);
  else if (!output.json) for (const changeset of items) await printWithCommands(context, changeset, full);
}

export function reviewCommand(): Command {
  return new Command("review")
    .summary("Read proposed changes, and approve or deny them")
    .description(
      "Read proposed changes, and approve or deny them. Approving lands a change, or opens its pull request. With no id, it walks through " +
        "what waits for you; without a terminal it prints that, with the commands to use.",
    )
    .argument("[id]", "a Changeset, its review or its task")
    .addOption(new Option("--approve", "approve it, and say whether it landed").conflicts("deny"))
    .option("--deny <reason>", "deny it")
    .option("--follow-up", "with --deny: have a worker try again, with the reason and this draft")
    .addOption(
      new Option("--revise <text>", "have a worker go on from this draft, which spends no attempt").conflicts([
        "approve",
        "deny",
        "edit",
      ]),
    )
    .option("--comment <path:line=text>", "with --revise: a note on one line; may be repeated", addComment)
    .addOption(
      new Option(
        "--edit",
        "fix it in $VISUAL, $EDITOR or a shell, and submit that; with --approve, approve the fix",
      ).conflicts("deny"),
    )
    .option("--full", "show the whole change, not only what changed since you last reviewed it")
    .option(
      "--all",
      "with --approve: approve all that waits for you, but for changes that are known to fail a check, leave their scope, only partly carry out a revert, or whose task was edited",
    )
    .action(withContext(review));
}
