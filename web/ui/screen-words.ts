import { Refusal } from "../../src/protocol/refusal.ts";
import { inWords } from "../../src/protocol/words/plain.ts";

// The server words its refusals for a terminal and for programs. These functions reword them for someone at a screen.

/** For refusals whose own hint is a command, and where the screen has another way. */
const HINTS: Record<string, string> = {
  role_required: "An owner can grant that Role in the repo's Settings.",
  stopped: "An owner can lift that under Governance.",
  dependency_denied: "Retry that task, or let its dependents go ahead without it.",
  not_your_task: "Ask one of them, or post a new task.",
  vote_required: "Open a vote under Governance.",
  unreachable: "Check your connection, and that the server is running.",
  link_not_found: "Ask the server's admin for another. Or, where you are logged in, run `zz account link`.",
};

const NAME = "[a-z]+(?:_[a-z]+)+";
const OF_THE_TERMINAL = new RegExp(`(?:[:\`] ?|with |[Rr]un )zz [a-z]|(?:^|[\\s\`])--[a-z]|\\b${NAME}\\b|[{]`);

/** Drops a command that zz has put at the end of a sentence. */
export function withoutCommand(text: string): string {
  return text.replace(/: zz [a-z].*$/, ".");
}

export function screenWords(error: Error): { message: string; hint: string } {
  if (!(error instanceof Refusal)) return { message: error.message, hint: "" };
  // A message starts with the name of a field if the input was wrong, and otherwise with that of the operation.
  const subject = (name: string): string => (error.kind === "malformed" ? `The ${inWords(name)}` : "This");
  const sentences = error.hint.split(/(?<=[.?])\s+(?=[A-Z`])/);
  // The form shows what was saved meanwhile, which the message would give as JSON.
  const message =
    error.code === "changed_meanwhile" ? error.message.replace(/(after you read it): .*/s, "$1.") : error.message;
  return {
    message: withoutCommand(message.replace(new RegExp(`^${NAME}(?= )`), subject)),
    hint: HINTS[error.code] ?? sentences.filter((sentence) => !OF_THE_TERMINAL.test(sentence)).join(" "),
  };
}
