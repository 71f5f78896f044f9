import { REMOTE } from "../../checkout/checkout.ts";
import { changesetRef } from "../../protocol/names.ts";
import type { Ask } from "../../protocol/nouns/ask.ts";
import type { Task } from "../../protocol/nouns/task.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { attentionText, costText, failedDependencyOf, openQuestion, subjectOf } from "../../protocol/words/ask.ts";
import { pullRequestText } from "../../protocol/words/pull-request.ts";
import { bold, dim, fields, headline, indented, listing, red, shortCommit, type Text } from "../../terminal/text.ts";
import { boardAskLines } from "./board-asks.ts";
import { fastPathText } from "./changeset.ts";
import { relativeTime, stateText } from "./state.ts";

/** Cancelling a task denies its Ask, but "denied" would read as a verdict on the work. */
function askStateText({ state, answer }: Ask): Text {
  return stateText(state === "denied" && answer?.payload.cancelled === true ? "cancelled" : state);
}

/** Submitting a change or splitting a task completes its Ask, but in a list "completed" would read as landed. */
function listedStateText(ask: Ask): Text {
  if (ask.changeset_state && ask.changeset_state !== "merged") return stateText(ask.changeset_state);
  return ask.task && ask.state === "completed" && ask.answer?.payload.parts ? stateText("split") : askStateText(ask);
}

export function askTable(asks: readonly Ask[], empty: string): Text[] {
  const rows = asks.map((ask) => [
    ask.id,
    ask.kind,
    listedStateText(ask),
    ask.lane,
    [headline(subjectOf(ask.payload)), dim(ask.claim ? ` (${ask.claim.holder})` : "")],
  ]);
  return listing(["ID", "KIND", "STATE", "LANE", "SUBJECT"], rows, empty);
}

export function waitingLines(ask: Ask): Text[] {
  return ask.waiting_for.map(
    ({ ask: id, reason }) => `Blocked: ${id && !reason.includes(id) ? `${id}: ` : ""}${reason}`,
  );
}

/** Says where the work on a task that has just been claimed starts. */
export function startLines({ target, claim }: Ask): Text[] {
  if (!claim?.on) return [`It lands on ${target}.`];
  const { changeset, loose } = claim.on;
  return [
    `It lands on ${target}, after ${changeset}${loose ? ", which changes the same file" : ""}. Start from that:`,
    dim(`  git fetch ${REMOTE} ${changesetRef(changeset)} && git switch --detach FETCH_HEAD`),
  ];
}

export function replyCommand(task: Task): string {
  return `zz ask retry ${task.id} --note "YOUR REPLY"`;
}

function attentionLines(task: Task, newest: Ask): Text[] {
  if (!task.attention) return [];
  if (openQuestion(task)) return ["", [red("It needs your reply: "), replyCommand(task)]];
  const culprit = failedDependencyOf(task, newest);
  const ways = culprit
    ? [`Offer that again: zz ask retry ${culprit}`, `Go on without it: zz ask cancel ${culprit} --unblock`]
    : [`Offer it again: zz ask retry ${task.id}`];
  return ["", [red("Needs attention: "), attentionText(task.attention)], ...ways];
}

function taskLines(task: Task, newest: Ask): Text[] {
  const feedback = task.feedback.flatMap(({ kind, from, at, text }) => [
    "",
    dim(`${kind} by ${from}, ${relativeTime(at)}`),
    ...indented(text),
  ]);
  return [...feedback, ...attentionLines(task, newest)];
}

/** `newest` is the newest Ask of the task, or the Ask itself. */
export function askDetails(ask: Ask, task: Task | undefined, newest: Output<"ask_get">): Text[] {
  const { answer } = ask;
  const { claim, run } = newest;
  const lease = claim?.expires_at ? `; its lease ends ${relativeTime(claim.expires_at)}` : "";
  const conflicts = ask.payload.conflicts as { path: string }[] | undefined;
  return [
    [bold(ask.id), `  ${ask.kind}  `, askStateText(ask)],
    ...fields({
      From: `${ask.from}, ${relativeTime(ask.at)}`,
      Lane: ask.lane,
      Target: task?.target ?? ask.target,
      Priority: ask.priority === 0 ? null : String(ask.priority),
      After: (task ?? ask).depends_on.join(", "),
      "Built on": claim?.on?.changeset ?? task?.on,
      Deadline: ask.deadline,
      Holder: claim && `${claim.holder}, claimed ${relativeTime(claim.at)}${lease}`,
      Folder: run?.folder,
      "Last output": run && [relativeTime(run.last_output_at), dim(`  zz ask log ${ask.id} --follow`)],
      Answer:
        answer &&
        `${answer.payload.cancelled === true ? "cancelled" : answer.action} by ${answer.from}  ${headline(subjectOf(answer.payload))}`.trim(),
      Task: task && [
        `${task.id}  `,
        stateText(task.cancelled ? "cancelled" : task.state),
        task.ask === ask.id ? "" : `, now at ${task.ask}`,
      ],
      Attempts: task?.attempts ? String(task.attempts) : null,
      Cost: task && costText(task.cost),
      Draft: task?.draft && [task.draft, dim(`  zz review ${task.draft}`)],
      Cancelled: task?.cancelled && headline(task.cancelled.reason),
      Changeset: task?.changeset ?? (ask.payload.changeset as string | undefined),
      "Pull request": task?.pull_request && pullRequestText(task.pull_request),
      "Fast path": fastPathText(ask.fast_path),
      Conflicts: ask.kind === "resolve_conflict" ? conflicts?.map(({ path }) => path).join(", ") : null,
      Landed: task?.commit && shortCommit(task.commit),
    }),
    ...waitingLines(newest),
    "",
    ...(boardAskLines(ask) ?? indented(task ? task.description : subjectOf(ask.payload))),
    ...(task ? taskLines(task, newest) : []),
  ];
}
