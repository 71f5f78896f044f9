import type { Ask, Payload } from "../nouns/ask.ts";
import type { Task } from "../nouns/task.ts";
import { counted } from "../text.ts";
import { usdText } from "./plain.ts";

/** What an Ask or Answer is about, in its author's words. */
export function subjectOf(payload: Payload): string {
  const { description, message, text, reason, reference, changeset, target, agent, questions } = payload;
  const question: unknown = Array.isArray(questions) && questions[0]?.text;
  const candidates = [description, message, text, question, reason, reference, changeset, target, agent];
  return candidates.find((value) => typeof value === "string") ?? "";
}

/**
 * A task's `attention`, as people should read it. The stored text names the Changeset's state, and that is `rolled` after
 * a plain revert as well as after a ROLL. The stored text can't change, since a replay must produce the same rows.
 */
export function attentionText(attention: string): string {
  return attention.replace(/^Its Changeset was rolled,/, "Its Changeset was reverted,");
}

/** The state to show for a task. Some that the protocol has as one are different things to a person. */
export function shownStateOf({ state, cancelled, gathered }: Pick<Task, "state" | "cancelled" | "gathered">): string {
  return cancelled ? "cancelled" : gathered && state === "in_flight" ? "gathered" : state;
}

/** The question that a task needs an answer to, if that is why it needs attention. */
export function openQuestion({ attention, feedback }: Task): Task["feedback"][number] | undefined {
  const last = feedback.at(-1);
  return attention && last?.kind === "question" ? last : undefined;
}

/** The dependency that ended without a result, if that is why a task needs attention. No retry of the task helps. */
export function failedDependencyOf({ attention }: Task, { waiting_for }: Ask): string | undefined {
  return waiting_for.find(({ ask }) => ask && attention?.split("\n", 1)[0]?.includes(ask))?.ask;
}

/** Undefined until a run has reported. A run whose cost is unknown never reads as free. */
export function costText({ usd, unknown_runs }: Task["cost"]): string | undefined {
  if (usd === 0) return unknown_runs > 0 ? `unknown (${counted(unknown_runs, "run")})` : undefined;
  return unknown_runs > 0 ? `${usdText(usd)}, and ${counted(unknown_runs, "run")} of unknown cost` : usdText(usd);
}
