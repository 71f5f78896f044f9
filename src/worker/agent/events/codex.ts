import { at, listAt, numberAt, textAt } from "../fields.ts";
import { failureOf } from "../provider-failure.ts";
import { callText, type Reader, type Reading } from "./reader.ts";

function callIn(item: unknown): string | undefined {
  switch (at(item, "type")) {
    case "command_execution":
      return callText("shell", item);
    case "file_change": {
      const paths = listAt(item, "changes").map((change) => textAt(change, "path"));
      return callText("edit", { path: paths.join(" ") });
    }
    case "mcp_tool_call":
      return callText(textAt(item, "tool"), at(item, "arguments"));
    default:
      return undefined;
  }
}

function readFinishedItem(item: unknown): Reading {
  const type = at(item, "type");
  // An item of this type is only a warning.
  if (type === "error") return { lines: [textAt(item, "message")] };
  if (type === "agent_message") return { lines: [textAt(item, "text")], failure: null };
  const call = callIn(item);
  const status = at(item, "status");
  // A command that needed approval fails without having run, so it has no exit code.
  const neverRan = type === "command_execution" && status === "failed" && numberAt(item, "exit_code") === undefined;
  return {
    // Only a command is logged as it starts.
    lines: call && type !== "command_execution" ? [`> ${call}`] : [],
    denied: call && (neverRan || status === "declined") ? [call] : [],
    failure: null,
  };
}

function read(event: unknown): Reading {
  const item = at(event, "item");
  switch (at(event, "type")) {
    case "item.started":
      return { lines: at(item, "type") === "command_execution" ? [`> ${callIn(item)}`] : [], failure: null };
    case "item.completed":
      return readFinishedItem(item);
    case "error": {
      // An error that ends the turn comes again in `turn.failed`.
      const message = textAt(event, "message");
      return message.startsWith("Reconnecting") ? { retrying: message } : {};
    }
    case "turn.completed":
      return { failure: null };
    case "turn.failed":
      // Codex gives no code for an error, only a message, which has the HTTP status if there was one.
      return { failure: failureOf(textAt(event, "error", "message")) };
    default:
      return {};
  }
}

/** Reads `codex exec --json`. */
export function codexReader(): Reader {
  return { event: read };
}
