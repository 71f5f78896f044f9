import { Command } from "commander";
import { commitOf, currentBranch } from "../../checkout/checkout.ts";
import { countCommits } from "../../checkout/sync.ts";
import { fetchCommit } from "../../checkout/transfer.ts";
import type { Client } from "../../client/client.ts";
import { branchRef, mayActAs } from "../../protocol/names.ts";
import type { Task } from "../../protocol/nouns/task.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { attentionText, failedDependencyOf, openQuestion } from "../../protocol/words/ask.ts";
import { whyReviewStays } from "../../protocol/words/pull-request.ts";
import { queueCommand, queueText, retryText } from "../../protocol/words/queue.ts";
import { unionHintText } from "../../protocol/words/union.ts";
import { bold, counted, dim, headline, red, shellWord, shortCommit, type Text, table } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { accessTo } from "../repo/git-access.ts";
import { waitingForMe } from "../review/reviewing.ts";
import { type Rights, rightsOf } from "../rights.ts";
import { replyCommand } from "../views/ask.ts";
import { pendingPullRequests, pullRequestLines } from "../views/pull-request.ts";
import { restraintSections } from "../views/restraints.ts";
import { delayedText, relativeTime } from "../views/state.ts";

const RED_OUTPUT_LINES = 10;
const QUESTION_LINES = 10;

type Status = Output<"repo_status">;
type Step = [what: string, command: string];

function section(title: Text, lines: readonly Text[]): Text[] {
  return lines.length === 0 ? [] : ["", bold(title), ...lines.map((line) => ["  ", line])];
}

function taskCounts({ tasks: { open, in_flight, ...rest }, gathered }: Status): string {
  const parts = Object.entries({ open, in_flight: in_flight - gathered, gathered, ...rest })
    .filter(([, amount]) => amount > 0)
    .map(([state, amount]) => `${amount} ${state.replace("needs_", "needing ").replace("_", " ")}`);
  return parts.length === 0 ? "No tasks yet." : `Tasks: ${parts.join(", ")}.`;
}

/** What the caller may do about a task that needs attention. */
async function nextStepsFor(client: Client, repo: string, task: Task, rights: Rights): Promise<Step[]> {
  const mayManage = async ({ from, lane }: Pick<Task, "from" | "lane">): Promise<boolean> =>
    (!!rights.agent && mayActAs(rights.agent, from)) || rights.isAmong("coordinators", lane);
  const mine = await mayManage(task);
  if (openQuestion(task)) return mine ? [["Reply:", replyCommand(task)]] : [];
  const drop: Step[] = mine ? [["Drop this task:", `zz ask cancel ${task.id}`]] : [];
  const culprit = failedDependencyOf(task, await client.call("ask_get", { repo, ask: task.ask }));
  if (!culprit) return mine ? [["Offer it again:", `zz ask retry ${task.id}`], ...drop] : [];
  if (!(await mayManage(await client.call("ask_get", { repo, ask: culprit })))) return drop;
  return [
    ["Offer that again:", `zz ask retry ${culprit}`],
    ["Go on without it:", `zz ask cancel ${culprit} --unblock`],
    ...drop,
  ];
}

async function attentionLines(
  client: Client,
  { slug, needs_attention, stranded, tasks }: Status,
  rights: Rights,
): Promise<Text[]> {
  const lines: Text[] = [];
  for (const task of needs_attention) {
    const question = openQuestion(task);
    const why = question
      ? `${question.from} asks: ${question.text}`
      : attentionText(task.attention ?? "").split("\n", 1)[0];
    const whyLines = (why ?? "").trimEnd().split(/\r?\n/);
    lines.push(
      `${task.id}  ${headline(task.description)}`,
      ...whyLines.slice(0, QUESTION_LINES).map((line) => `  ${line}`),
    );
    if (whyLines.length > QUESTION_LINES) lines.push(dim(`  The rest: zz ask show ${task.id}`));
    lines.push(
      ...table((await nextStepsFor(client, slug, task, rights)).map(([what, command]) => [`  ${what}`, dim(command)])),
    );
  }
  const unseen = tasks.needs_attention - needs_attention.length;
  if (unseen > 0) lines.push(`and ${unseen} more`);
  for (const { id, title, reason, command } of stranded)
    lines.push(`${id}  ${headline(title)}`, [`  ${reason} `, dim(command)]);
  return lines;
}

function redHeadLines({ queue }: Status): Text[] {
  const { red_head } = queue;
  if (!red_head) return [];
  const { target, check, reason, commit, output } = red_head;
  const ending = output.trimEnd().split("\n").slice(-RED_OUTPUT_LINES);
  return [
    `The check ${check} ${reason} at ${shortCommit(commit)} on ${target}. A change that needs this check lands only if it fixes that: post a task for one, or push it.`,
    retryText(queue),
    ...ending.map((line) => dim(`  ${line}`)),
  ];
}

async function mirrorLines(client: Client, repo: string): Promise<Text[]> {
  const mirror = await client.call("mirror_get", { repo }).catch((error: unknown) => {
    // There is no mirror, or the caller may not see it.
    if (error instanceof Refusal && error.kind !== "unavailable" && error.kind !== "broken") return undefined;
    throw error;
  });
  const { conflict, failure } = mirror ?? {};
  const stays = mirror?.pull_requests && whyReviewStays(await client.call("policy_get", { repo }), mirror);
  const lines: Text[] = stays ? [stays] : [];
  if (conflict)
    lines.push([
      `It is halted by a conflict with upstream, until ${conflict} lands.`,
      dim(`  zz ask show ${conflict}`),
    ]);
  if (failure)
    lines.push(`Its last sync failed ${relativeTime(failure.at)}: ${headline(failure.message)}`, dim(failure.hint));
  return lines;
}

async function reviewSteps(context: Context, now: Status, rights: Rights): Promise<Step[]> {
  const held = now.restraints.held_reviews;
  const reviews = now.reviews - held;
  const steps: Step[] = held > 0 ? [[`${counted(held, "change")} held in review`, ""]] : [];
  if (reviews === 0) return steps;
  const mine = rights.has("maintainer") ? reviews : (await waitingForMe(context)).length;
  if (mine > 0) steps.push([`${counted(mine, "change")} to review`, "zz review"]);
  if (reviews > mine) steps.push([`${counted(reviews - mine, "change")} waiting for someone else's review`, ""]);
  return steps;
}

function workSteps({ reviews, queue, ready, delayed, tasks, restraints }: Status, rights: Rights): Step[] {
  const steps: Step[] = [];
  const contributes = rights.has("contributor");
  const held = restraints.held_changes;
  const free = { ...queue, waiting: queue.waiting - held };
  if (free.waiting > 0) steps.push([queueText(free), rights.has("maintainer") ? queueCommand(queue) : ""]);
  if (held > 0) steps.push([queueText({ ...queue, waiting: held, waits_for: "resume", runs: [] }), ""]);
  if (ready > 0) steps.push([`${counted(ready, "task")} ready for a worker`, contributes ? "zz work --agent CMD" : ""]);
  if (delayed) steps.push([delayedText(delayed), "zz ask list --state blocked"]);
  if (contributes && steps.length + reviews + tasks.open + tasks.in_flight + tasks.needs_attention === 0)
    steps.push(["Nothing to do: post a task", 'zz repo ask "TEXT"']);
  return steps;
}

/** Compares the checkout's default branch with zz's. It may fetch objects, but moves no ref. */
async function checkoutSteps(context: Context, now: Status, rights: Rights): Promise<Step[]> {
  const { slug, head, default_branch } = now;
  if ((await context.settings()).slug !== slug) return [];
  const checkout = await context.checkout();
  const own = await commitOf(checkout, branchRef(default_branch));
  if (own === (head ?? undefined)) return [];
  const isOnBranch = (await currentBranch(checkout)) === default_branch;
  const onBranch = (command: string): string =>
    isOnBranch ? command : `git switch ${shellWord(default_branch)} && ${command}`;
  if (own && head) {
    const access = await accessTo(context, await (await context.client()).call("repo_get", { repo: slug }), "read");
    await fetchCommit(checkout, access, branchRef(default_branch), head);
  }
  const ahead = own ? await countCommits(checkout, head ? `${head}..${own}` : own) : 0;
  const isBehind = !!head && (!own || (await countCommits(checkout, `${own}..${head}`)) > 0);
  const steps: Step[] = [];
  if (isBehind)
    steps.push(["zz has commits that this checkout lacks", own && ahead === 0 ? "zz sync" : onBranch("zz sync")]);
  // Until it has caught up, a checkout can't tell which of its commits have landed under new ids.
  const propose = rights.hasSomewhere("contributor") && !isBehind ? onBranch("zz repo submit") : "";
  const command = rights.hasSomewhere("maintainer") && !now.lands_upstream ? onBranch("zz sync") : propose;
  if (ahead > 0) steps.push([`This checkout has ${counted(ahead, "commit")} that zz lacks`, command]);
  return steps;
}

async function status(context: Context): Promise<void> {
  const { client, repo } = await context.inRepo();
  const now = await client.call("repo_status", { repo });
  if (context.output.json) return context.output.result(now, () => []);
  const rights = await rightsOf(context);
  const steps = [
    ...(await reviewSteps(context, now, rights)),
    ...workSteps(now, rights),
    ...(await checkoutSteps(context, now, rights)),
  ];
  const attention = await attentionLines(client, now, rights);
  const claims = now.claims.map(({ ask, holder, since, title }) => [ask, holder, relativeTime(since), headline(title)]);
  const held = now.restraints.held.map(({ changeset, title, reason }) => [changeset, headline(title), dim(reason)]);
  context.output.print([
    [bold(now.slug), `  ${now.default_branch} `, now.head ? `at ${shortCommit(now.head)}` : "has no commits yet"],
    taskCounts(now),
    ...section(red("The head is red"), redHeadLines(now)),
    ...section(red("The mirror is out of step"), await mirrorLines(client, repo)),
    ...restraintSections(now.restraints, rights).flatMap(([title, lines]) => section(red(title), lines)),
    ...section("Held changes", table(held)),
    ...section("A file that keeps conflicting", now.union_hints.map(unionHintText)),
    ...section("In progress", table(claims)),
    ...section("Pull requests", pullRequestLines(await pendingPullRequests(client, repo))),
    ...section(red("Needs attention"), attention),
    ...section("Next", table(steps.map(([what, command]) => [what, dim(command)]))),
  ]);
}

export function statusCommand(): Command {
  return new Command("status")
    .description("Say where things stand, and what needs attention")
    .action(withContext(status));
}
