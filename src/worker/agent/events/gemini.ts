import { at, textAt } from "../fields.ts";
import { type Failure, failureOf } from "../provider-failure.ts";
import { callText, type Reader, type Reading } from "./reader.ts";

const EXIT_NO_LOGIN = 41;

/** In its cautious mode, Gemini CLI leaves out the tools that would need approval, such as the shell. */
const DENIALS = ["tool_not_registered", "policy_violation"];

/** Gemini CLI exits with the HTTP status of its last request, of which the system keeps only the low byte. */
function httpStatusOf(exitCode: number): number | undefined {
  return [400, 401, 402, 403, 404, 408, 429, 500, 502, 503, 504].find((status) => status % 256 === exitCode);
}

function exit(code: number, reported: Failure | undefined, stderr: string): Failure | undefined {
  if (code === EXIT_NO_LOGIN) return { cause: "login", message: reported?.message ?? stderr };
  return reported && failureOf(reported.message, httpStatusOf(code));
}

/** Reads `gemini --output-format stream-json`. */
export function geminiReader(): Reader {
  const callsUnderWay = new Map<string, string>();

  function read(event: unknown): Reading {
    const id = textAt(event, "tool_id");
    switch (at(event, "type")) {
      case "init":
        // With "auto", Gemini CLI chooses a model for each request.
        return at(event, "model") === "auto" ? {} : { model: textAt(event, "model") };
      case "message":
        return at(event, "role") === "assistant" ? { piece: textAt(event, "content"), failure: null } : {};
      case "tool_use": {
        const call = callText(textAt(event, "tool_name"), at(event, "parameters"));
        callsUnderWay.set(id, call);
        return { lines: [`> ${call}`], failure: null };
      }
      case "tool_result": {
        const call = callsUnderWay.get(id);
        callsUnderWay.delete(id);
        return call && DENIALS.includes(textAt(event, "error", "type")) ? { denied: [call] } : {};
      }
      case "error":
        return { lines: [textAt(event, "message")] };
      case "result":
        return { failure: at(event, "status") === "error" ? failureOf(textAt(event, "error", "message")) : null };
      default:
        return {};
    }
  }

  return { event: read, exit };
}
