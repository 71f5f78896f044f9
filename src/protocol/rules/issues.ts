import type { Task } from "../nouns/task.ts";
import { isFinished } from "../nouns/task.ts";
import type { HostAddress } from "./host-address.ts";

/** Cancellations with this reason are zz's own, and are taken back when the issue comes back. */
const WITHDRAWN = /^Its issue, \S+, (was closed|lost its label)\.$/;

/** The source under which a repo's issues are imported. It is the one that an import of `gh issue list` uses. */
export function issueSource({ page }: HostAddress): string {
  return `${page}/issues`.toLowerCase();
}

/** A task's text. An HTML comment is left out, since whoever labelled the issue could not see it. */
export function textOfIssue({ title, body, url }: { title: string; body: string; url: string }): string {
  const seen = body.replace(/<!--.*?(?:-->|$)/gs, "").replaceAll("\r\n", "\n");
  return [title, seen, url]
    .map((part) => part.trim())
    .filter(Boolean)
    .join("\n\n");
}

export function withdrawalReason(url: string, how: "was closed" | "lost its label"): string {
  return `Its issue, ${url}, ${how}.`;
}

/**
 * Says what an accepted issue does to its newest task. A task that was closed stays closed, unless zz closed it only to follow
 * the issue, or the issue has been labelled again since.
 */
export function stepForIssue(
  task: (Task & { endedAt: string }) | undefined,
  labelledAt: string,
): "post" | "retry" | "follow" | "leave" {
  if (!task) return "post";
  if (!isFinished(task)) return "follow";
  const isLabelledAgain = Date.parse(labelledAt) > Date.parse(task.endedAt);
  if (task.state === "closed" && WITHDRAWN.test(task.cancelled?.reason ?? "")) return task.parts ? "post" : "retry";
  return isLabelledAgain ? "post" : "leave";
}
