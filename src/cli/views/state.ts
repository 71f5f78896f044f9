import { counted, cyan, dim, green, red, type Text, yellow } from "../../terminal/text.ts";

const STYLE_OF: Record<string, (text: Text) => Text> = {
  ready: green,
  active: green,
  open: green,
  claimed: cyan,
  in_flight: cyan,
  in_review: cyan,
  gathered: cyan,
  blocked: yellow,
  held: yellow,
  conflicted: yellow,
  needs_attention: red,
  needs_human: red,
  stopped: red,
  denied: red,
};

/** The state of an Ask, task, Changeset or Lane. */
export function stateText(state: string): Text {
  return (STYLE_OF[state] ?? dim)(state);
}

const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["m", 60],
] as const;

export function delayedText({ tasks, until }: { tasks: number; until: string }): string {
  const when = `${until} (${relativeTime(until)})`;
  return tasks === 1 ? `1 task waits until ${when}` : `${counted(tasks, "task")} wait, the first until ${when}`;
}

/** Such as "5m ago" or "in 2h". */
export function relativeTime(time: string): string {
  const seconds = (Date.parse(time) - Date.now()) / 1_000;
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? ["s", 1];
  const span = `${Math.floor(Math.abs(seconds) / size)}${unit}`;
  return seconds >= 1 ? `in ${span}` : `${span} ago`;
}
