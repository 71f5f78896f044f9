// What a plain export says beside a task's own text. Others' words go in code fences, where the reader of a checklist
// takes nothing for a task.
import stripAnsi from "strip-ansi";
import type { Ask } from "../../protocol/nouns/ask.ts";
import type { Question } from "../../protocol/nouns/board.ts";
import type { Conflict } from "../../protocol/nouns/changeset.ts";
import type { Feedback, Task } from "../../protocol/nouns/task.ts";
import { fenced } from "../../protocol/text.ts";
import { attentionText, openQuestion } from "../../protocol/words/ask.ts";
import { escapeControls } from "../../protocol/words/plain.ts";

const LEADS: Record<Feedback["kind"], string> = {
  denied: "Its change was denied",
  failed_run: "A run failed",
  failed_checks: "Its change failed the checks",
  conflict: "Its change conflicted",
  revise: "A revision was asked for",
  question: "A question was asked",
  vetoed: "Its change was vetoed",
  secret: "Its change added a secret",
  note: "A note was left",
};

function note(lead: string, text: string): string {
  return `${lead}:\n\n${fenced(escapeControls(stripAnsi(text)).trim())}`;
}

/**
 * A task's text, followed by why its earlier tries ended, and by what it waits for from a person. `conflict` is its first
 * Ask, if that was to resolve one.
 */
export function withNotes(task: Task, conflict: Ask | undefined): string {
  const pending = openQuestion(task);
  const notes = task.feedback.map((item) => {
    const lead = item === pending ? "A question waits for an answer" : LEADS[item.kind];
    return note(`${lead} (${item.from}, ${item.at})`, item.text);
  });
  // A task that began with a conflict has no feedback about it.
  if (conflict) {
    const paths = new Set((conflict.payload.conflicts as Conflict[]).map(({ path }) => path));
    notes.unshift(note("Its change conflicted in", [...paths].join("\n")));
  }
  if (task.attention && !pending) notes.push(note("It needs attention", attentionText(task.attention)));
  return [task.description.trimEnd(), ...notes].join("\n\n");
}

function questionText({ text, options }: Question): string {
  return [text, ...options.map(({ label, ...why }, index) => `${index + 1}. ${label}: ${Object.values(why)[0]}`)].join(
    "\n",
  );
}

/** The board's unanswered questions, which belong to no task. Empty if there are none. */
export function boardQuestionsSection(asks: readonly Ask[]): string {
  const notes = asks.map(({ from, lane, at, payload }) =>
    note(`${from} asked in the Lane ${lane} (${at})`, (payload.questions as Question[]).map(questionText).join("\n\n")),
  );
  return notes.length > 0 ? `\n## Questions that wait for an answer\n\n${notes.join("\n\n")}\n` : "";
}
