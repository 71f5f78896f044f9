import type { OperationName } from "../../protocol/operations/registry.ts";
import type { Secrets } from "../ports.ts";

/** The fields that carry a run's output or result. What a person sets, such as a task or the Policy, is kept as given. */
const MASKED_FIELDS: Partial<Record<OperationName, string[]>> = {
  ask_answer: ["payload"],
  ask_decompose: ["parts"],
  ask_log_append: ["text"],
  ask_release: ["reason", "question", "secret_found"],
  changeset_revise: ["text", "comments"],
  changeset_submit: ["message", "own_checks"],
  check_report: ["failure"],
  cost_report: ["model"],
  draft_save: ["message"],
  findings_post: ["findings", "assumptions", "deviations", "open_questions"],
  insight_post: ["text"],
  runner_pause: ["reason"],
  secret_allow: ["reason"],
};

/** Masks keys in an operation's input. zz's own workers do this before sending, but other clients may not. */
export async function maskResults(
  secrets: Secrets,
  operation: OperationName,
  input: Record<string, unknown>,
): Promise<Record<string, unknown>> {
  for (const field of MASKED_FIELDS[operation] ?? [])
    if (field in input) input[field] = await secrets.withoutKeys(input[field]);
  return input;
}
