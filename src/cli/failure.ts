import { CommanderError } from "commander";
import { Refusal } from "../protocol/refusal.ts";
import { explainStorage } from "../protocol/storage.ts";
import { dim, jsonText, red, yellow } from "../terminal/text.ts";
import { createOutput } from "./output.ts";

const EXIT_DONE = 0;
const EXIT_REFUSED = 1;
const EXIT_WRONG_USAGE = 2;

const WRONG_USAGE = "wrong_usage";

/** Makes the error for a command line that is invalid whatever state the repo is in. */
export function wrongUsage(message: string, hint: string): Refusal {
  return new Refusal("malformed", WRONG_USAGE, message, hint);
}

function asRefusal(thrown: unknown): Refusal {
  const error = explainStorage(thrown);
  if (error instanceof Refusal) return error;
  const message = error instanceof Error ? error.message : String(error);
  return new Refusal("broken", "failed", message.trim(), "Run it again with ZZ_DEBUG=1 to see where it failed.");
}

/** Returns the error with one more line of message, such as where the user's unsaved work is. */
export function withExtraLine(error: unknown, where: string): Refusal {
  const { kind, code, message, hint } = asRefusal(error);
  return new Refusal(kind, code, `${message}\n${where}`, hint);
}

/** Prints an error on standard error, and returns the exit code. */
export function reportFailure(error: unknown, { json }: { json: boolean }): number {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT_DONE : EXIT_WRONG_USAGE;
  const refusal = asRefusal(error);
  const output = createOutput({ json });
  if (json) process.stderr.write(`${jsonText(refusal)}\n`);
  else {
    output.note([red("error: "), refusal.message]);
    if (refusal.hint) output.note([dim("hint: "), refusal.hint]);
  }
  if (process.env.ZZ_DEBUG === "1" && error instanceof Error) output.note(error.stack ?? "");
  return refusal.code === WRONG_USAGE ? EXIT_WRONG_USAGE : EXIT_REFUSED;
}

/** Prints a warning for a failure in follow-up work, such as landing. The command itself has succeeded. */
export function warnOfFollowUpFailure(error: unknown): void {
  const { message } = asRefusal(error);
  createOutput({ json: false }).note([yellow("warning: "), `${message} A later command will try again.`]);
}
