import type { CheckRun, QueueStatus } from "../nouns/checks.ts";
import { counted } from "../text.ts";
import { shortCommit } from "./plain.ts";

type Checked = Pick<CheckRun, "commit" | "changesets">;

function commitText({ commit, changesets }: Checked): string {
  return `${changesets === 0 ? "the head" : counted(changesets, "change")} at ${shortCommit(commit)}`;
}

export function checkingText(run: Checked): string {
  return `checking ${commitText(run)}`;
}

/** Says what each runner is checking. */
function runsText(runs: QueueStatus["runs"]): string {
  const commitsOf = (name: string): string[] => runs.filter(({ runner }) => runner === name).map(commitText);
  const runners = [...new Set(runs.map(({ runner }) => runner))];
  return runners.map((name) => `${name} is checking ${commitsOf(name).join(", ")}`).join("; ");
}

function fromNow(time: string): string {
  const seconds = Math.max(Math.ceil((Date.parse(time) - Date.now()) / 1_000), 0);
  return seconds < 120 ? `in ${seconds} s` : `in ${Math.round(seconds / 60)} min`;
}

/** Returns a sentence that says when a red head is next tried. `when` formats the time. */
export function retryText({ red_head, checking, waits_for }: QueueStatus, when = fromNow): string {
  if (red_head?.retry_at)
    return `The head is tried again ${when(red_head.retry_at)}, in case the cause is outside the repo.`;
  if (waits_for === "runner") return "The head is due to be tried again, and waits for a runner of the checks.";
  return checking?.changesets === 0 ? "The head is being tried again." : "The head is about to be tried again.";
}

export function queueText({ waiting, waits_for, runs, red_head }: QueueStatus): string {
  if (waiting === 0) return "The merge queue is empty";
  const subject = counted(waiting, "approved change");
  if (runs.length > 0) return `${subject} in the queue; ${runsText(runs)}`;
  if (waits_for === "resume") return `${subject} held back, as by a HOLD or a change below`;
  if (waits_for === "runner") return `${subject} waiting for a runner of the checks`;
  if (waits_for === "coordinator") return `${subject} waiting for a coordinator`;
  return waits_for && red_head
    ? `${subject} waiting for one that makes the head pass ${red_head.check}`
    : `${subject} waiting to land`;
}

/** The command that moves the queue on, if it can't go on by itself. */
export function queueCommand({ waits_for }: QueueStatus): string {
  if (!waits_for) return "";
  return waits_for === "outside_ci" ? "zz repo mirror" : "zz repo merge";
}
