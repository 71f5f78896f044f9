import { at, numberAt, textAt } from "../fields.ts";
import { type Failure, failureOf } from "../provider-failure.ts";
import { callText, type Reader, type Reading } from "./reader.ts";

const DENIED = /^The user (?:has specified a rule which prevents|rejected permission)/;

function failureIn(error: unknown): Failure {
  const message = textAt(error, "data", "message") || JSON.stringify(error) || "error";
  if (at(error, "name") === "ProviderAuthError") return { cause: "login", message };
  const failure = failureOf(message, numberAt(error, "data", "statusCode"));
  // OpenCode marks a lost connection in this way.
  const mayPass = failure.cause === "other" && at(error, "data", "isRetryable") === true;
  return mayPass ? { cause: "down", message } : failure;
}

/**
 * OpenCode emits no event for a retry, and waits silently for as long as the provider asks. Only its log shows the
 * retry.
 */
function diagnostic(line: string): Reading {
  const isMainAgent = line.includes('message="stream error"') && line.includes(" small=false ");
  return isMainAgent && line.includes(" mode=primary ") ? { retrying: "" } : {};
}

/** A subagent has a session of its own, whose events are not printed. Only OpenCode's database has its cost. */
function costCommandFor(session: string): string | undefined {
  // The id goes into a shell command and a query.
  if (!/^\w+$/.test(session)) return undefined;
  const family = `select '${session}' union select session.id from session join family on parent_id = family.id`;
  const query = `with recursive family(id) as (${family}) select sum(cost) as cost from session where id in family`;
  return `opencode db --format json "${query}"`;
}

/** Reads `opencode run --format json`. */
export function openCodeReader(): Reader {
  let hasFailed = false;
  let sessionWithSubagents = "";

  function read(event: unknown): Reading {
    const part = at(event, "part");
    switch (at(event, "type")) {
      case "step_start":
        hasFailed = false;
        return { failure: null };
      case "text":
        return { lines: [textAt(part, "text")] };
      case "tool_use": {
        if (at(part, "tool") === "task") sessionWithSubagents = textAt(event, "sessionID");
        const call = callText(textAt(part, "tool"), at(part, "state", "input"));
        return { lines: [`> ${call}`], denied: DENIED.test(textAt(part, "state", "error")) ? [call] : [] };
      }
      case "step_finish":
        return { usd: numberAt(part, "cost") };
      case "error": {
        const failure = failureIn(at(event, "error"));
        // The cause may be followed by an "Unexpected server error", which says less.
        if (hasFailed) return { lines: [failure.message] };
        hasFailed = true;
        return { failure };
      }
      default:
        return {};
    }
  }

  return { event: read, diagnostic, costCommand: () => costCommandFor(sessionWithSubagents) };
}
