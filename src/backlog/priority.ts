import { quote } from "../protocol/refusal.ts";
import type { Row } from "./item.ts";

const MOST_PRIORITY = 1e9;
const PRIORITY_OF_WORD = new Map(
  [
    ["lowest", "trivial"],
    ["low", "minor"],
    ["medium", "normal", "none", "no priority"],
    ["high", "major"],
    ["highest", "urgent", "critical", "blocker"],
  ].flatMap((words, index) => words.map((word) => [word, index - 2] as const)),
);

/** P0 is the most urgent, and P2 the usual, which in zz is 0. */
export function priorityOfRank(rank: number): number {
  return 2 - rank;
}

export function priorityOfLabel(label: string): number | undefined {
  const word = label.trim().toLowerCase();
  const [, rank] = /^p(\d)\b/.exec(word) ?? [];
  return rank ? priorityOfRank(Number(rank)) : PRIORITY_OF_WORD.get(word);
}

/** A tracker may define its own priorities, so an unknown one gives a warning and not a refusal. */
export function readPriority(text: string): Pick<Row, "priority" | "warnings"> {
  const digits = text.replace("\u2212", "-").replace(/[.,]0{1,2}$/, "");
  const priority = /^[+-]?\d+$/.test(digits) ? Number(digits) : priorityOfLabel(text);
  if (priority !== undefined && Math.abs(priority) <= MOST_PRIORITY) return { priority };
  return { warnings: [`${quote(text)} is not a priority that zz knows, so it gets the usual one`] };
}
