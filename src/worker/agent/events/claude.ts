import { at, listAt, numberAt, textAt } from "../fields.ts";
import { type Failure, type FailureCause, failureOf } from "../provider-failure.ts";
import { futureTime } from "../reset-time.ts";
import { callText, contentLines, type Reader, type Reading } from "./reader.ts";

/** The values of an assistant event's `error`. For any other, such as "unknown", the HTTP status decides. */
const CAUSES = new Map<string, FailureCause>([
  ["rate_limit", "limit"],
  ["billing_error", "limit"],
  ["server_error", "down"],
  ["overloaded", "down"],
  ["authentication_failed", "login"],
  ["oauth_org_not_allowed", "login"],
  ["model_not_found", "model"],
]);

/** Claude Code puts a placeholder, such as `<synthetic>`, on the messages that it writes itself. */
function modelOf(event: unknown): string | undefined {
  const model = textAt(event, "message", "model");
  return model.startsWith("<") ? undefined : model;
}

/** Reads `claude --output-format stream-json`. */
export function claudeReader(): Reader {
  /** The `error` of the main agent's last message. */
  let errorName = "";
  let limitEnd: Date | undefined;

  function failureIn(result: unknown): Failure {
    const message = textAt(result, "result") || listAt(result, "errors").join(" ") || textAt(result, "subtype");
    const status = numberAt(result, "api_error_status");
    // With no error name and no HTTP status, the message may be the model's own text, so don't classify it.
    if (!errorName && status === undefined) return { cause: "other", message };
    const failure = failureOf(message, status);
    return { message, cause: CAUSES.get(errorName) ?? failure.cause, resetsAt: limitEnd ?? failure.resetsAt };
  }

  function read(event: unknown): Reading {
    switch (at(event, "type")) {
      case "rate_limit_event": {
        const { status, resetsAt } = Object(at(event, "rate_limit_info"));
        limitEnd = status === "rejected" ? futureTime(resetsAt * 1_000) : undefined;
        return {};
      }
      case "system":
        if (at(event, "subtype") !== "api_retry") return {};
        return { retrying: `${numberAt(event, "error_status") ?? "no answer"} (${textAt(event, "error")})` };
      case "assistant": {
        const lines = contentLines(at(event, "message"));
        if (at(event, "parent_tool_use_id")) return { lines, failure: null };
        errorName = textAt(event, "error");
        // The result repeats an error's text.
        return errorName ? {} : { lines, failure: null, model: modelOf(event) };
      }
      case "result":
        // With subagents there are several results, and each has the whole session's cost.
        return {
          totalUsd: numberAt(event, "total_cost_usd"),
          denied: listAt(event, "permission_denials").map((call) =>
            callText(textAt(call, "tool_name"), at(call, "tool_input")),
          ),
          failure: at(event, "is_error") === true ? failureIn(event) : null,
        };
      default:
        return {};
    }
  }

  return { event: read };
}
