import { Argument, Command } from "commander";
import type { Action, AskKind, AskState, Payload } from "../../protocol/nouns/ask.ts";
import type { Task } from "../../protocol/nouns/task.ts";
import { conflict, Refusal } from "../../protocol/refusal.ts";
import { subjectOf } from "../../protocol/words/ask.ts";
import { bold, dim, headline, indented } from "../../terminal/text.ts";
import { parseDuration, parseJsonObject, parseTime } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { collect, type PageOptions, paged, showList } from "../paging.ts";
import { type Ordering, postAsk, withOrdering } from "../posting.ts";
import { askDetails, askTable, startLines, waitingLines } from "../views/ask.ts";
import { findingsLines } from "../views/findings.ts";
import { stateText } from "../views/state.ts";
import { askDecomposeCommand } from "./ask-decompose.ts";
import { askCancelCommand, askEditCommand } from "./ask-edit.ts";
import { askFindCommand } from "./ask-find.ts";
import { askLogCommand } from "./ask-log.ts";
import { askRequestCommand } from "./ask-request.ts";

const ID = "the Ask's id, or any unique start of it";

async function list(
  context: Context,
  options: PageOptions & { kind?: AskKind; state?: AskState; open?: boolean },
): Promise<void> {
  const { client, repo } = await context.inRepo();
  const { kind, state, open } = options;
  const filtered = kind ?? state ?? open ?? context.lane;
  await showList(
    context.output,
    options,
    (paging) => client.call("ask_list", { repo, lane: context.lane, kind, state, unanswered: open, ...paging }),
    (asks) => askTable(asks, filtered ? "No Asks match." : 'No Asks yet. Post a task with `zz repo ask "TEXT"`.'),
  );
}

async function show(context: Context, given: string, options: { brief?: boolean }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const changeset = given.startsWith("cs-")
    ? await client.call("changeset_get", { repo, changeset: given })
    : undefined;
  const id = changeset?.review_ask || changeset?.task || given;
  if (options.brief) {
    const brief = await client.call("ask_brief", { repo, ask: id });
    return context.output.result(brief, () => [brief.text.trimEnd()]);
  }
  const ask = await client.call("ask_get", { repo, ask: id });
  const task = ask.task ? await client.call("task_get", { repo, task: ask.task }) : undefined;
  // The holder and its run are on the task's newest Ask, whichever was named.
  const newest = task && task.ask !== ask.id ? await client.call("ask_get", { repo, ask: task.ask }) : ask;
  const found = await collect(client.list("findings_list", { repo, task: ask.id }));
  context.output.result(ask, () => [...askDetails(ask, task, newest), ...findingsLines(found)]);
}

async function claim(
  context: Context,
  id: string | undefined,
  options: { kind?: AskKind[]; ttl?: number; wait?: number },
): Promise<void> {
  const { client, repo } = await context.inRepo();
  const { kind: kinds, ttl: ttl_seconds, wait: wait_seconds } = options;
  const result =
    id === undefined || id === "next"
      ? await client.call("ask_claim_next", { repo, lane: context.lane, kinds, ttl_seconds, wait_seconds })
      : await client.call("ask_claim", { repo, ask: id, ttl_seconds });
  const { ask } = result;
  context.output.result(result, () => {
    if (!ask)
      return ["Nothing is ready for you to claim.", ...("reason" in result && result.reason ? [result.reason] : [])];
    const finish = ask.kind === "changeset_review" ? "review" : "repo submit";
    return [
      ["Claimed ", bold(ask.id), ` (${ask.kind}).`],
      ...indented(subjectOf(ask.payload)),
      ...(ask.task ? startLines(ask) : []),
      dim(ask.kind === "submit_changeset" ? "Land it: zz repo merge" : `To finish: zz ${finish} ${ask.id}`),
    ];
  });
}

async function release(context: Context, id: string, options: { reason?: string; failed?: boolean }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const ask = await client.call("ask_release", { repo, ask: id, reason: options.reason, failed: options.failed });
  context.output.result(ask, () => [[`Released ${ask.id}, which is now `, stateText(ask.state), "."]]);
}

async function answer(
  context: Context,
  id: string,
  action: Action,
  options: { reason?: string; payload?: Payload },
): Promise<void> {
  const { client, repo } = await context.inRepo();
  const payload = options.reason === undefined ? options.payload : { ...options.payload, reason: options.reason };
  const ask = await client.call("ask_answer", { repo, ask: id, action, payload });
  context.output.result(ask, () => [[`Answered ${ask.id}, which is now `, stateText(ask.state), "."]]);
}

function post(
  context: Context,
  kind: AskKind,
  description: string | undefined,
  options: Ordering & { payload?: Payload; deadline?: string },
): Promise<void> {
  const payload = description === undefined ? { ...options.payload } : { ...options.payload, description };
  return postAsk(context, { kind, payload, deadline: options.deadline }, options);
}

async function retry(
  context: Context,
  id: string | undefined,
  options: { all?: boolean; note?: string },
): Promise<void> {
  if ((id === undefined) !== (options.all === true))
    throw wrongUsage("Name one task, or give --all.", "`zz status` lists the tasks that need attention.");
  const { client, repo } = await context.inRepo();
  const again = (ask: string): Promise<Task> => client.call("ask_retry", { repo, ask, note: options.note });
  const line = (task: Task): string => `Offered ${task.id} again: ${headline(task.description)}`;
  if (id !== undefined) {
    const task = await again(id);
    const now = await client.call("ask_get", { repo, ask: task.ask });
    return context.output.result(task, () =>
      now.state === "blocked" ? [`Reset ${task.id}, which is still blocked.`, ...waitingLines(now)] : [line(task)],
    );
  }
  const stuck = await collect(client.list("task_list", { repo, lane: context.lane, state: "needs_attention" }));
  const items: Task[] = [];
  const refusals: string[] = [];
  for (const task of stuck) {
    try {
      // Retrying one task can free those that wait for it.
      if ((await client.call("task_get", { repo, task: task.id })).state === "needs_attention")
        items.push(await again(task.id));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refusals.push(error.message);
    }
  }
  context.output.result({ items, next_cursor: null }, () =>
    stuck.length === 0 ? ["No task needs attention."] : items.map(line),
  );
  if (refusals.length > 0) throw conflict("not_all_retried", refusals.join("\n"), "See `zz status`.");
}

export function askCommand(): Command {
  const ask = new Command("ask").description("Read, claim and answer Asks by hand");
  paged(ask.command("list").description("List Asks, oldest first"))
    .option("--kind <kind>", "only this kind, such as work or changeset_review")
    .option("--state <state>", "only blocked, ready, claimed, held, granted, completed or denied")
    .option("--open", "only those with no Answer")
    .action(withContext(list));
  ask
    .command("show")
    .description("Show an Ask, what it waits for, and how its task has fared")
    .argument("<id>", `${ID}; a Changeset's id stands for its review`)
    .option("--brief", "print the brief that an agent would get")
    .action(withContext(show));
  ask
    .command("claim")
    .description("Claim an Ask, or the best one that is ready for you")
    .argument("[id]", `${ID} (default: next)`)
    .option("--kind <kind...>", "with no id: take only these kinds")
    .option("--wait <time>", "with no id: wait this long for one, such as 60s", parseDuration)
    .option("--ttl <time>", "let the claim end after this long (default: never)", parseDuration)
    .action(withContext(claim));
  ask
    .command("release")
    .description("Give up a claim. A coordinator can release anyone's")
    .argument("<id>", ID)
    .option("--reason <text>", "why")
    .option("--failed", "count it as one of the task's attempts")
    .action(withContext(release));
  ask
    .command("answer")
    .description("Answer an Ask. To answer a task with a change, use `zz repo submit`")
    .argument("<id>", ID)
    .addArgument(new Argument("<action>", "what the Answer does").choices(["grant", "complete", "deny"]))
    .option("--reason <text>", "why")
    .option("--payload <json>", "the Answer's payload, as a JSON object", parseJsonObject)
    .action(withContext(answer));
  withOrdering(ask.command("post").description("Post an Ask of any kind. For a task, `zz repo ask` is shorter"))
    .argument("<kind>", "such as work")
    .argument("[description]", "the payload's description")
    .option("--payload <json>", "the Ask's payload, as a JSON object", parseJsonObject)
    .option(
      "--deadline <time>",
      "grant it then unless someone objects: an RFC 3339 time, or a delay such as 2h",
      parseTime,
    )
    .action(withContext(post));
  ask
    .command("retry")
    .description("Offer a task that needs attention again, with its attempts reset")
    .argument("[id]", "the task's id, or that of any of its Asks")
    .option("--all", "every task that needs attention")
    .option("--note <text>", "a reply or advice for the next worker's brief")
    .action(withContext(retry));
  return ask
    .addCommand(askFindCommand())
    .addCommand(askEditCommand())
    .addCommand(askCancelCommand())
    .addCommand(askDecomposeCommand())
    .addCommand(askLogCommand())
    .addCommand(askRequestCommand());
}
