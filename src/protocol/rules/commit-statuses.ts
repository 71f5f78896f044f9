/** What a CI service has said of a commit. A run that was cancelled is `pending`, since no change could put that right. */
export interface CommitStatus {
  name: string;
  state: "pending" | "passed" | "failed";
}

export type StatusVerdict<Status> =
  { state: "unreported" | "pending" | "passed" } | { state: "failed"; failures: Status[] };

/** A `*` stands for any text, slashes included, as in Gitea's required checks. */
export function matchesStatus(pattern: string, name: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined || !name.startsWith(first)) return name === pattern;
  let at = first.length;
  for (const piece of rest) {
    at = name.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return name.slice(at).endsWith(last);
}

/**
 * Judges a commit by the statuses that `required` names, or by all of them if it names none. A failure counts only once
 * the rest have ended, so that one run of an agent hears of them all.
 */
export function judgeStatuses<Status extends CommitStatus>(
  all: readonly Status[],
  required: readonly string[],
): StatusVerdict<Status> {
  const counted = all.filter(({ name }) => required.length === 0 || required.some((each) => matchesStatus(each, name)));
  if (counted.some(({ state }) => state === "pending")) return { state: "pending" };
  const failures = counted.filter(({ state }) => state === "failed");
  if (failures.length > 0) return { state: "failed", failures };
  if (required.some((each) => !counted.some(({ name }) => matchesStatus(each, name)))) return { state: "pending" };
  return { state: counted.length > 0 ? "passed" : "unreported" };
}
