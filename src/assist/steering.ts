import { stripVTControlCharacters } from "node:util";
import { unifiedDiff } from "../adapters/git/diff.ts";
import { takeSnapshot } from "../folders/snapshot.ts";
import type { Output } from "../protocol/operations/registry.ts";
import { notOpen } from "../protocol/rules/review.ts";
import { bold, counted, cyan, dim, indented, red, type Text, yellow } from "../terminal/text.ts";
import { type AgentResult, FailedRun } from "../worker/agent/result.ts";
import type { Outcome } from "../worker/events.ts";
import { isStop } from "../worker/holds.ts";
import type { Job } from "../worker/jobs/job.ts";
import type { OwnChecks } from "../worker/jobs/own-checks.ts";
import { asBlock } from "../worker/jobs/prepare-folder.ts";
import { beginReview, checkProposal } from "../worker/jobs/review.ts";
import {
  begin,
  check,
  checkSoFar,
  collect,
  keepDraft,
  mayBeEmpty,
  push,
  submit,
  type Work,
} from "../worker/jobs/task.ts";
import { isRecall } from "../worker/lease.ts";
import type { AssistHost, Verdict } from "./host.ts";
import type { UserInput } from "./input.ts";
import type { SessionIo } from "./io.ts";
import type { AssistModel } from "./model.ts";

export interface SteeringOptions {
  host: AssistHost;
  io: SessionIo;
  model: AssistModel;
}

/** What `setup` and the checks print is shown as well as logged. */
function withEcho(job: Job, { transcript }: SessionIo): Job {
  return {
    ...job,
    log(text) {
      job.log(text);
      transcript.stream(stripVTControlCharacters(text), dim);
    },
    logNote(text) {
      job.logNote(text);
      transcript.add(dim(`[${text}]`));
    },
  };
}

/** Only the end of a long diff stays in view, so this says how much is above it. */
function sizeOf(diff: string): Text {
  const files = diff.match(/^diff --git /gm)?.length ?? 0;
  return [
    bold(counted(files, "file")),
    ` changed, in ${counted(diff.split("\n").length - 1, "line")} of diff.`,
    dim(" PgUp scrolls back."),
  ];
}

/**
 * Handles input until a command ends the claim. If a command fails, the error is shown, and the claim and its folder
 * are kept.
 */
async function handleUntilDone(
  job: Job,
  io: SessionIo,
  follow: (input: UserInput) => Promise<Outcome | undefined>,
): Promise<Outcome> {
  // The model starts by itself, unless the person spoke while the folder was being made.
  if (!io.hasInput) io.enqueue({ name: "say", text: "" });
  for (;;) {
    const input = await io.take(job.signal);
    try {
      const outcome = await follow(input);
      if (outcome) return outcome;
    } catch (error) {
      if (job.signal.aborted || isRecall(error) || isStop(error)) throw error;
      io.showError(error);
    }
  }
}

/** Has the model work on a task. A tree is submitted only after the person has been shown its diff. */
export async function steerTask(claimed: Job, { host, io, model }: SteeringOptions): Promise<Outcome> {
  const { transcript } = io;
  transcript.add(...indented(claimed.brief.task), "");
  const job = await begin(withEcho(claimed, io));
  let result: AgentResult = {};
  let shown: string | null = null;
  let failed: { tree: string | null; checked: OwnChecks } | undefined;
  /** Notes to send to the model with the next message. */
  const pendingNotes = [job.start.note];

  async function show(tree: string | null): Promise<void> {
    const diff = tree === null ? "" : await unifiedDiff(job.folder.store.gitDir, job.shard.base, tree);
    transcript.addAll(diff === "" ? [dim("Nothing has changed yet.")] : [...host.diffLines(diff), "", sizeOf(diff)]);
    shown = tree;
  }

  async function say(words: string): Promise<void> {
    failed = undefined;
    const said = await model.turn(claimed, [...pendingNotes.splice(0), words].filter(Boolean).join("\n\n"), (signal) =>
      checkSoFar({ ...job, signal }),
    );
    if (!said) return;
    result = { message: said.message ?? result.message };
    const { tree } = await collect(job);
    if (tree === null || tree === shown) return;
    await show(tree);
    io.dropCommands();
    transcript.add(dim("/submit proposes this change. Or say what to do differently."));
  }

  /** Runs the checks. Returns undefined if they were stopped or newly failed, so that the person decides again. */
  async function checked(work: Work): Promise<{ checked: OwnChecks | undefined } | undefined> {
    const { tree } = work;
    if (failed?.tree === tree) return failed;
    const activity = { label: "Running the checks", stopsOnInput: false };
    const ran = await io.runActivity(activity, job.signal, async (signal) => ({
      checked: await check({ ...job, signal }, work),
    }));
    if (!ran) transcript.add(dim("The checks were stopped, and nothing was submitted."));
    if (!ran?.checked?.failure) return ran;
    const { failure } = ran.checked;
    failed = { tree, checked: ran.checked };
    pendingNotes.push(
      `The check ${JSON.stringify(failure.check)} ${failure.reason}. Put that right.\n\n${asBlock(failure.output)}`,
    );
    transcript.add(
      red(`The check ${failure.check} ${failure.reason}.`),
      dim("Enter has the model fix that. /submit again proposes the change as it is."),
    );
    return undefined;
  }

  async function propose(message: string): Promise<Outcome | undefined> {
    const work = await collect(job);
    const { tree } = work;
    if (tree === null && !mayBeEmpty(job)) throw new FailedRun("Nothing has changed, so there is nothing to submit.");
    if (message) result = { message };
    const isSeen = tree === shown;
    if (!isSeen) {
      await show(tree);
      transcript.add(yellow("This is the change as it now stands. /submit again proposes it."));
    }
    const verdict = isSeen && (await checked(work));
    if (verdict) return submit(job, await push(job, tree, result.message, job.signal), { tree, result, ...verdict });
    io.dropCommands();
    return undefined;
  }

  try {
    return await handleUntilDone(job, io, async ({ name, text }) => {
      if (name === "submit") return propose(text);
      await (name === "diff" ? show((await takeSnapshot(job.folder.contents, job.start)).tree) : say(text));
      return undefined;
    });
  } catch (error) {
    await keepDraft(job);
    throw error;
  }
}

/** The model advises. The verdict is the person's, and is given in their name. */
export async function steerReview(job: Job, { host, io, model }: SteeringOptions): Promise<Outcome> {
  const { transcript } = io;
  const { repo, ask } = job.ref;
  const changeset = await job.withRetries(() => job.actor.client.call("changeset_get", { repo, changeset: ask }));
  const whole = await host.changesetLines(changeset);
  transcript.addAll(whole);
  // A verdict that was typed before the change was shown must not apply to it.
  io.dropCommands();
  const pendingNotes = [await beginReview(withEcho(job, io))];

  async function say(words: string): Promise<void> {
    const said = await model.turn(job, [...pendingNotes.splice(0), words].filter(Boolean).join("\n\n"), (signal) =>
      checkProposal({ ...withEcho(job, io), signal }),
    );
    if (!said) return;
    if (said.verdict) transcript.add([cyan("The model advises: "), bold(said.verdict), `. ${said.reason ?? ""}`]);
    transcript.add(dim("You decide: /approve, or /deny REASON. /diff shows the change again."));
  }

  return handleUntilDone(job, io, async ({ name, text }) => {
    if (name === "diff") transcript.addAll(whole);
    else if (name === "say") await say(text);
    else {
      await job.flushLog();
      const current = await job.actor.client.call("changeset_get", { repo, changeset: changeset.id, analyse: false });
      await giveVerdict({ host, io }, current, { name, text });
      return name === "approve" ? { type: "approved" } : { type: "denied", reason: text };
    }
    return undefined;
  });
}

/** Carries out /approve or /deny. */
export async function giveVerdict(
  { host, io }: Pick<SteeringOptions, "host" | "io">,
  changeset: Output<"changeset_get">,
  { name, text }: UserInput,
): Promise<void> {
  if (changeset.state !== "in_review") throw notOpen(changeset);
  const verdict: Verdict = name === "approve" ? { action: "grant" } : { action: "deny", reason: text, followUp: true };
  io.transcript.add(await host.decide(changeset, verdict));
}
