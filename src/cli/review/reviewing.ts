import { ROOT_LANE } from "../../protocol/names.ts";
import type { Ask } from "../../protocol/nouns/ask.ts";
import type { Changeset } from "../../protocol/nouns/changeset.ts";
import type { Input, Output } from "../../protocol/operations/registry.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { notOpen } from "../../protocol/rules/review.ts";
import { everyPolicy } from "../../protocol/rules/targets.ts";
import { pullRequestSentence } from "../../protocol/words/pull-request.ts";
import { queueCommand, queueText } from "../../protocol/words/queue.ts";
import { conflictedLines } from "../../protocol/words/review.ts";
import { stillWaitsText } from "../../protocol/words/waits.ts";
import { bold, dim, green, indented, pathText, shortCommit, type Text, yellow } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import { interruptible } from "../interrupt.ts";
import { collect } from "../paging.ts";
import { drain, followQueue } from "../repo/merge-queue.ts";
import { rightsOf } from "../rights.ts";
import { changesetDetails, diffLines, type ScopedChangeset } from "../views/changeset.ts";
import { findingsLines } from "../views/findings.ts";
import { orderText } from "../views/restraints.ts";

export type Comments = NonNullable<Input<"changeset_revise">["comments"]>;

export type Verdict =
  | { action: "grant" }
  | { action: "deny"; reason: string; followUp: boolean }
  | { action: "revise"; text: string; comments: Comments };

/** The Changesets that wait for the caller's verdict, in the order in which they would land. */
export async function waitingForMe(context: Context, { analyse = false } = {}): Promise<ScopedChangeset[]> {
  const { client, repo } = await context.inRepo();
  const rights = await rightsOf(context);
  const filter = { repo, lane: context.lane, kind: "changeset_review", unanswered: true } as const;
  const reviews = (await collect(client.list("ask_list", filter)))
    .filter(({ state, claim }) => state === "ready" || claim?.holder === rights.agent)
    .sort((one, other) => other.priority - one.priority);
  const waiting: ScopedChangeset[] = [];
  for (const { id, lane, payload } of reviews) {
    if (!(await rights.isAmong("maintainers", lane, payload.files as string[]))) continue;
    const changeset = await client.call("changeset_get", { repo, changeset: id, analyse });
    if (!changeset.reviews.some(({ agent }) => agent === rights.agent)) waiting.push(changeset);
  }
  return waiting;
}

/** Returns the caller's own comments from when they sent an earlier revision back. */
async function lastRequestLines(context: Context, id: string): Promise<Text[]> {
  const { client, repo } = await context.inRepo();
  const { review_ask } = await client.call("changeset_get", { repo, changeset: id, analyse: false });
  const { answer } = await client.call("ask_get", { repo, ask: review_ask });
  if (answer?.action !== "deny" || answer.from !== (await rightsOf(context)).agent) return [];
  const { reason, follow_up, comments = [] } = answer.payload;
  const notes = (comments as Comments).map(({ path, line, text }) => `${pathText(path)}:${line}: ${text}`);
  const said = [reason, follow_up, ...notes].filter((text) => text && typeof text === "string");
  return said.length > 0 ? ["", dim(`What you asked of ${id}`), ...indented(said.join("\n"))] : [];
}

/**
 * Formats a Changeset for review. Unless `full` is set, the diff shows only what changed since the caller last reviewed
 * it.
 */
export async function changesetLines(context: Context, changeset: ScopedChangeset, full: boolean): Promise<Text[]> {
  const { client, repo } = await context.inRepo();
  const task = changeset.task ? await client.call("task_get", { repo, task: changeset.task }) : undefined;
  const since = full ? undefined : (changeset.last_seen ?? undefined);
  const pages: string[] = [];
  let conflicted: string[] = [];
  for (let offset: number | null = 0; offset !== null; ) {
    const page: Output<"changeset_diff"> = await client.call("changeset_diff", {
      repo,
      changeset: changeset.id,
      since,
      offset,
    });
    pages.push(page.diff.replace(/\n$/, ""));
    conflicted = page.conflicted ?? [];
    offset = page.next_offset;
  }
  const diff = diffLines(pages.join("\n"));
  const heading = [
    "",
    bold(`${diff.length + conflicted.length > 0 ? "What" : "Nothing has"} changed since you reviewed ${since}`),
    dim(`The whole change: zz review ${changeset.id} --full`),
    ...conflictedLines(conflicted.map(pathText), changeset.write_set.map(pathText)).map(yellow),
  ];
  const asked = changeset.last_seen ? await lastRequestLines(context, changeset.last_seen) : [];
  const found = task ? findingsLines(await collect(client.list("findings_list", { repo, task: task.id }))) : [];
  return [...changesetDetails(changeset, task), ...found, ...asked, ...(since ? heading : []), ...diff, ""];
}

export function fixedLine({ id }: Changeset, fixed: Changeset | undefined): Text {
  return fixed
    ? ["Submitted your fix as ", bold(fixed.id), `, which replaces ${id}.`]
    : `You changed nothing, so nothing was submitted, and ${id} is as it was.`;
}

/** Says which HOLD keeps an approved Changeset from landing: one on its Lane, or on a Lane above that. */
async function heldText(context: Context, changeset: Changeset): Promise<Text | undefined> {
  const { client, repo } = await context.inRepo();
  const holds = (await client.call("repo_status", { repo })).restraints.holds.filter(({ ask }) => !ask);
  if (holds.length === 0) return undefined;
  const holdOn = (id: string): (typeof holds)[number] | undefined => holds.find(({ lane }) => lane === id);
  let hold = holdOn(ROOT_LANE);
  for (let lane: string | undefined = changeset.lane; lane && !hold; ) {
    hold = holdOn(lane);
    const { origin }: Output<"lane_get"> = await client.call("lane_get", { repo, lane });
    lane = origin?.repo === repo ? origin.lane : undefined;
  }
  if (!hold) return undefined;
  const subject = hold.lane === ROOT_LANE ? "the repo" : `the Lane ${hold.lane}`;
  return [
    yellow(`It can't land while ${subject} is held`),
    ` ${orderText(hold)}\n`,
    dim(`A maintainer lifts that with: zz resume --lane ${hold.lane}`),
  ];
}

/** Names a target, unless it is the default branch. */
async function onTargetText(context: Context, target: string): Promise<string> {
  const { client, repo } = await context.inRepo();
  return target === (await client.call("repo_get", { repo })).default_branch ? "" : ` on ${target}`;
}

/** Has pull requests opened now, so that their links can be shown. If that fails, a later sync does it, or says why not. */
export async function openPullRequests(context: Context): Promise<void> {
  const { client, repo } = await context.inRepo();
  await context.output
    .progress("Opening pull requests", () => client.call("mirror_sync", { repo }))
    .catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
    });
}

function queuedText({ held, pull_request }: ScopedChangeset, below: string | undefined): Text {
  if (held) return [yellow("It is held"), `, since ${held}.`];
  if (pull_request) return pullRequestSentence(pull_request);
  return below ? `It lands after ${below}.` : "It waits in the merge queue: zz repo merge";
}

/**
 * Waits for the merge queue to deal with a Changeset, and says what became of it. With `syncsLater`, the caller has its pull
 * request opened afterwards, together with others.
 */
export async function outcomeOf(context: Context, id: string, { syncsLater = false } = {}): Promise<Text> {
  const { client, repo } = await context.inRepo();
  const read = (): Promise<ScopedChangeset> => client.call("changeset_get", { repo, changeset: id, analyse: false });
  let changeset = await read();
  const below = changeset.stack[changeset.stack.findIndex((piece) => piece.id === changeset.id) - 1];
  if (changeset.state === "approved" && changeset.held_below)
    return [yellow("It is held"), `, since ${changeset.held}.`];
  if (changeset.state === "approved" && below?.state === "in_review")
    return `It lands after ${below.id}, which is in review.`;
  if (
    changeset.state === "approved" &&
    !changeset.gathers &&
    (await client.call("policy_get", { repo, target: changeset.target })).checks.length > 0
  ) {
    return (await heldText(context, changeset)) ?? "It is in the merge queue, and lands if it passes the checks.";
  }
  if (changeset.state === "approved") {
    await context.output
      .progress(`Landing ${id}`, () => client.call("queue_drain", { repo }))
      .catch((error: unknown) => {
        // A Lane's maintainer may be only a viewer of the repo, who can approve but not wait.
        if (!(error instanceof Refusal && error.kind === "forbidden")) throw error;
      });
    changeset = await read();
    if (changeset.state === "approved" && changeset.pull_request && !changeset.held) {
      if (syncsLater) return "It goes on to a pull request.";
      await openPullRequests(context);
      changeset = await read();
    }
  }
  switch (changeset.state) {
    case "merged": {
      const { answer } = await client.call("ask_get", { repo, ask: changeset.submit_ask });
      if (answer?.payload.already_there) return "The change was already there, so no commit was made.";
      return [
        green("It landed"),
        changeset.commit ? ` as ${shortCommit(changeset.commit)}` : "",
        await onTargetText(context, changeset.target),
        ".",
      ];
    }
    case "gathered":
      return `It is on the branch of the Lane ${changeset.lane}, and lands with the rest of its work.`;
    case "conflicted":
      return [yellow("It conflicts"), " with what has landed since, and goes back to a worker to resolve."];
    case "failed_checks":
      return [yellow("It failed the checks"), ", and goes back to a worker."];
    case "in_review":
      return stillWaitsText(changeset.waits_for);
    case "approved":
      return (
        (await heldText(context, changeset)) ?? queuedText(changeset, below?.state === "merged" ? undefined : below?.id)
      );
    case "moved":
      return `zz has moved it onto a new base. It is now ${changeset.revised_by}.`;
    default:
      return `It is now ${changeset.state}.`;
  }
}

/** Answers the review, and returns a line that says what happened to the Changeset. */
export async function decide(
  context: Context,
  changeset: ScopedChangeset,
  verdict: Verdict,
  options: { syncsLater?: boolean } = {},
): Promise<{ review: Ask; line: Text }> {
  const { client, repo } = await context.inRepo();
  const { id, review_ask, task } = changeset;
  if (changeset.state === "draft") throw notOpen(changeset);
  if (verdict.action === "revise") {
    await client.call("changeset_revise", { repo, changeset: id, text: verdict.text, comments: verdict.comments });
    const review = await client.call("ask_get", { repo, ask: review_ask });
    return { review, line: `Sent ${id} back. A worker goes on from it with your notes, and no attempt is spent.` };
  }
  const payload = verdict.action === "deny" ? { reason: verdict.reason, follow_up: verdict.followUp } : {};
  const review = await client.call("ask_answer", { repo, ask: review_ask, action: verdict.action, payload });
  // An approval is ignored if zz has just found that the change conflicts.
  if (verdict.action === "grant")
    return {
      review,
      line: [
        review.state === "denied" ? `${id} needs no verdict. ` : `Approved ${id}. `,
        await outcomeOf(context, id, options),
      ],
    };
  const state = task && (await client.call("task_get", { repo, task })).state;
  if (state === "needs_attention")
    return { review, line: `Denied ${id}. Its task needs attention; to offer it again: zz ask retry ${task}` };
  return { review, line: `Denied ${id}.${verdict.followUp ? " It goes back to a worker with your reason." : ""}` };
}

/**
 * Runs `review`, whose approvals don't wait for the checks. In local mode this process then runs the checks, unless a
 * running `zz work` does.
 */
export async function withChecksAfter(context: Context, review: () => Promise<void>): Promise<void> {
  const { client, repo } = await context.inRepo();
  const policies = everyPolicy(await client.call("policy_get", { repo }));
  if (policies.every(({ checks }) => checks.length === 0)) return review();
  const since = await followQueue(client, repo);
  await review();
  if (!(await since()).news || !(await rightsOf(context)).hasSomewhere("contributor")) return;
  const queue = await interruptible(
    (signal) => drain(context, { unlessAttended: true, signal }),
    "Your verdicts stand. To run the checks: zz repo merge",
  );
  // Held changes may have nothing to do with these verdicts, and `zz status` lists them.
  const isLeft = queue.waiting > 0 && queue.waits_for !== "resume";
  const left = isLeft ? [`${queueText(queue)}${queue.waits_for ? `: ${queueCommand(queue)}` : "."}`] : [];
  context.output.print([...(await since()).lines, ...left]);
}
