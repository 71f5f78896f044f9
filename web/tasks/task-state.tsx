import type { ReactNode } from "react";
import type { Output } from "../../src/client/index.ts";
import type { TaskState as Name, Task } from "../../src/protocol/nouns/task.ts";
import { attentionText, openQuestion, shownStateOf } from "../../src/protocol/words/ask.ts";
import { State } from "../ui/badge.tsx";
import { withoutCommand } from "../ui/screen-words.ts";
import { titleOf } from "../ui/visible.tsx";

export const STATE_LABELS: Record<Name | "gathered", string> = {
  needs_attention: "Needs attention",
  open: "Open",
  in_flight: "In flight",
  gathered: "Gathered",
  landed: "Landed",
  closed: "Closed",
};

export function TaskState({ task }: { task: Task }): ReactNode {
  return <State state={shownStateOf(task)} />;
}

/** Why it needs attention, in a line; empty if it does not. */
export function attentionOf(task: Task): string {
  const question = openQuestion(task);
  return titleOf(question ? `Asks: ${question.text}` : withoutCommand(attentionText(task.attention ?? "")));
}

/** How many tasks have each of the states that are shown. */
export function taskCounts({ tasks, gathered }: Output<"repo_status">): Record<keyof typeof STATE_LABELS, number> {
  return { ...tasks, in_flight: tasks.in_flight - gathered, gathered };
}
