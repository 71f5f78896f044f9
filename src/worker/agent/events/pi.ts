import { at, numberAt, textAt } from "../fields.ts";
import { type Failure, failureOf } from "../provider-failure.ts";
import { contentLines, type Reader, type Reading } from "./reader.ts";

function read(event: unknown): Reading {
  const type = at(event, "type");
  if (type === "auto_retry_start") return { retrying: textAt(event, "errorMessage") };
  const message = at(event, "message");
  if (type !== "message_end" || at(message, "role") !== "assistant") return {};
  return {
    lines: contentLines(message),
    model: textAt(message, "model"),
    usd: numberAt(message, "usage", "cost", "total"),
    failure: at(message, "stopReason") === "error" ? failureOf(textAt(message, "errorMessage") || "error") : null,
  };
}

/** With no login, pi ends before its first event about a model. */
function exit(_code: number, reported: Failure | undefined, stderr: string): Failure | undefined {
  const [message] = /^No (?:API key found|models? (?:available|selected)).*/m.exec(stderr) ?? [];
  return reported ?? (message ? { cause: "login", message } : undefined);
}

/** Reads `pi --mode json`, in which pi exits with 0 even when its model has failed. */
export function piReader(): Reader {
  return { event: read, exit };
}
