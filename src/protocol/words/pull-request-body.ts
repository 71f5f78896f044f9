import type { Changeset } from "../nouns/changeset.ts";
import type { Task } from "../nouns/task.ts";
import { fenced, startOf } from "../text.ts";
import { costText } from "./ask.ts";

/** GitHub refuses a text of over 65,536 characters. */
const MOST_CHARACTERS = 20_000;
const [START, END] = ["<!-- zz -->", "<!-- /zz -->"];

export interface BodyFacts {
  changeset: Changeset;
  task: Task | undefined;
  /** The checks that zz's queue has run on it. */
  checks: readonly string[];
  /** The issue that its task came from. A part of a task does not close it. */
  issue?: { number: number; closes: boolean };
  /** The number of the pull request below it. */
  below?: number;
}

/**
 * Fences someone's text. Outside a fence, the host would ping each @name, close each issue after a "fixes", and load each
 * image.
 */
export function asQuoted(text: string): string {
  const shown = text.length > MOST_CHARACTERS ? `${startOf(text, MOST_CHARACTERS)}…` : text;
  return fenced(shown.trim().replaceAll(END, "<!-- zz -->"), "text");
}

function factsOf({ changeset, task, checks }: BodyFacts): string {
  const { id, author, reviews, own_checks } = changeset;
  const approvers = new Set(reviews.filter(({ verdict }) => verdict === "approve").map(({ agent }) => agent));
  const own = own_checks?.failure ? `${own_checks.failure.check} failed` : own_checks?.checks.join(", ");
  const facts = {
    Changeset: id,
    Task: task?.id,
    Author: author,
    "Approved in zz": [...approvers].join(", ") || "by nobody",
    "Checks passed": checks.join(", ") || (own && `none yet in zz's queue; for its author: ${own}`) || "none in zz",
    Cost: (task && costText(task.cost)) ?? "not reported",
  };
  const lines = Object.entries(facts).flatMap(([name, value]) => (value ? `${`${name}:`.padEnd(16)}${value}` : []));
  return lines.join("\n");
}

/** zz's part of a pull request's text. */
export function pullRequestBody(facts: BodyFacts): string {
  const { changeset, task, issue, below } = facts;
  const details = changeset.message.trim().replace(/^.*/, "").trim();
  const parts = [
    START,
    issue && `${issue.closes ? "Closes" : "Part of"} #${issue.number}.`,
    below && `This stands on #${below}. It can be reviewed now, and stays a draft until that is merged.`,
    details && asQuoted(details),
    task && `**Task**\n\n${asQuoted(task.description)}`,
    `**From zz**\n\n${asQuoted(factsOf(facts))}`,
    "Failed CI, or a request for changes, goes back to an agent. Commits that you add are kept.",
    END,
  ];
  return parts.filter(Boolean).join("\n\n");
}

/** Puts zz's part into a pull request's text, and keeps what people have written around it. */
export function withOwnPart(whole: string, own: string): string {
  const start = whole.indexOf(START);
  const end = start < 0 ? -1 : whole.indexOf(END, start);
  return end < 0 ? `${whole}\n\n${own}`.trimStart() : whole.slice(0, start) + own + whole.slice(end + END.length);
}
