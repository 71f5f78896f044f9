import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Command } from "commander";
import type { Ask } from "../../protocol/nouns/ask.ts";
import { isLive } from "../../protocol/nouns/changeset.ts";
import type { Task } from "../../protocol/nouns/task.ts";
import type { Input } from "../../protocol/operations/registry.ts";
import { conflict } from "../../protocol/refusal.ts";
import { subjectOf } from "../../protocol/words/ask.ts";
import { counted, dim, headline, type Text } from "../../terminal/text.ts";
import { readText } from "../../text-files/read.ts";
import { parseInteger, parseTime } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { withExtraLine, wrongUsage } from "../failure.ts";
import { warnOfKeys } from "../key-warning.ts";
import { collect } from "../paging.ts";
import { privateFolder, runUserProgram, userEditor } from "../user-programs.ts";
import { waitingLines } from "../views/ask.ts";

const ID = "the task's id, or that of any of its Asks";

type Changes = Omit<Input<"ask_edit">, "repo" | "ask">;

interface EditOptions {
  priority?: number;
  after?: string[] | false;
  notBefore?: string;
  target?: string;
}

/** Describes how an edit affects work that has begun. `held` is the task's Ask before the edit. */
async function consequences(context: Context, held: Ask, now: Ask, task: Task, reworded: boolean): Promise<Text[]> {
  if (now.claim?.recalled) return [`The run of ${now.claim.holder} is being ended. The next goes on from its draft.`];
  if (held.claim && !now.claim && !now.answer) return [`The claim of ${held.claim.holder} was released.`];
  if (!task.changeset || !reworded) return [];
  const { client, repo } = await context.inRepo();
  const changeset = await client.call("changeset_get", { repo, changeset: task.changeset, analyse: false });
  if (!isLive(changeset)) return [];
  const stale = `${changeset.id} was made for the old text, and is already`;
  return changeset.state === "in_review"
    ? [`${stale} in review. To send it back: zz review ${changeset.id} --revise TEXT`]
    : [`${stale} approved. To keep it from landing: zz ask cancel ${task.id}`];
}

async function applyEdit(context: Context, id: string, changes: Changes): Promise<void> {
  const { client, repo } = await context.inRepo();
  const before = await client.call("task_get", { repo, task: id });
  const held = await client.call("ask_get", { repo, ask: before.ask });
  const task = await client.call("ask_edit", { repo, ask: id, ...changes });
  const now = await client.call("ask_get", { repo, ask: task.ask });
  const effects = await consequences(context, held, now, task, task.description !== before.description);
  context.output.result(task, () => [
    `Edited ${task.id}: ${headline(task.description)}`,
    ...effects,
    ...(task.attention ? [`It still needs attention: zz ask show ${task.id}`] : waitingLines(now)),
  ]);
  if (changes.description !== undefined) await warnOfKeys(context.output, [task]);
}

async function editInEditor(context: Context, id: string): Promise<void> {
  if (!context.output.interactive)
    throw wrongUsage(
      "Nothing to change was given.",
      "Give new text, --priority, --after, --no-after, --not-before or --target.",
    );
  const { client, repo } = await context.inRepo();
  const task = await client.call("task_get", { repo, task: id });
  const folder = await privateFolder("task");
  const file = join(folder, `${task.id}.md`);
  await writeFile(file, `${task.description.trimEnd()}\n`);
  try {
    if ((await runUserProgram(userEditor() ?? "vi", { args: [file] })) !== 0)
      throw conflict("editor_failed", `The editor failed, so ${task.id} is as it was.`, "Check $VISUAL and $EDITOR.");
    const description = (await readText(file)).trimEnd();
    if (description === "" || description === task.description.trimEnd())
      context.output.print([`${task.id} is as it was.`]);
    else await applyEdit(context, task.id, { description, was: { description: task.description } });
  } catch (error) {
    throw withExtraLine(error, `Your text is kept in ${file}`);
  }
  await rm(folder, { recursive: true, force: true });
}

async function edit(context: Context, id: string, text: string | undefined, options: EditOptions): Promise<void> {
  const changes: Changes = {
    description: text === "-" ? (await readText("-")).trimEnd() : text,
    priority: options.priority,
    depends_on: options.after === false ? [] : options.after,
    not_before: options.notBefore === "none" ? null : options.notBefore,
    target: options.target,
  };
  const given = Object.values(changes).some((value) => value !== undefined);
  return given ? applyEdit(context, id, changes) : editInEditor(context, id);
}

function dependentLines(task: Task, dependents: readonly Ask[]): Text[] {
  if (dependents.length === 0) return [];
  const rows = dependents.map((ask) => `  ${ask.task ?? ask.id}  ${headline(subjectOf(ask.payload))}`);
  const tasks = counted(dependents.length, "task");
  if (task.cancelled?.unblock) return [`Freed ${tasks} that waited for it:`, ...rows];
  return [
    `That leaves ${tasks} waiting for it:`,
    ...rows,
    dim(`To go on without it: zz ask cancel ${task.id} --unblock`),
  ];
}

async function cancel(context: Context, id: string, options: { unblock?: boolean; reason?: string }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const before = await client.call("task_get", { repo, task: id });
  const blocked = await collect(client.list("ask_list", { repo, state: "blocked" }));
  const dependents = blocked.filter(({ waiting_for }) => waiting_for.some(({ ask }) => ask === before.id));
  // Cancelling again only to free the dependents keeps the original reason.
  const reason = options.reason ?? before.cancelled?.reason;
  const task = await client.call("ask_cancel", { repo, ask: id, reason, unblock: options.unblock });
  const ended = before.holder
    ? `The work of ${before.holder} on it is being ended.`
    : before.parts
      ? "Its unfinished parts are cancelled too."
      : `${before.changeset} will not land.`;
  context.output.result(task, () => [
    `Cancelled ${task.id}: ${headline(task.description)}`,
    ...(before.state === "in_flight" ? [ended] : []),
    ...dependentLines(task, dependents),
  ]);
}

export function askEditCommand(): Command {
  return new Command("edit")
    .summary("Change a task's text, priority, dependencies or target")
    .description(
      "Change a task, which keeps its id. New text, or something new to wait for, ends a run that is under way and " +
        "keeps its draft. With nothing given, it opens the text in $VISUAL or $EDITOR.",
    )
    .argument("<id>", ID)
    .argument("[text]", "the new text, or - to read that from standard input")
    .option("--priority <n>", "higher goes first", parseInteger)
    .option("--after <id...>", "wait for these Asks, in place of those it waits for now")
    .option("--no-after", "wait for no Ask")
    .option("--target <branch>", "the branch to land on")
    .option("--not-before <time>", "an RFC 3339 time, a delay such as 2h, or none", (value: string) =>
      value === "none" ? value : parseTime(value),
    )
    .action(withContext(edit));
}

export function askCancelCommand(): Command {
  return new Command("cancel")
    .description("Close a task that has not landed. A run is ended, and its draft is kept")
    .argument("<id>", ID)
    .option("--unblock", "let the tasks that wait for it go ahead without it")
    .option("--reason <text>", "why")
    .action(withContext(cancel));
}
