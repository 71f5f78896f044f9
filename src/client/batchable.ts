import type { OperationName } from "../protocol/operations/registry.ts";

// A batch is answered when its slowest item is. So the client gathers only the operations that are listed here, and
// only with others that take about as long. A new operation is sent alone until it is added.

/** These read a few rows, or one page of them. */
const QUICK_READS: OperationName[] = [
  "whoami",
  "ask_get",
  "ask_list",
  "ask_log",
  "task_get",
  "task_list",
  "changeset_get",
  "changeset_list",
  "decision_get",
  "history_list",
  "lane_get",
  "lane_list",
  "lane_progress",
  "policy_get",
  "role_list",
  "insight_get",
  "insight_list",
  "findings_list",
  "tripwire_list",
  "report_list",
  "trust_get",
  "budget_get",
  "vote_get",
  "vote_list",
  "seat_get",
  "venue_get",
  "venue_list",
];

/** These write a few rows, and wait for one commit. */
const QUICK_WRITES: OperationName[] = [
  "ask_post",
  "ask_claim",
  "ask_claim_next",
  "ask_renew",
  "ask_release",
  "ask_answer",
  "ask_edit",
  "ask_cancel",
  "ask_retry",
  "ask_log_append",
  "cost_report",
  "check_renew",
  "insight_post",
  "findings_post",
  "role_grant",
  "vote_cast",
  "board_post",
  "board_handle",
  "question_post",
  "question_answer",
  "venue_say",
];

const PACES = new Map<string, string>([
  ...QUICK_READS.map((name) => [name, "read"] as const),
  ...QUICK_WRITES.map((name) => [name, "write"] as const),
  ["changeset_submit", "git"],
]);

/** Names the calls that this one may share a batch with. Returns undefined if it must be sent alone. */
export function batchGroupOf(operation: string, input: unknown): string | undefined {
  const pace = PACES.get(operation);
  const { repo, wait_seconds, files } = (input ?? {}) as Record<string, unknown>;
  if (!pace || wait_seconds) return undefined;
  // A change that is given as a commit may be of any size, however small its request.
  if (pace === "git" && !files) return undefined;
  // Each repo commits by itself, so a busy one must not hold up another.
  return `${pace} ${typeof repo === "string" ? repo : ""}`;
}
